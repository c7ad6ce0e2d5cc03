"""Measures the handle of a mug in its canonical frame."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, Delaunay, KDTree

from onlooker.core.errors import OnlookerError
from onlooker.envs.mugs.mug import HANDLE_POINTS, resample_path
from onlooker.envs.mugs.outline import Outline

_GRID = 0.0005
_SMALLEST_GAP = 0.004
_RAYS = 40


class Handle(NamedTuple):
    path: np.ndarray
    width: float
    thickness: float


def find_hole(side: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle of the hole and the widest peg that fits it, from a handle's (x, z) points."""
    corners = side[ConvexHull(side).vertices]
    axes = [np.arange(low, high, _GRID) for low, high in zip(side.min(0), side.max(0), strict=True)]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    grid = grid[Delaunay(corners).find_simplex(grid) >= 0]
    # The hull's edge counts as solid: on the inner side it is the wall.
    edges = ConvexHull(corners).equations
    to_edge = -(grid @ edges[:, :2].T + edges[:, 2]).max(1)
    clearance = np.minimum(KDTree(side).query(grid)[0], to_edge)
    roomy = grid[clearance > 0.9 * clearance.max()]
    middle = roomy[np.linalg.norm(roomy - roomy.mean(0), axis=1).argmin()]
    return middle, float(2 * clearance.max())


def measure_handle(points: np.ndarray, outline: Outline) -> Handle:
    points = points[outline.on_handle(points)]
    side = points[:, ::2]
    hole, gap = find_hole(side)
    if gap < _SMALLEST_GAP:
        raise OnlookerError("its handle has no opening. Give a mug with a loop for a handle.")
    path = resample_path(_centre_line(points, outline, hole), HANDLE_POINTS)

    nearest = KDTree(path).query(side)[1]
    widths, thicknesses = [], []
    for index in range(2, HANDLE_POINTS - 2):  # Handles swell at their roots.
        tangent = path[index + 1] - path[index - 1]
        tangent /= np.linalg.norm(tangent)
        section = (nearest == index) & (np.abs((side - path[index]) @ tangent) < 0.001)
        if section.any():
            widths.append(np.ptp(points[section, 1]))
            thicknesses.append(np.ptp(side[section] @ (-tangent[1], tangent[0])))
    return Handle(path, float(np.median(widths)), float(np.median(thicknesses)))


def _centre_line(points: np.ndarray, outline: Outline, hole: np.ndarray) -> np.ndarray:
    """The middle of the handle along each ray from the hole, from root to root."""
    offset = points[:, ::2] - hole
    distance, angle = np.hypot(*offset.T), np.arctan2(offset[:, 1], offset[:, 0])
    beyond = outline.protrusion(points)
    at_wall = (beyond > 0.003) & (beyond < 0.005)

    def end(sign: int) -> tuple[float, list[np.ndarray]]:
        """Where the rays stop, and the root. A hook has no root at one end."""
        root = at_wall & (sign * offset[:, 1] > 0)
        if not root.any():
            return sign * (sign * angle).max(), []
        x, _, z = points[root].mean(0)
        return np.arctan2(z - hole[1], x - hole[0]), [np.array([outline.radius_at(z), z])]

    (first, upper_root), (last, lower_root) = end(1), end(-1)
    middles = []
    for ray in np.linspace(first, last, _RAYS)[1:-1]:
        hit = distance[np.abs(angle - ray) * distance < 0.0005]
        if len(hit):
            middles.append(
                hole + (hit.min() + hit.max()) / 2 * np.array([np.cos(ray), np.sin(ray)])
            )
    return np.array(upper_root + middles + lower_root)
