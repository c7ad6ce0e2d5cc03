"""The space that the Panda's fingers, hand and wrist may fill."""

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core import panda
from onlooker.core.rotations import matrix_of

_MARGIN = 0.008
# Half sizes in x and y, then the span in z, of boxes in the frame between the fingertips.
# The fingers' box holds them at any opening.
_BOXES = (
    (panda.FINGER_WIDTH / 2, panda.MAX_OPENING / 2 + 0.02, -0.05, 0.009),
    (0.032, 0.104, -0.105, -0.037),
    (0.06, 0.06, -0.3, -0.1),
)


class Hand:
    """At the pose of `panda_hand_tcp` in the base frame."""

    def __init__(self, position: ArrayLike, quat_wxyz: ArrayLike) -> None:
        self.position = np.asarray(position, np.float32)
        self._from_base = matrix_of(quat_wxyz).T.astype(np.float32)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Which of the base-frame points (3, N) may lie on the robot."""
        x, y, z = self._from_base @ (points - self.position[:, None])
        x, y = np.abs(x) - _MARGIN, np.abs(y) - _MARGIN
        inside = np.zeros(len(z), bool)
        for half_x, half_y, low, high in _BOXES:
            inside |= (x < half_x) & (y < half_y) & (z > low - _MARGIN) & (z < high + _MARGIN)
        return inside
