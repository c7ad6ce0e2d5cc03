"""Cuts a mug's mesh into convex pieces that leave the handle's hole open."""

import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from onlooker.envs.mugs.handle import find_hole
from onlooker.envs.mugs.mug import Mug, resample_path
from onlooker.envs.mugs.outline import Outline, surface_points

_BODY_SLABS = 3
_HANDLE_PIECES = 10
_OVERLAP = 0.001
# A scan's foot and rim are this uneven, and would rock for ever on their highest points.
_FLATNESS = 0.001
_FINEST_PEG = 0.008


class Pieces(NamedTuple):
    """The corners of each piece."""

    body: list[np.ndarray]
    handle: list[np.ndarray]


def convex_pieces(mug: Mug) -> Pieces:
    """Warns if the pieces close the handle's gap."""
    points = surface_points(mug.mesh)
    outline = Outline.of(points)
    on_handle = outline.on_handle(points)
    handle = points[on_handle]
    beside_handle = (points[:, 0] > 0) & (np.abs(points[:, 1]) <= np.abs(handle[:, 1]).max())
    wall = points[~(beside_handle & (outline.protrusion(points) > 0.0005))]
    pieces = Pieces(_slabs(wall, mug.height), _links(handle, mug.handle_path))
    _check_gap(mug.name, handle, pieces)
    return pieces


def _slabs(wall: np.ndarray, height: float) -> list[np.ndarray]:
    """Solid, and several so that a flared or waisted wall does not fill the handle's hole."""
    z = wall[:, 2]
    z[z < _FLATNESS], z[z > height - _FLATNESS] = 0, height
    edges = pairwise(np.linspace(0, height, _BODY_SLABS + 1))
    return [_corners(wall[(z > low - _OVERLAP) & (z < high + _OVERLAP)]) for low, high in edges]


def _links(handle: np.ndarray, path: np.ndarray) -> list[np.ndarray]:
    centres = resample_path(path, 2 * _HANDLE_PIECES + 1)[1::2]
    distance = np.linalg.norm(handle[:, None, ::2] - centres, axis=-1)
    members = distance < distance.min(1, keepdims=True) + _OVERLAP
    return [_corners(handle[member]) for member in members.T if member.sum() > 10]


def _corners(points: np.ndarray) -> np.ndarray:
    return points[ConvexHull(points).vertices]


def _check_gap(name: str, handle: np.ndarray, pieces: Pieces) -> None:
    hole, _ = find_hole(handle[:, ::2])
    shadows = [ConvexHull(piece[:, ::2]).equations for piece in pieces.body + pieces.handle]
    simulated = 2 * max(0, min((edges @ (*hole, 1)).max() for edges in shadows))
    true = 2 * KDTree(handle[:, ::2]).query(hole)[0]
    if simulated < max(_FINEST_PEG, 0.6 * true):
        warnings.warn(
            f"The handle gap of {name} closes to {1000 * simulated:.0f} mm in the simulation, "
            "so little or nothing passes through it. A pinch on the handle is not affected.",
            stacklevel=4,
        )
