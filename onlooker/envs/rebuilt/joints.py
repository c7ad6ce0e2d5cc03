"""Sliding and hinged joints, from paths that keep to one line or one arc in every demonstration."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from onlooker.core import panda
from onlooker.core.rotations import mean_turn
from onlooker.envs.rebuilt.shown import Shown, relative

_OFF_COURSE, _OFF_COURSE_SHARE = 0.008, 0.06
_LEAST_TURN = 0.4
_SNAP = math.cos(math.radians(8))
_MOUNTED_WITHIN, _TOUCHING = 0.012, 0.02
_BEYOND_SHOWN = 1.1


@dataclass(frozen=True)
class Joint:
    """Vectors are in the frame of the part that moves, where it starts."""

    kind: Literal["slide", "hinge"]
    axis: np.ndarray
    pivot: np.ndarray
    limits: tuple[float, float]
    parent: str | None
    mounting: np.ndarray
    """The parent's pose in that frame."""


def joint_of(part: Shown, others: Sequence[Shown]) -> Joint | None:
    if len(part.path) < 3 or (course := _slide(part) or _hinge(part)) is None:
        return None
    kind, axis, pivot, travel = course
    low, high = np.quantile(travel, (0.01, 0.99))
    # A stop is where it began. The other one may lie beyond anything that was shown.
    low, high = (end * _BEYOND_SHOWN * (abs(end) > 0.1 * (high - low)) for end in (low, high))
    free_way = axis if kind == "slide" else np.zeros(3)
    for parent in sorted(others, key=lambda other: -other.size.prod()):
        if (mounting := _mounting(part, parent, free_way)) is not None:
            return Joint(kind, axis, pivot, (low, high), parent.name, mounting)
    # Something small that is fixed to nothing was just carried the same way each time.
    if part.size[:2].min() < panda.MAX_OPENING and part.size.max() < 2 * panda.MAX_OPENING:
        return None
    return Joint(kind, axis, pivot, (low, high), None, np.zeros(4))


_Course = tuple[Literal["slide", "hinge"], np.ndarray, np.ndarray, np.ndarray]


def _slide(part: Shown) -> _Course | None:
    points = part.path[:, :3]
    axis = np.linalg.svd(points, full_matrices=False)[2][0]
    travel = points @ axis
    misses = np.linalg.norm(points - np.outer(travel, axis), axis=1)
    if (
        not _keeps_to(misses, np.ptp(travel))
        or np.quantile(np.abs(part.path[:, 3]), 0.9) > _LEAST_TURN
    ):
        return None
    axis = _snapped(axis) * np.sign(travel.mean())
    return "slide", axis, np.zeros(3), points @ axis


def _hinge(part: Shown) -> _Course | None:
    points = part.path[:, :3]
    axis = _snapped(np.linalg.svd(points, full_matrices=False)[2][2])
    flat = points - np.outer(points @ axis, axis)
    # A circle through the start: twice a point's product with the centre is its own square.
    pivot = np.linalg.lstsq(2 * flat, (flat**2).sum(1), rcond=1e-6)[0]
    radius, spokes = float(np.linalg.norm(pivot)), flat - pivot
    misses = np.hypot(np.linalg.norm(spokes, axis=1) - radius, points @ axis)
    angles = np.arctan2(np.cross(-pivot, spokes) @ axis, spokes @ -pivot)
    is_arc = _keeps_to(misses, radius * np.ptp(angles)) and np.ptp(angles) > _LEAST_TURN
    return ("hinge", axis, pivot, angles) if is_arc and radius < part.size.max() else None


def _keeps_to(misses: np.ndarray, length: float) -> bool:
    return bool(np.quantile(misses, 0.9) < max(_OFF_COURSE, _OFF_COURSE_SHARE * length))


def _snapped(axis: np.ndarray) -> np.ndarray:
    return np.asarray(axis.round()) if np.abs(axis).max() > _SNAP else axis


def _mounting(part: Shown, parent: Shown, free_way: np.ndarray) -> np.ndarray | None:
    """The parent's pose, if it always stands still, touching the part, in the same place."""
    poses = relative(parent.starts, part.starts)
    usual = np.median(poses, axis=0)
    misses = poses[:, :3] - usual[:3]
    misses -= np.outer(misses @ free_way, free_way)
    quarter_turns = round(mean_turn(poses[:, 3]) / (math.pi / 2))
    size = parent.size[[1, 0, 2]] if quarter_turns % 2 else parent.size
    touches = (np.abs(usual[:3]) < (size + part.size) / 2 + _TOUCHING).all()
    if (
        parent.moves
        or not touches
        or np.quantile(np.linalg.norm(misses, axis=1), 0.8) > _MOUNTED_WITHIN
    ):
        return None
    return np.array([*usual[:3], quarter_turns * math.pi / 2])
