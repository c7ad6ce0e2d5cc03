"""Holds the simulated robot's true pose to the rule of `eval track`."""

import numpy as np

from onlooker.core.motion import Motion
from onlooker.core.rotations import matrix_of
from onlooker.policies.motion.tracking.reward import MAX_DISTANCE, MAX_DROP, MAX_TILT
from onlooker.runtime.blending import between_stands, heading_of, starting_at


class Judge:
    """Make it as the motion starts. It lays the motion out from where the robot truly is."""

    def __init__(self, motion: Motion, qpos: np.ndarray, time: float) -> None:
        heading = float(heading_of(qpos[3:7]))
        self._whole, self._start = starting_at(between_stands(motion)[0], qpos[:3], heading), time
        self.failure, self.over, self.furthest = "", False, 0.0

    def watch(self, qpos: np.ndarray, time: float) -> None:
        whole, last = self._whole, len(self._whole) - 1
        frame = min(round((time - self._start) * whole.fps), last)
        off = whole.root_pos[frame] - qpos[:3]
        tilt = np.linalg.norm(matrix_of(qpos[3:7])[2] - matrix_of(whole.root_quat_wxyz[frame])[2])
        self.furthest = max(self.furthest, float(np.linalg.norm(off)))
        if not (off[2] <= MAX_DROP and tilt <= MAX_TILT):
            self.failure = "it fell"
        elif self.furthest > MAX_DISTANCE:
            self.failure = f"it strayed over {MAX_DISTANCE} m"
        self.over = bool(self.failure) or frame == last
