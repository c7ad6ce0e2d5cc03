"""Where a camera's rays meet MuJoCo's primitive shapes."""

from itertools import product

import mujoco
import numpy as np

from onlooker.core.camera import Camera
from onlooker.envs.raster import Window

SHAPES = PLANE, _SPHERE, _CAPSULE, _CYLINDER, _BOX = tuple(
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}"))
    for name in ("PLANE", "SPHERE", "CAPSULE", "CYLINDER", "BOX")
)
CORNERS = np.array(list(product((-1, 1), repeat=3)))
ON_SURFACE = 1e-5


class PixelRays:
    """A camera's rays (3, H, W) in any frame, each as long as one metre of depth."""

    def __init__(self, camera: Camera) -> None:
        self._x = ((np.arange(camera.width) - camera.cx) / camera.fx).astype(np.float32)
        self._y = ((np.arange(camera.height) - camera.cy) / camera.fy).astype(np.float32)[:, None]

    def __call__(self, from_optical: np.ndarray, window: Window = np.s_[:, :]) -> np.ndarray:
        right, down, forward = from_optical.T.astype(np.float32)[..., None, None]
        return np.asarray(right * self._x[window[1]] + (down * self._y[window[0]] + forward))


def geom_rectangles(
    model: mujoco.MjModel, camera: Camera, positions: np.ndarray, rotations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel (column, row) that each geom may cover, and one past the last."""
    size = (camera.width, camera.height)
    local = model.geom_aabb[:, None, 3:] * CORNERS
    corners = positions[:, None] + local @ rotations.swapaxes(1, 2)
    ahead = (corners - camera.position) @ np.asarray(camera.rotation)[:, 2] > ON_SURFACE
    bounded = (ahead.all(axis=1) & (model.geom_type != PLANE))[:, None]
    with np.errstate(all="ignore"):
        pixels = camera.project(corners)
    low = np.where(bounded, np.ceil(pixels.min(axis=1)), 0).clip(0, size).astype(int)
    high = np.where(bounded, pixels.max(axis=1) + 1, size).clip(0, size).astype(int)
    return low, high


def as_column(values: object) -> np.ndarray:
    """(N, 1, 1), to meet images (N, H, W)."""
    return np.asarray(values, np.float32)[:, None, None]


def first_hit(shape: int, size: list[float], eye: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Where rays first meet a shape, in the shape's own frame."""
    if shape == PLANE:
        return np.asarray(-eye[2] / rays[2])
    if shape == _BOX:
        enters, leaves = _through_slabs(as_column(size), eye, rays)
        first = enters.max(axis=0)
        return np.where(first <= leaves.min(axis=0), first, np.nan)
    if shape == _SPHERE:
        return _through_ball(size[0], eye, rays)[0]
    enters, leaves = _through_ball(size[0], eye[:2], rays[:2])
    if shape == _CYLINDER:
        above, below = _through_slabs(as_column(size[1:2]), eye[2:], rays[2:])
        first = np.maximum(enters, above[0])
        return np.where(first <= np.minimum(leaves, below[0]), first, np.nan)
    # A capsule is met where the ball nearest to the ray's entry into its endless tube is met.
    height = (eye[2] + enters * rays[2]).clip(-size[1], size[1])
    return _through_ball(size[0], [eye[0], eye[1], eye[2] - height], rays)[0]


def _through_slabs(
    half: np.ndarray, eye: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    near, far = (-half - eye) / rays, (half - eye) / rays
    return np.minimum(near, far), np.maximum(near, far)


def _through_ball(
    radius: float, eye: np.ndarray | list[np.ndarray], rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Entry and exit of a ball in three dimensions, or of a disc in two."""
    length = (rays * rays).sum(axis=0) + np.float32(1e-20)
    closest = -sum(start * ray for start, ray in zip(eye, rays, strict=True)) / length
    miss = sum((start + closest * ray) ** 2 for start, ray in zip(eye, rays, strict=True))
    half_chord = np.sqrt((radius**2 - miss) / length)
    return closest - half_chord, closest + half_chord


def surface_normals(shape: int, size: list[float], points: np.ndarray) -> np.ndarray:
    if shape == PLANE:
        return np.broadcast_to(as_column([0, 0, 1]), points.shape)
    if shape == _BOX:
        return np.asarray(np.sign(points) * (np.abs(points) > as_column(size) - ON_SURFACE))
    normals = points / size[0]
    if shape == _CAPSULE:
        normals[2] -= points[2].clip(-size[1], size[1]) / size[0]
    if shape == _CYLINDER:
        on_cap = np.abs(points[2]) > size[1] - ON_SURFACE
        normals *= ~on_cap
        normals[2] = np.sign(points[2]) * on_cap
    return normals
