"""One exported tracker driving many robots, each along its own motion."""

from collections.abc import Sequence

import numpy as np

from onlooker.core.motion import Motion
from onlooker.runtime.tracker import Tracker, smoothed_frames


class Troop:
    """All are at the same frame. A robot whose motion has ended holds its last pose."""

    def __init__(self, tracker: Tracker, robots: int) -> None:
        self._tracker, self.frame = tracker, 0
        self._state = np.tile(tracker.initial_state, (robots, 1))
        self._frames: list[list[np.ndarray]] = [[]] * robots

    def follow(self, robot: int, motion: Motion) -> None:
        self._frames[robot] = smoothed_frames(
            motion, np.arange(len(motion)), self._tracker.smoothing
        )

    def act(self, readings: Sequence[np.ndarray]) -> np.ndarray:
        wanted = max(self.frame, 0) + self._tracker.offsets
        windows = (
            [column.take(wanted, 0, mode="clip") for column in frames] for frames in self._frames
        )
        window = [np.stack(parts) for parts in zip(*windows, strict=True)]
        has_odometry = np.ones_like(self._state[:, :1])
        targets, self._state = self._tracker.run([*window, *readings, has_odometry, self._state])
        self.frame += 1
        return targets
