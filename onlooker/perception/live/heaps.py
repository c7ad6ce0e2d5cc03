"""Points that hang together, and which of them are an arm."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

ROBOT_BASE = 0.2
TALLEST = 0.4
_CELL = 0.02
_IN_THE_AIR = 0.06


def heaps_of(points: np.ndarray) -> np.ndarray:
    """For each of the points (3, N), the number of its heap."""
    if not points.shape[1]:
        return np.zeros(0, int)
    cells = ((points - points.min(1, keepdims=True)) / _CELL).astype(int)
    grid = np.zeros(cells.max(1) + 1, bool)
    grid[tuple(cells)] = True
    return np.asarray(ndimage.label(grid, np.ones((3, 3, 3)))[0][tuple(cells)])


def on_an_arm(points: np.ndarray, table_height: float) -> np.ndarray:
    """An arm, with whatever it touches, is tall, or at the robot's base, or stands on nothing."""
    heaps, heights = heaps_of(points), points[2] - table_height
    telling = (heights > TALLEST) | (np.hypot(*points[:2]) < ROBOT_BASE)
    return np.isin(heaps, heaps[telling]) | ~np.isin(heaps, heaps[heights < _IN_THE_AIR])
