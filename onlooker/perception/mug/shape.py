"""A mug's parts in points (3, N) of the base frame: its round top, its body and its handle."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from onlooker.core.rotations import wrapped

MIN_HEIGHT, MAX_HEIGHT = 0.04, 0.18
MAX_REACH = 0.075
"""How far a handle may stand out from the body."""

_MIN_RADIUS, _MAX_RADIUS = 0.015, 0.07
_TOP_SLICE = 0.007
_ON_CIRCLE = 0.003
_SECTORS = 48
_TRIPLES = np.concatenate(
    [(np.arange(0, _SECTORS, 2)[:, None] + np.arange(3) * gap) for gap in (7, 11, 16)]
)
OFF_BODY = 0.004
_MAX_HANDLE_WIDTH = 0.034
_MIN_HANDLE_POINTS = 15


class Top(NamedTuple):
    """The rim of an upright mug, or the base of an inverted one."""

    centre: np.ndarray
    radius: float
    z: float
    roundness: float
    """The share of the circle that the outline was seen to follow."""


class Handle(NamedTuple):
    yaw: float
    points: np.ndarray


def clusters(points: np.ndarray, cell: float, min_points: int) -> list[np.ndarray]:
    """Groups of points that touch when seen from above, the largest first."""
    if points.shape[1] < min_points:
        return []
    x, y = ((points[:2] - points[:2].min(axis=1, keepdims=True)) / cell).astype(np.intp)
    filled = np.zeros((x.max() + 1, y.max() + 1), bool)
    filled[x, y] = True
    labels = ndimage.label(filled, np.ones((3, 3), bool))[0][x, y]
    sizes = np.bincount(labels)
    return [
        points.compress(labels == label, axis=1)
        for label in np.argsort(-sizes)
        if sizes[label] >= min_points
    ]


def distances(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """From the vertical through `centre`."""
    x, y = points[0] - float(centre[0]), points[1] - float(centre[1])
    return np.asarray(np.sqrt(x * x + y * y))


def quantile(values: np.ndarray, share: float) -> float:
    """Without interpolation, which makes it ten times quicker than numpy's on short arrays."""
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def fit_top(points: np.ndarray, near_z: float) -> Top | None:
    """The circle that most of the outline of the points at about `near_z` follows."""
    level = points.compress(np.abs(points[2] - near_z) < _TOP_SLICE, axis=1)
    if level.shape[1] < _SECTORS / 2:
        return None
    middle = (level[:2].min(axis=1) + level[:2].max(axis=1)) / 2
    sector, radii = _polar(level, middle)
    outermost = np.flatnonzero(radii == _reach(sector, radii)[sector])
    outermost = outermost[np.argsort(sector[outermost])]
    x, y = (level[:2, outermost] - middle[:, None]).astype(float)
    # A circle is linear in these terms: x² + y² = 2ax + 2by + c.
    terms, squares = np.stack([2 * x, 2 * y, np.ones_like(x)], axis=1), x * x + y * y
    triples = _TRIPLES * len(x) // _SECTORS % len(x)
    triples = triples[np.abs(np.linalg.det(terms[triples])) > 1e-6]
    if not len(triples):
        return None
    circles = np.linalg.solve(terms[triples], squares[triples, None])[..., 0]
    for _ in range(3):
        a, b, c = circles.T[..., None]
        misses = np.abs(np.hypot(x - a, y - b) - np.sqrt(c + a * a + b * b))
        on = misses[misses.clip(max=_ON_CIRCLE).sum(axis=1).argmin()] < _ON_CIRCLE
        circles = np.linalg.lstsq(terms[on], squares[on], rcond=None)[0][None]
    a, b, c = circles[0]
    centre, radius = np.add(middle, (a, b)), float(np.sqrt(c + a * a + b * b))
    if not _MIN_RADIUS < radius < _MAX_RADIUS:
        return None
    seen = np.unique(_polar(level[:, outermost[on]], centre)[0])
    within = distances(level, centre) < radius + _ON_CIRCLE
    return Top(centre, radius, quantile(level[2, within], 0.7), len(seen) / _SECTORS)


def widest_radius(points: np.ndarray, top: Top) -> float:
    """The body may be wider lower down, which shows on the camera's side only."""
    sector, radii = _polar(points, top.centre)
    ring = (radii * 500).astype(np.intp)
    filled = np.zeros((_SECTORS, ring.max() + 1), bool)
    filled[sector, ring] = True
    # Only the body, unlike a handle or a neighbour, fills a quarter of a ring and a bit more.
    rings = np.flatnonzero(filled[:, : int(_MAX_RADIUS * 500)].mean(axis=0) > 0.3)
    return max(top.radius, (float(rings.max(initial=0)) + 1) / 500)


def find_handles(points: np.ndarray, top: Top, body_radius: float) -> list[Handle]:
    """Whatever is narrow and stands out from the body, the largest first."""
    outside = points.compress(distances(points, top.centre) > body_radius + OFF_BODY, axis=1)
    handles: list[Handle] = []
    for part in clusters(outside, 0.003, _MIN_HANDLE_POINTS):
        x, y = part[:2] - top.centre[:, None]
        yaw = float(np.arctan2(y.mean(), x.mean()))
        along, across = _turned(x, y, yaw)
        gap, reach = along.min() - body_radius, along.max() - body_radius
        if (
            quantile(across, 0.98) - quantile(across, 0.02) > _MAX_HANDLE_WIDTH
            or gap > 0.04
            or not 0.01 < reach < MAX_REACH - 0.005
            or part[2].max() > top.z + 0.025
        ):
            continue
        # A hole in the image may have cut the handle in two.
        if handles and np.cos(yaw - handles[0].yaw) > np.cos(0.25):
            handles[0] = Handle(handles[0].yaw, np.hstack([handles[0].points, part]))
        else:
            handles.append(Handle(yaw, part))
    return [Handle(_midline(handle, top.centre), handle.points) for handle in handles]


def _midline(handle: Handle, centre: np.ndarray) -> float:
    """Half way between the handle's edges: its mean would lean towards the side that is seen."""
    x, y = handle.points[:2] - centre[:, None]
    yaw = handle.yaw
    for _ in range(2):
        along, across = _turned(x, y, yaw)
        yaw += (quantile(across, 0.03) + quantile(across, 0.97)) / 2 / float(along.mean())
    return wrapped(float(yaw))


def _turned(x: np.ndarray, y: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray]:
    return x * np.cos(yaw) + y * np.sin(yaw), y * np.cos(yaw) - x * np.sin(yaw)


def _polar(points: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angles = np.arctan2(points[1] - float(centre[1]), points[0] - float(centre[0]))
    sector = ((angles + np.pi) * (_SECTORS / 2 / np.pi)).astype(np.intp)
    return np.minimum(sector, _SECTORS - 1), distances(points, centre)


def _reach(sector: np.ndarray, radii: np.ndarray) -> np.ndarray:
    reach = np.zeros(_SECTORS, radii.dtype)
    np.maximum.at(reach, sector, radii)
    return reach
