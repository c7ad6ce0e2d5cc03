"""A G1 motion, with the places that its key parts should reach."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Motion:
    """In the world frame, with the floor at z = 0 and joints in the order of `g1.JOINT_NAMES`."""

    fps: float
    root_pos: np.ndarray  # (T, 3)
    root_quat_wxyz: np.ndarray  # (T, 4)
    joint_pos: np.ndarray  # (T, 29)
    key_pos: np.ndarray
    """(T, 5, 3): targets for `g1.KEY_BODIES`, taken from the human where there was one."""
    name: str = ""
    warnings: tuple[str, ...] = ()
    """What was wrong with its source, and what was done about it."""

    def __len__(self) -> int:
        return len(self.root_pos)

    @property
    def seconds(self) -> float:
        return (len(self) - 1) / self.fps


def joint_speeds(motion: Motion) -> np.ndarray:
    """Without sign, from each frame to the next, (T - 1, 29)."""
    return np.asarray(np.abs(np.diff(motion.joint_pos, axis=0)) * motion.fps)
