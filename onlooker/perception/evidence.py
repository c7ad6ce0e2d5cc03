"""What is known of one object in each frame, and the track that it adds up to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from onlooker.core.scene_graph import NodeState
from onlooker.perception.boxes import Box, box_center, box_size, overlap, scaled_box
from onlooker.perception.smoothing import smooth_boxes
from onlooker.perception.timeline import interpolated, nearest_frames, runs_of

_MAX_INFERRED_SECONDS = 2.0
_MAX_CARRIED_SECONDS = 8.0
_SAME_PLACE_OVERLAP = 0.5
_HELD_COVER = 0.1
_HIDING_COVER = 0.4
_BORDER = 0.01
_INFERRED_CONFIDENCE = 0.2

Cover = Callable[[int, Box], float]
"""The share of a box that hands cover in the frame with that index."""


@dataclass(frozen=True, eq=False)
class Sighting:
    index: int
    box: Box
    likeness: float


@dataclass(frozen=True, eq=False)
class Track:
    boxes: NDArray[np.float64]
    confidence: NDArray[np.float64]
    state: NDArray[np.int8]

    @staticmethod
    def absent(frames: int) -> Track:
        state = np.full(frames, NodeState.ABSENT, np.int8)
        return Track(np.zeros((frames, 4)), np.zeros(frames), state)

    def travel(self) -> float:
        """How far it ends from where it began, in lengths of its own shorter side."""
        boxes = self.boxes[self.state == NodeState.SEEN]
        if not len(boxes):
            return 0.0
        distance = np.linalg.norm(box_center(boxes[-1]) - box_center(boxes[0]))
        return float(distance / max(np.median(box_size(boxes), axis=0).min(), 1e-3))

    def resampled(self, times: NDArray[np.float64], wanted: NDArray[np.float64]) -> Track:
        nearest = nearest_frames(wanted, times)
        known, state = self.state != NodeState.ABSENT, self.state[nearest]
        if not known.any():
            return Track.absent(len(wanted))
        boxes = interpolated(wanted, times[known], self.boxes[known])
        return Track(boxes * known[nearest, None], self.confidence[nearest], state)


class Evidence:
    """NaN stands for unknown."""

    def __init__(self, frames: int) -> None:
        self._detected = np.full((frames, 4), np.nan)
        self._followed = np.full((frames, 4), np.nan)
        self._steps = np.full((frames - 1, 4), np.nan)
        self._likeness = np.zeros(frames)
        self._hidden = np.zeros(frames, bool)

    def note_detection(self, found: Sighting) -> None:
        self._detected[found.index] = self._followed[found.index] = found.box
        self._likeness[found.index] = found.likeness

    def note_path(self, path: Sequence[Sighting]) -> None:
        for before, after in pairwise(path):
            direction = after.index - before.index
            self._steps[min(before.index, after.index)] = direction * (after.box - before.box)
            self._followed[after.index] = after.box
            self._likeness[after.index] = after.likeness

    def note_hidden(self, frames: Sequence[int]) -> None:
        """In these frames its box is known, but it cannot be seen there."""
        self._hidden[list(frames)] = True

    def forget(self, here: int, there: int) -> None:
        """Drop what was noted after `here`, up to `there`."""
        frames = slice(here + 1, there + 1) if there > here else slice(there, here)
        self._detected[frames] = self._followed[frames] = np.nan
        self._likeness[frames], self._hidden[frames] = 0, False
        self._steps[min(here, there) : max(here, there)] = np.nan

    def followed(self, here: int, there: int) -> Iterator[tuple[int, Box]]:
        for index in range(min(here, there), max(here, there) + 1):
            if not np.isnan(self._followed[index, 0]):
                yield index, self._followed[index]

    def track(self, times: NDArray[np.float64], cover: Cover) -> Track:
        boxes = smooth_boxes(times, self._detected, self._followed, self._steps)
        followed = ~np.isnan(self._followed[:, 0])
        inferred = self._hidden.copy()
        for gap in runs_of(~followed):
            if gap.start > 0 and gap.stop < len(times):
                inferred[gap] = _is_bridged(gap.start - 1, gap.stop, times, boxes, cover)
                continue
            # Before its first sighting or after its last, it is there while a hand hides the place.
            for index in range(gap.start, gap.stop)[:: 1 if gap.start else -1]:
                if cover(index, boxes[index]) < _HIDING_COVER:
                    break
                inferred[index] = True
        state = np.select([inferred, followed], [NodeState.INFERRED, NodeState.SEEN]).astype("i1")
        boxes[state == NodeState.ABSENT] = 0
        return Track(boxes, np.where(inferred, _INFERRED_CONFIDENCE, self._likeness), state)


def _is_bridged(
    before: int, after: int, times: NDArray[np.float64], boxes: np.ndarray, cover: Cover
) -> bool:
    seconds = times[after] - times[before + 1]
    if seconds <= _MAX_INFERRED_SECONDS:
        return True
    ends = boxes[[before, after]]
    if (np.abs(ends - 0.5) > 0.5 - _BORDER).any(axis=1).all():  # It left the view and came back.
        return False
    if overlap(*ends) >= _SAME_PLACE_OVERLAP:
        return True
    return seconds <= _MAX_CARRIED_SECONDS and all(
        cover(index, scaled_box(boxes[index], 1.5)) >= _HELD_COVER for index in (before, after)
    )
