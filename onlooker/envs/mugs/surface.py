"""The triangles of a generated mug: a turned body and a swept handle."""

import numpy as np
import trimesh
from scipy.interpolate import PchipInterpolator

from onlooker.envs.mugs.mug import PROFILE_LEVELS

_BODY_SIDES = 32
_HANDLE_SIDES = 8


def mug_surface(
    height: float,
    profile: np.ndarray,
    handle_path: np.ndarray,
    handle_width: float,
    handle_thickness: float,
    wall: float,
    floor: float,
) -> trimesh.Trimesh:
    """Two closed parts that overlap at the handle's roots."""
    outside = np.stack([profile, height * PROFILE_LEVELS], -1)
    inner_z = np.maximum(outside[::-1, 1], floor)
    inside = np.stack([np.interp(inner_z, outside[:, 1], profile) - wall, inner_z], -1)
    radius, z = np.concatenate([outside, inside]).T[..., None]
    around = np.linspace(0, 2 * np.pi, _BODY_SIDES, endpoint=False)
    rings = np.broadcast_arrays(radius * np.cos(around), radius * np.sin(around), z)
    body_points, body_faces = _tube(np.stack(rings, -1))
    points, faces = _tube(_handle_rings(handle_path, handle_width, handle_thickness))
    return trimesh.Trimesh(
        np.concatenate([body_points, points]),
        np.concatenate([body_faces, faces + len(body_points)]),
        process=False,
    )


def _handle_rings(path: np.ndarray, width: float, thickness: float) -> np.ndarray:
    curve = PchipInterpolator(np.arange(len(path)), path)
    centres = curve(np.linspace(0, len(path) - 1, 2 * len(path) - 1))
    tangents = np.gradient(centres, axis=0)
    tangents[[0, -1]] = [(1, 0), (-1, 0)]  # The ends lie flat against the wall, just inside it.
    centres[[0, -1], 0] -= 0.0015
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    around = np.linspace(0, 2 * np.pi, _HANDLE_SIDES, endpoint=False)
    across = thickness / 2 * np.sin(around)
    x = centres[:, :1] - tangents[:, 1:] * across
    z = centres[:, 1:] + tangents[:, :1] * across
    return np.stack(np.broadcast_arrays(x, width / 2 * np.cos(around), z), -1)


def _tube(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join (rings, sides, 3) points, and close both ends."""
    count, sides, _ = rings.shape
    here = np.arange(count * sides).reshape(count, sides)
    beside = np.roll(here, -1, axis=1)
    first_cap, last_cap = np.full(sides, here.size), np.full(sides, here.size + 1)
    corners = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (first_cap, beside[0], here[0]),
        (last_cap, here[-1], beside[-1]),
    ]
    faces = np.concatenate([np.stack(triangle, -1).reshape(-1, 3) for triangle in corners])
    return np.concatenate([rings.reshape(-1, 3), rings[[0, -1]].mean(1)]), faces
