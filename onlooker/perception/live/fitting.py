"""Placing an upright box of known size on the part of an object that a camera sees.

The box must hold every point. Where that leaves it room along an axis, it is pushed against the
end beyond which the camera sees empty space: at the other end the object is only hidden.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from onlooker.perception.mug.depth import DepthImage

_MAX_POINTS = 900
_STRAY_SHARE = 0.005
# The thickness of a surface as a depth camera sees it.
_SKIN = 0.005
_OVERFLOW = 0.006
_PROBE_REACH = 0.009
_EMPTY_BEYOND = 0.006
_MOSTLY = 0.5
_TURNS = np.linspace(-1, 1, 9)


class Placement(NamedTuple):
    center: np.ndarray
    yaw: float

    @property
    def axes(self) -> np.ndarray:
        """Columns are the box's own axes."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def holds(self, points: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Which of the points (3, N) are in a box of this size here."""
        return np.asarray((np.abs(self.local(points)) < size[:, None] / 2).all(0))

    def local(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self.axes.T @ (points - self.center[:, None]))


class Fit(NamedTuple):
    placement: Placement
    spans: np.ndarray
    """How much of each side's length the points cover, from 0 to about 1."""


def fit_yaw(points: np.ndarray, size: np.ndarray, heading: float | None) -> float:
    """A box's turn around points (3, N): of those that look alike, the nearest to `heading`."""
    turn = turn_of_sides(points)
    if heading is not None:
        return heading + math.remainder(turn - heading, math.pi / 2)
    local = Placement(np.zeros(3), turn).axes.T[:2] @ points
    low, high = np.quantile(local, (0.02, 0.98), axis=1)
    same_way = (high - low) @ size[:2] >= (high - low) @ size[1::-1]
    return turn if same_way else turn + math.pi / 2


def fit_box(
    points: np.ndarray, size: np.ndarray, yaw: float, image: DepthImage, expected: np.ndarray
) -> Fit:
    """Along an axis with both ends hidden, the centre stays as near `expected` as it can."""
    points = thinned(points, _MAX_POINTS)
    axes = Placement(np.zeros(3), yaw).axes
    local = axes.T @ points
    local = local[:, _largest_boxful(local, size)]
    eye, guess = axes.T @ image.camera.position, axes.T @ expected
    center, spans = np.empty((2, 3))
    for axis, along in enumerate(local):
        at_low, at_high = _ends(along)
        low, high = np.median(along[at_low]), np.median(along[at_high])
        spans[axis] = (high - low) / size[axis]
        from_high, from_low = high - size[axis] / 2, low + size[axis] / 2
        if from_high - from_low > _OVERFLOW:
            # Something else of its colour lies at one end, and only its last place tells which.
            center[axis] = np.clip(guess[axis], from_low, from_high)
            continue
        if from_low - from_high < _SKIN:
            center[axis] = (low + high) / 2
            continue
        center[axis] = np.clip(guess[axis], from_high, from_low)
        ends = [(-1, at_low, from_low), (1, at_high, from_high)]
        # The end that faces the camera is measured better, so it has the last word.
        for outward, at_end, position in ends if eye[axis] > (low + high) / 2 else ends[::-1]:
            probes = axes @ local[:, at_end] + outward * _PROBE_REACH * axes[:, axis, None]
            if empty_share(image, probes) > _MOSTLY:
                center[axis] = position
    return Fit(Placement(axes @ center, yaw), spans)


def empty_share(image: DepthImage, points: np.ndarray) -> float:
    """The share of places (3, N) that the camera sees through."""
    eye = np.asarray(image.camera.position)[:, None]
    seen, here = (np.linalg.norm(p - eye, axis=0) for p in (image.seen_towards(points), points))
    return float((seen > here + _EMPTY_BEYOND).mean())


def thinned(points: np.ndarray, most: int) -> np.ndarray:
    return points[:, np.linspace(0, points.shape[1] - 1, min(most, points.shape[1])).astype(int)]


def turn_of_sides(points: np.ndarray) -> float:
    """The turn, up to quarter turns, of the rectangle whose sides the most points lie on."""
    x, y = thinned(points, _MAX_POINTS // 2)[:2]
    stray, best = round(2 * _STRAY_SHARE * len(x)), 0.0
    for reach, width in ((math.pi / 4, 2 * _SKIN), (math.pi / 24, _SKIN), (math.pi / 72, _SKIN)):
        turns = best + reach * _TURNS
        angles = np.stack([turns, turns + math.pi / 2])[..., None]
        along = np.cos(angles) * x + np.sin(angles) * y
        ordered = np.sort(along)
        gaps = np.minimum(along - ordered[..., stray, None], ordered[..., -1 - stray, None] - along)
        best = float(turns[np.exp(-((gaps.min(0).clip(0) / width) ** 2)).sum(-1).argmax()])
    return best


def _largest_boxful(local: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Which points lie in the box's length, on every axis, where that holds the most of them."""
    inside = np.ones(local.shape[1], bool)
    for along, length in zip(local, size + 3 * _SKIN, strict=True):
        ordered = np.sort(along[inside])
        counts = np.searchsorted(ordered, ordered + length) - np.arange(len(ordered))
        start = ordered[counts.argmax()]
        inside &= (along >= start) & (along <= start + length)
    return inside


def _ends(along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points of the lowest and of the highest surface."""
    ordered, stray = np.sort(along), math.ceil(_STRAY_SHARE * (len(along) - 1))
    return along <= ordered[stray] + _SKIN, along >= ordered[-1 - stray] - _SKIN
