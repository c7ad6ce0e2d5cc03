"""Follows one object through a clip.

The track starts at one detection anywhere in the clip and grows outwards in both directions.
Between key frames the box is carried by optical flow. Where flow and detector disagree, the
detector is asked about the frame half-way.

Identity rests on pixels that do not change. An object whose place looks just as it did has not
moved, whatever passed over it, and a look-alike that was already lying where it lies is another.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from onlooker.core.scene_graph import NodeState
from onlooker.perception.appearance import Appearance, same_pixels
from onlooker.perception.boxes import Box, Detection, box_area, box_center, box_size, crop, overlap
from onlooker.perception.clip import Clip
from onlooker.perception.evidence import Evidence, Sighting, Track
from onlooker.perception.flow import carry
from onlooker.perception.timeline import nearest_frames

KEY_FRAME_SECONDS = 2.0
PLAUSIBLE_SCORE = 0.03

# While its colours match well, flow is checked at every second key frame only.
_TRUSTED_FLOW_SECONDS = 1.25 * KEY_FRAME_SECONDS
_GLANCE_SECONDS = 0.25
_EMPTY_GLANCES = 6
_CLEAR_COVER = 0.3
_TOUCHING_OVERLAP = 0.1
_MIN_SPLIT_SECONDS = 0.6
_AGREEING_OVERLAP = 0.6
_LOOSE_OVERLAP = 0.45
_SAME_OBJECT_OVERLAP = 0.3
_VISIBLE_LIKENESS = 0.45
_REFOUND_LIKENESS = 0.65
_SURE_LIKENESS = 0.75
_PLAIN_LIKENESS = 0.85
_SHADED_LIKENESS = 0.1
_REFOUND_SHARE_OF_BEST = 0.2
_STRONG_SHARE_OF_BEST = 0.5
_CLEARLY_MORE_ALIKE = 0.2
_MAX_AREA_RATIO = 4.0

Detections = Callable[[int], Sequence[Detection]]
"""The object's candidate boxes in the frame with that index."""


@dataclass(frozen=True, eq=False)
class Scene:
    """What one object is followed through."""

    clip: Clip
    detections: Detections
    hidden: Callable[[int], NDArray[np.bool_]]
    """The pixels that hands cover in the frame with that index."""
    has_looked: Callable[[int], bool]
    may_look: Callable[[int], bool]
    """Whether the detector has time for a frame that is no key frame."""
    others: Sequence[Track] = ()

    def is_taken(self, index: int, box: Box) -> bool:
        return any(
            other.state[index] != NodeState.ABSENT
            and overlap(other.boxes[index], box) > _AGREEING_OVERLAP
            for other in self.others
        )

    def is_unchanged(self, box: Box, first: int, second: int) -> bool:
        return same_pixels(self.clip.view(first).image, self.clip.view(second).image, box)

    def cover(self, index: int, box: Box) -> float:
        """The share of a box that hands cover."""
        return float(crop(self.hidden(index), box).mean())


def key_frames(times: NDArray[np.float64]) -> list[int]:
    """The first frame, the last, and frames evenly spread in time between them."""
    spans = max(int(np.ceil((times[-1] - times[0]) / KEY_FRAME_SECONDS)), 3)
    wanted = np.linspace(times[0], times[-1], spans + 1)
    return sorted(set(nearest_frames(wanted, times).tolist()))


def track_object(scene: Scene, start: int, best: Detection) -> Track:
    """The track of what is in the box `best` in the frame `start`."""
    keys = sorted({start, *key_frames(scene.clip.times)})
    evidence = Evidence(len(scene.clip))
    evidence.note_detection(Sighting(start, best.box, 1.0))
    for onward in ([k for k in keys if k >= start], [k for k in reversed(keys) if k <= start]):
        walk = _Walk(scene, evidence, start, best)
        box: Box | None = best.box
        for here, there in pairwise(onward):
            box = walk.advance(here, box, there)
    return evidence.track(scene.clip.times, scene.cover)


class _Walk:
    """Extends a track from its first detection towards one end of the clip."""

    def __init__(self, scene: Scene, evidence: Evidence, start: int, best: Detection) -> None:
        self._scene = scene
        self._clip = scene.clip
        self._evidence = evidence
        self._best = best
        self._best_appearance = Appearance.of(scene.clip.view(start).colours, best.box)
        self._appearance = self._best_appearance
        self._last_box = best.box
        self._bystanders = self._other_boxes(start, best.box)
        self._first = self._latest = Sighting(start, best.box, 1.0)
        self._rested: Sighting | None = self._first

    def advance(self, here: int, box: Box | None, there: int) -> Box | None:
        """As `_link`, with no need of the detector where the object has not been moved."""
        homes = [
            home
            for home in dict.fromkeys((self._rested, self._latest))
            if home and self._scene.is_unchanged(home.box, home.index, there)
            if self._appearance.likeness(self._clip.view(there).colours, home.box)
            >= _REFOUND_LIKENESS
        ]
        for home in homes:
            if home.index == here and self._is_untouched(home, there):
                return self._stay(home, there, untouched=True)
            if box is not None:
                self._evidence.note_path(self._follow(here, box, there))
            if not self._has_left(home, there):
                return self._stay(home, there, untouched=False)
            self._rested = None
        if homes:
            self._evidence.forget(here, there)
        return self._link(here, box, there)

    def _is_untouched(self, home: Sighting, there: int) -> bool:
        times = self._clip.times
        glances = int(abs(times[there] - times[home.index]) / _GLANCE_SECONDS)
        frames = np.linspace(home.index, there, glances + 2).round().astype(int)[1:-1].tolist()
        return all(self._scene.is_unchanged(home.box, home.index, index) for index in frames)

    def _has_left(self, home: Sighting, there: int) -> bool:
        """Whether its place was seen empty while the object was followed elsewhere."""
        return any(
            overlap(box, home.box) < _SAME_OBJECT_OVERLAP and self._is_empty(index, home.box)
            for index, box in self._evidence.followed(home.index, there)
        )

    def _stay(self, home: Sighting, there: int, *, untouched: bool) -> Box:
        step = 1 if there > home.index else -1
        path = [
            Sighting(i, home.box, home.likeness if untouched else self._likeness(i, home.box))
            for i in range(home.index + step, there, step)
        ]
        self._rested = self._latest = Sighting(there, home.box, home.likeness)
        self._evidence.forget(home.index, there)
        self._evidence.note_path([home, *path, self._latest])
        self._evidence.note_hidden([at.index for at in path if at.likeness < _VISIBLE_LIKENESS])
        self._last_box = home.box
        return home.box

    def _likeness(self, index: int, box: Box) -> float:
        colours = self._clip.view(index).colours
        return self._appearance.likeness(colours, box, self._scene.hidden(index))

    def _link(self, here: int, box: Box | None, there: int) -> Box | None:
        """Note the frames from `here` to `there`, and return the box there if it is in view."""
        ahead = [] if box is None else self._follow(here, box, there)
        arrived = ahead[-1] if ahead and ahead[-1].index == there else None
        if arrived and self._is_another(there, arrived.box) and not self._was_empty(arrived):
            # The box has slipped on to a look-alike, at the latest when it stopped there.
            ahead = list(takewhile(lambda at: not self._is_another(at.index, at.box), ahead))
            arrived = None
        times = self._clip.times
        is_sure = arrived is not None and arrived.likeness >= _SURE_LIKENESS
        is_recent = abs(times[there] - times[self._latest.index]) < _TRUSTED_FLOW_SECONDS
        if is_sure and is_recent and not self._scene.has_looked(there):
            self._evidence.note_path(ahead)
            self._last_box = ahead[-1].box
            return self._last_box
        found = self._recognise(there, arrived)
        fit = overlap(arrived.box.clip(0, 1), found.box) if arrived and found else 0.0

        can_split = abs(there - here) > 1 and abs(times[there] - times[here]) > _MIN_SPLIT_SECONDS
        middle = (here + there) // 2
        agrees = fit >= _AGREEING_OVERLAP or (is_sure and (not found or fit >= _LOOSE_OVERLAP))
        in_doubt = not agrees and (ahead or found)
        if in_doubt and can_split and self._scene.may_look(middle):
            return self._link(middle, self._link(here, box, middle), there)

        if found and found.likeness < _VISIBLE_LIKENESS:
            self._learn_appearance(found)  # Or flow could not follow it in its new light.
        if found and fit < _SAME_OBJECT_OVERLAP:
            # Two paths that do not meet: each is trusted on its own side.
            frames = abs(there - here) + 1
            behind = self._follow(there, found.box, here)
            share = min(len(behind), max(frames // 2, frames - len(ahead)))
            self._evidence.note_path(behind[:share])
            ahead = ahead[: frames - share]
        self._evidence.note_path(ahead)
        if ahead:
            self._last_box = ahead[-1].box
        if found:
            self._accept(found)
            if fit >= _AGREEING_OVERLAP or found.likeness >= _REFOUND_LIKENESS:
                self._learn_appearance(found)
            return found.box
        return arrived.box if arrived else None

    def _follow(self, here: int, box: Box, there: int) -> list[Sighting]:
        """Carry the box towards `there` for as long as it holds the object."""
        view = self._clip.view
        direction = 1 if there > here else -1
        path = [Sighting(here, box, 1.0)]
        for index in range(here + direction, there + direction, direction):
            before = index - direction
            hidden = (self._scene.hidden(before), self._scene.hidden(index))
            box, likeness = carry(box, view(before), view(index), self._appearance, hidden)
            if likeness < _VISIBLE_LIKENESS or box_area(box.clip(0, 1)) < 0.2 * box_area(box):
                break
            path.append(Sighting(index, box, likeness))
        return path

    def _recognise(self, index: int, arrived: Sighting | None) -> Sighting | None:
        """The detection that is this object, and not merely something that fits its name."""
        colours = self._clip.view(index).colours
        expected = (arrived.box if arrived else self._last_box).clip(0, 1)
        # A jump is judged by the first look, since the learned one may have drifted with the box.
        first_likeness = partial(self._best_appearance.likeness, colours)
        to_beat = first_likeness(arrived.box) + _CLEARLY_MORE_ALIKE if arrived else 0.0
        best, best_merit = None, 0.0
        for detection in self._scene.detections(index):
            box = detection.box
            likeness = self._appearance.likeness(colours, box)
            fit = overlap(box, expected)
            if arrived and fit >= _SAME_OBJECT_OVERLAP:
                plausible = likeness >= max(_VISIBLE_LIKENESS, arrived.likeness - 0.2)
            else:
                alike = max(likeness, first_likeness(box))
                plausible = (
                    self._is_convincing(detection.score, alike)
                    and first_likeness(box) >= to_beat
                    and self._could_be_the_object(box)
                    and not self._scene.is_taken(index, box)
                    and not self._is_another(index, box)
                )
            distance = np.linalg.norm(box_center(box) - box_center(expected))
            nearness = (0.2 + fit) / (1 + distance / box_size(self._best.box).max())
            merit = float(likeness**2 * detection.score**0.3 * nearness)
            if plausible and merit > best_merit:
                best, best_merit = Sighting(index, box, likeness), merit
        return best

    def _is_convincing(self, score: float, likeness: float) -> bool:
        """Either may make up for the other: a hand spoils the score, and shade the colours."""
        fair = min(PLAUSIBLE_SCORE, _REFOUND_SHARE_OF_BEST * self._best.score)
        strong = max(PLAUSIBLE_SCORE, _STRONG_SHARE_OF_BEST * self._best.score)
        return (
            (score >= fair and likeness >= _REFOUND_LIKENESS)
            or (score >= fair / 5 and likeness >= _PLAIN_LIKENESS)
            or (score >= strong and likeness >= _SHADED_LIKENESS)
        )

    def _could_be_the_object(self, box: Box) -> bool:
        sizes = (box_area(self._best.box), box_area(self._last_box))
        fits = min(sizes) / _MAX_AREA_RATIO <= box_area(box) <= max(sizes) * _MAX_AREA_RATIO
        return fits and all(overlap(box, other) < _AGREEING_OVERLAP for other in self._bystanders)

    def _is_another(self, index: int, box: Box) -> bool:
        """Whether what is in the box was already there while the object was somewhere else."""
        return (
            any(
                known.index != index
                and overlap(known.box, box) < _TOUCHING_OVERLAP
                and self._scene.is_unchanged(box, known.index, index)
                for known in (self._first, self._latest)
            )
            and overlap(box, self._first.box) < _AGREEING_OVERLAP
        )

    def _was_empty(self, arrived: Sighting) -> bool:
        """Whether a look-alike that lay in this place has been seen gone from it."""
        frames = np.linspace(self._first.index, arrived.index, _EMPTY_GLANCES)
        recent = np.linspace(self._latest.index, arrived.index, _EMPTY_GLANCES)
        glances = np.unique(np.r_[frames, recent].round().astype(int)).tolist()
        return any(self._is_empty(index, arrived.box) for index in glances)

    def _is_empty(self, index: int, box: Box) -> bool:
        return (
            self._likeness(index, box) < _VISIBLE_LIKENESS
            and self._scene.cover(index, box) < _CLEAR_COVER
        )

    def _accept(self, found: Sighting) -> None:
        self._evidence.note_detection(found)
        self._latest = found
        self._last_box = found.box
        self._bystanders = self._other_boxes(found.index, found.box)

    def _learn_appearance(self, found: Sighting) -> None:
        """Keep up as the object turns, but hold on to half of its first look against drift."""
        now = Appearance.of(self._clip.view(found.index).colours, found.box)
        self._appearance = self._best_appearance.mixed_with(now)

    def _other_boxes(self, index: int, box: Box) -> list[Box]:
        """Look-alikes seen beside the object, which it must not turn into when it is hidden."""
        colours = self._clip.view(index).colours
        return [
            other.box
            for other in self._scene.detections(index)
            if overlap(other.box, box) == 0
            and self._appearance.likeness(colours, other.box) >= _VISIBLE_LIKENESS
        ]
