"""The demonstrator's sense of direction: the cost of driving to an aim from any pose.

Points are complex numbers, which turn by multiplication.
"""

from functools import cache

import numpy as np
from scipy import ndimage, sparse

from onlooker.envs.regions import robot
from onlooker.envs.regions.model import HALF_WIDTH

_CELL, _HEADINGS = 0.05, 20
_EDGE = HALF_WIDTH - robot.RADIUS
_SIDE = round(2 * _EDGE / _CELL) + 1
_SHAPE = (_SIDE, _SIDE, _HEADINGS)
_STRIDE, _REVERSING = 0.1, 1.5
_ARRIVED, _RUN_UP = 0.05, 0.3
_FINGERTIP, _MOUTH, _CARRIED, _BLOCK = 0.03, 0.1, 0.14, 0.12
# In steps, for each metre that the robot would overlap a block or a wall.
_BRUSH = 25.0


def cost_to_aim(aim: complex, blocks: np.ndarray, berths: np.ndarray, carrying: bool) -> np.ndarray:
    """Per pose: the steps to the end of the way, and what being there adds to them.

    The way ends with a carried block at `aim`, or else a run-up short of it. It keeps
    `berths` from the blocks where it can.
    """
    center, facing, source, target, steps = _lattice()
    grip = center + facing * robot.GRIP_AHEAD
    sideways = 0.1j if carrying else 0.17j
    discs = [(center + facing * (0.36 + side * sideways), _FINGERTIP) for side in (1, -1)]
    discs += [(center, robot.RADIUS), (grip, _CARRIED if carrying else _MOUTH)]
    overlap = np.zeros(len(center))
    for at, radius in discs:
        beyond = np.maximum(np.abs(at.real), np.abs(at.imag)) + radius - HALF_WIDTH
        depth = _BLOCK + berths[:, None] + radius - np.abs(at - blocks[:, None])
        overlap += 2 * beyond.clip(min=0) + depth.clip(min=0).sum(0)
    weights = steps * (1 + _BRUSH * overlap[source])
    backwards = sparse.csr_array((weights, (target, source)), shape=(len(center),) * 2)
    miss = np.abs(grip + facing * _RUN_UP * (not carrying) - aim) + overlap
    goals = np.flatnonzero(miss < miss.min() + _ARRIVED)
    left = sparse.csgraph.dijkstra(backwards, indices=goals, min_only=True)
    return np.stack([left, _BRUSH * overlap]).reshape(2, *_SHAPE)


def look_up(costs: np.ndarray, center: np.ndarray, heading: np.ndarray) -> np.ndarray:
    x, y = ((part.clip(-_EDGE, _EDGE) + _EDGE) / _CELL for part in (center.real, center.imag))
    at = [x, y, heading * _HEADINGS / (2 * np.pi)]
    return np.stack([ndimage.map_coordinates(c, at, order=1, mode="grid-wrap") for c in costs])


@cache
def _lattice() -> tuple[np.ndarray, ...]:
    """Each pose's centre and facing, then each move's two poses and its steps."""
    x, y, heading = np.indices(_SHAPE).reshape(3, -1)
    facing = np.exp(2j * np.pi * heading / _HEADINGS)
    moves = []
    for drive, turn in [(d, t) for d in (-1, 0, 1) for t in (-1, 0, 1) if d or t]:
        shift = np.round(drive * facing * _STRIDE / _CELL)
        to = np.stack([x + shift.real, y + shift.imag]).astype(int)
        target = np.ravel_multi_index((*to, heading + turn), _SHAPE, mode="wrap")
        source = np.flatnonzero(((to >= 0) & (to < _SIDE)).all(0))
        steps = _REVERSING if drive < 0 else 1 + 0.2 * (drive and abs(turn))
        moves.append((source, target[source], np.full(len(source), steps)))
    center = (x * _CELL - _EDGE) + 1j * (y * _CELL - _EDGE)
    return center, facing, *map(np.concatenate, zip(*moves, strict=True))
