"""Follows one named object through a clip.

The track starts at the best detection anywhere in the clip and grows outwards in both directions,
so a clip played backwards gives the same track. Between key frames the box is carried by optical
flow. Where flow and detector disagree, the detector is asked about the frame half-way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label

from onlooker.core.scene_graph import NodeState
from onlooker.perception.appearance import Appearance
from onlooker.perception.boxes import Box, Detection, box_area, box_center, box_size, overlap
from onlooker.perception.clip import Clip
from onlooker.perception.flow import carry
from onlooker.perception.smoothing import smooth_boxes

KEY_FRAME_SECONDS = 2.0
MAX_INFERRED_SECONDS = 2.0

_CERTAIN_SCORE = 0.25
_PLAUSIBLE_SCORE = 0.03
_PLAUSIBLE_KEY_FRAMES = 3
_MIN_SPLIT_SECONDS = 0.6
_AGREEING_OVERLAP = 0.6
_SAME_OBJECT_OVERLAP = 0.3
_VISIBLE_LIKENESS = 0.45
_REFOUND_LIKENESS = 0.65
_REFOUND_SHARE_OF_BEST = 0.2
_CLEARLY_MORE_ALIKE = 0.2
_MAX_AREA_RATIO = 4.0
_INFERRED_CONFIDENCE = 0.2

Detections = Callable[[int], Sequence[Detection]]
"""The object's candidate boxes in the frame with that index."""


@dataclass(frozen=True, eq=False)
class Track:
    boxes: NDArray[np.float64]
    confidence: NDArray[np.float64]
    state: NDArray[np.int8]

    @staticmethod
    def absent(frames: int) -> Track:
        state = np.full(frames, NodeState.ABSENT, np.int8)
        return Track(np.zeros((frames, 4)), np.zeros(frames), state)


def key_frames(times: NDArray[np.float64]) -> list[int]:
    """The first frame, the last, and frames evenly spread in time between them."""
    spans = max(int(np.ceil((times[-1] - times[0]) / KEY_FRAME_SECONDS)), 3)
    wanted = np.interp(np.linspace(times[0], times[-1], spans + 1), times, np.arange(len(times)))
    return sorted({round(index) for index in wanted.tolist()})


def track_object(clip: Clip, detections: Detections) -> Track:
    keys = key_frames(clip.times)
    scores = [max((found.score for found in detections(key)), default=0.0) for key in keys]
    if not _is_present(scores):
        return Track.absent(len(clip))
    start = keys[int(np.argmax(scores))]
    best = max(detections(start), key=lambda found: found.score)
    evidence = _Evidence(len(clip))
    evidence.note_detection(start, best.box, 1.0)
    for onward in ([k for k in keys if k >= start], [k for k in reversed(keys) if k <= start]):
        walk = _Walk(clip, detections, evidence, start, best)
        box: Box | None = best.box
        for here, there in pairwise(onward):
            box = walk.link(here, box, there)
    return evidence.track(clip.times)


def _is_present(scores: Sequence[float]) -> bool:
    """Whether the key frames' best scores show the object. A weak score must recur to count."""
    plausible = sum(score >= _PLAUSIBLE_SCORE for score in scores)
    return max(scores) >= _CERTAIN_SCORE or plausible >= min(_PLAUSIBLE_KEY_FRAMES, len(scores))


class _Evidence:
    """What is known of one object in each frame, with NaN for unknown."""

    def __init__(self, frames: int) -> None:
        self._detected = np.full((frames, 4), np.nan)
        self._followed = np.full((frames, 4), np.nan)
        self._steps = np.full((frames - 1, 4), np.nan)
        self._likeness = np.zeros(frames)

    def note_detection(self, index: int, box: Box, likeness: float) -> None:
        self._detected[index] = self._followed[index] = box
        self._likeness[index] = likeness

    def note_path(self, path: Sequence[_Sighting]) -> None:
        for before, after in pairwise(path):
            direction = after.index - before.index
            self._steps[min(before.index, after.index)] = direction * (after.box - before.box)
            self._followed[after.index] = after.box
            self._likeness[after.index] = after.likeness

    def track(self, times: NDArray[np.float64]) -> Track:
        boxes = smooth_boxes(times, self._detected, self._followed, self._steps)
        seen = ~np.isnan(self._followed[:, 0])
        state = np.where(seen, NodeState.SEEN, NodeState.ABSENT).astype(np.int8)
        confidence = self._likeness.copy()
        for (gap,) in find_objects(label(~seen)[0]):
            is_bridged = gap.start > 0 and gap.stop < len(times)
            if is_bridged and times[gap.stop] - times[gap.start] <= MAX_INFERRED_SECONDS:
                state[gap], confidence[gap] = NodeState.INFERRED, _INFERRED_CONFIDENCE
            else:
                boxes[gap] = 0
        return Track(boxes, confidence, state)


@dataclass(frozen=True, eq=False)
class _Sighting:
    index: int
    box: Box
    likeness: float


class _Walk:
    """Extends a track from its best detection towards one end of the clip."""

    def __init__(
        self, clip: Clip, detections: Detections, evidence: _Evidence, start: int, best: Detection
    ) -> None:
        self._clip = clip
        self._detections = detections
        self._evidence = evidence
        self._best = best
        self._best_appearance = Appearance.of(clip.view(start).colours, best.box)
        self._appearance = self._best_appearance
        self._last_box = best.box
        self._bystanders = self._other_boxes(start, best.box)

    def link(self, here: int, box: Box | None, there: int) -> Box | None:
        """Note the frames from `here` to `there`, and return the box there if it is in view."""
        ahead = [] if box is None else self._follow(here, box, there)
        arrived = ahead[-1] if ahead and ahead[-1].index == there else None
        found = self._recognise(there, arrived)
        fit = overlap(arrived.box.clip(0, 1), found.box) if arrived and found else 0.0

        times = self._clip.times
        can_split = abs(there - here) > 1 and abs(times[there] - times[here]) > _MIN_SPLIT_SECONDS
        if fit < _AGREEING_OVERLAP and can_split and (ahead or found):
            middle = (here + there) // 2
            return self.link(middle, self.link(here, box, middle), there)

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

    def _follow(self, here: int, box: Box, there: int) -> list[_Sighting]:
        """Carry the box towards `there` for as long as it holds the object."""
        view = self._clip.view
        direction = 1 if there > here else -1
        path = [_Sighting(here, box, 1.0)]
        for index in range(here + direction, there + direction, direction):
            box, likeness = carry(box, view(index - direction), view(index), self._appearance)
            if likeness < _VISIBLE_LIKENESS or box_area(box.clip(0, 1)) < 0.2 * box_area(box):
                break
            path.append(_Sighting(index, box, likeness))
        return path

    def _recognise(self, index: int, arrived: _Sighting | None) -> _Sighting | None:
        """The detection that is this object, and not merely something that fits its name."""
        colours = self._clip.view(index).colours
        expected = (arrived.box if arrived else self._last_box).clip(0, 1)
        # A jump is judged by the first look, since the learned one may have drifted with the box.
        first_likeness = partial(self._best_appearance.likeness, colours)
        to_beat = first_likeness(arrived.box) + _CLEARLY_MORE_ALIKE if arrived else 0.0
        best, best_merit = None, 0.0
        for detection in self._detections(index):
            box = detection.box
            likeness = self._appearance.likeness(colours, box)
            fit = overlap(box, expected)
            if arrived and fit >= _SAME_OBJECT_OVERLAP:
                plausible = likeness >= max(_VISIBLE_LIKENESS, arrived.likeness - 0.2)
            else:
                plausible = (
                    max(likeness, first_likeness(box)) >= _REFOUND_LIKENESS
                    and first_likeness(box) >= to_beat
                    and self._could_be_the_object(detection)
                )
            distance = np.linalg.norm(box_center(box) - box_center(expected))
            nearness = (0.2 + fit) / (1 + distance / box_size(self._best.box).max())
            merit = float(likeness**2 * detection.score**0.3 * nearness)
            if plausible and merit > best_merit:
                best, best_merit = _Sighting(index, box, likeness), merit
        return best

    def _could_be_the_object(self, detection: Detection) -> bool:
        if detection.score < min(_PLAUSIBLE_SCORE, _REFOUND_SHARE_OF_BEST * self._best.score):
            return False
        box = detection.box
        sizes = (box_area(self._best.box), box_area(self._last_box))
        fits = min(sizes) / _MAX_AREA_RATIO <= box_area(box) <= max(sizes) * _MAX_AREA_RATIO
        return fits and all(overlap(box, other) < _AGREEING_OVERLAP for other in self._bystanders)

    def _accept(self, found: _Sighting) -> None:
        self._evidence.note_detection(found.index, found.box, found.likeness)
        self._last_box = found.box
        self._bystanders = self._other_boxes(found.index, found.box)

    def _learn_appearance(self, found: _Sighting) -> None:
        """Keep up as the object turns, but hold on to half of its first look against drift."""
        now = Appearance.of(self._clip.view(found.index).colours, found.box)
        self._appearance = self._best_appearance.mixed_with(now)

    def _other_boxes(self, index: int, box: Box) -> list[Box]:
        """Look-alikes seen beside the object, which it must not turn into when it is hidden."""
        colours = self._clip.view(index).colours
        return [
            other.box
            for other in self._detections(index)
            if overlap(other.box, box) == 0
            and self._appearance.likeness(colours, other.box) >= _VISIBLE_LIKENESS
        ]
