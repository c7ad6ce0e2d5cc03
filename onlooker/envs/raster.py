"""A triangle mesh's depth in a camera's image."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import mujoco
import numpy as np

from onlooker.core.camera import Camera

if TYPE_CHECKING:
    from trimesh import Trimesh

Window = tuple[slice, slice]

NOTHING = 1e3
"""The depth of a pixel that the mesh does not cover."""
_NEAR = 0.1


class PosedMesh(NamedTuple):
    mesh: Trimesh
    pose: np.ndarray
    """Position, then quaternion with w first."""


def rasterise(mesh: Trimesh, pose: np.ndarray, camera: Camera) -> tuple[Window, np.ndarray]:
    """A mesh's depth in its own rectangle, by scan lines. Both sides of a face are drawn."""
    vertices, faces, turn = np.asarray(mesh.vertices), np.asarray(mesh.faces), np.empty(9)
    mujoco.mju_quat2Mat(turn, pose[3:])
    to_optical = np.transpose(camera.rotation)
    origin = to_optical @ (pose[:3] - camera.position)
    x, y, z = to_optical @ turn.reshape(3, 3) @ vertices.T + origin[:, None]
    if not z.min() >= _NEAR:  # Also where the pose is NaN.
        return np.s_[0:0, 0:0], np.empty((0, 0), np.float32)
    # Column, row and inverse depth: the last is linear in the first two across a face.
    screen = np.stack([x / z * camera.fx + camera.cx, y / z * camera.fy + camera.cy, 1 / z])
    size = (camera.width, camera.height)
    left, top = np.ceil(screen[:2].min(axis=1)).clip(0, size).astype(int).tolist()
    right, bottom = np.ceil(screen[:2].max(axis=1)).clip(0, size).astype(int).tolist()

    a, b, c = screen[1].argsort().argsort()[faces.T]
    upper, lower = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    middle = a + b + c - upper - lower
    u, v, w = screen[:, screen[1].argsort()]
    first_rows = np.ceil(v).clip(top, bottom).astype(int)
    face, row = _ranges(first_rows[upper], first_rows[lower])
    upper, middle, lower = upper[face], middle[face], lower[face]
    past_middle = row >= v[middle]
    ends = []
    for start, stop in ((upper, lower), (np.where(past_middle, lower, upper), middle)):
        along = (row - v[start]) / (v[stop] - v[start])
        ends.append([part[start] + along * (part[stop] - part[start]) for part in (u, w)])
    (u0, w0), (u1, w1) = ends
    edges = np.ceil([np.minimum(u0, u1), np.maximum(u0, u1)]).clip(left, right).astype(int)
    line, column = _ranges(*edges)
    slope = (w1 - w0) / np.where(u1 == u0, 1, u1 - u0)
    nearness = np.full((bottom - top, right - left), 1 / NOTHING)
    pixel = ((row - top) * (right - left) - left)[line] + column
    np.maximum.at(nearness.reshape(-1), pixel, (w0 - slope * u0)[line] + slope[line] * column)
    return np.s_[top:bottom, left:right], (1 / nearness).astype(np.float32)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Many ranges end to end: which one each number belongs to, and the numbers."""
    lengths = stops - starts
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (stops - lengths.cumsum())[owner]
