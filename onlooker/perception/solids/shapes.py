"""The upright box around the points that one camera sees of an object."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from onlooker.core import panda
from onlooker.perception.live.fitting import Placement, turn_of_sides
from onlooker.perception.solids.parts import ABOVE_TABLE

_STRAY, _NOISE = 0.005, 0.0035
_FACE_SHARE = 0.3
_LEAST_SIDE = 0.01
# Around a circle the farthest point is 1 half-width from the middle, and around a square 1.41.
_ROUND_REACH = 1.17
_BALL_MISS = 0.085
_HOLLOW_DEPTH = 0.015


class Shape(NamedTuple):
    size: np.ndarray
    """The longer side of the footprint comes first."""
    yaw: float
    round: bool
    hollow: bool


def measure(points: np.ndarray, table_height: float) -> Shape:
    if diameter := _ball_diameter(points):
        return Shape(np.full(3, diameter), 0.0, round=True, hollow=False)
    bottom, top = np.quantile(points[2], (_STRAY, 1 - _STRAY))
    top = np.median(points[2, points[2] > top - _NOISE])
    if bottom < table_height + ABOVE_TABLE + _NOISE:
        bottom = table_height
    elif top - bottom > 4 * _NOISE:
        # Its colour is smeared onto what it stands on.
        points = points[:, points[2] > bottom + 1.5 * _NOISE]
    yaw = turn_of_sides(points)
    local = Placement(np.zeros(3), yaw).local(points)
    low, high = np.quantile(local, (_STRAY, 1 - _STRAY), axis=1)
    low[2], high[2] = bottom, top
    size = np.maximum(high - low, _LEAST_SIDE)
    reach = np.linalg.norm((local[:2] - (low + high)[:2, None] / 2) / size[:2, None] * 2, axis=0)
    is_round = np.quantile(reach, 0.99) < _ROUND_REACH and size[:2].min() > 0.7 * size[:2].max()
    middle = local[2, reach < 0.6]
    hollow = not len(middle) or np.quantile(middle, 0.9) < high[2] - _HOLLOW_DEPTH
    if is_round:
        size[:2] = size[:2].max()
    elif size[:2].max() < panda.MAX_OPENING:
        # A small block's noise would make it look oblong.
        size[:2] = [_between_faces(local[axis], low[axis], high[axis]) for axis in (0, 1)]
    if size[1] > size[0]:
        size, yaw = size[[1, 0, 2]], yaw + math.pi / 2
    return Shape(size, yaw, bool(is_round), bool(hollow))


def _between_faces(along: np.ndarray, *ends: float) -> float:
    """A face that looks at the camera lies in the middle of its noisy points."""
    faces = [(end, along[np.abs(along - end) < 1.5 * _NOISE]) for end in ends]
    low, high = (np.median(f) if len(f) > _FACE_SHARE * len(along) else end for end, f in faces)
    return max(float(high - low), _LEAST_SIDE)


def _ball_diameter(points: np.ndarray) -> float | None:
    """A ball shows only a cap, which a box would not tell the size of."""
    centred = (points - points.mean(1, keepdims=True)).T
    terms = np.column_stack([2 * centred, np.ones(len(centred))])
    center = np.linalg.lstsq(terms, (centred**2).sum(1))[0][:3]
    radii = np.linalg.norm(centred - center, axis=1)
    # The centre of a bowl's curve lies above its points.
    fits = radii.std() < _BALL_MISS * radii.mean() and center[2] < 0
    fits &= radii.mean() < 0.65 * np.ptp(points, axis=1).max()
    return float(2 * radii.mean()) if fits else None
