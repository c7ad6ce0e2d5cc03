"""Finds a mug's axis, open end and handle in a mesh of any size and placement."""

import numpy as np
import trimesh
from scipy.linalg import eigh

from onlooker.core.errors import OnlookerError
from onlooker.envs.mugs.outline import Outline, surface_points

_AXIS_SAMPLES = 4000
_UPSIDE_DOWN = np.diag([1.0, -1, -1, 1])
_ONE_MUG = "Give a mesh of one round, open mug, with no saucer, lid or table."


def align(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """A copy in the canonical frame, still in the mesh's own unit."""
    to_axis = _axis_frame(mesh)
    points = trimesh.transform_points(surface_points(mesh), to_axis)
    outline = Outline.of(points)
    _check_round(points, outline)
    bearing = _handle_bearing(points, outline)
    turn = trimesh.transformations.rotation_matrix(-bearing, (0, 0, 1))
    if not _opens_upwards(points, outline):
        turn = _UPSIDE_DOWN @ turn
    aligned = mesh.copy().apply_transform(turn @ to_axis)
    return aligned.apply_translation((0, 0, -body_span(aligned)[0]))


def body_span(mesh: trimesh.Trimesh) -> tuple[float, float]:
    """The heights of base and rim, taken on the side away from the handle."""
    z = mesh.vertices[mesh.vertices[:, 0] < 0, 2]
    return float(z.min()), float(z.max())


def _axis_frame(mesh: trimesh.Trimesh) -> np.ndarray:
    """Every normal of a turned surface meets its axis: a linear fit, reweighted to drop the handle.

    Which way the normals face does not matter.
    """
    points, faces = trimesh.sample.sample_surface(mesh, _AXIS_SAMPLES, seed=0)[:2]
    centre, size = points.mean(0), np.linalg.norm(points.std(0))
    normals = mesh.face_normals[faces]
    lines = np.concatenate([np.cross((points - centre) / size, normals), normals], 1)

    def refine(axis: np.ndarray) -> tuple[float, np.ndarray]:
        for _ in range(20):
            miss = np.abs(lines @ axis)
            weights = 1 / (1 + (miss / (3 * np.median(miss) + 0.01)) ** 2)
            axis = _turning_motions(lines, weights)[0]
        return float(np.quantile(np.abs(lines @ axis), 0.7)), axis

    fits = [refine(start) for start in _turning_motions(lines, np.ones(len(lines)))]
    direction, moment = np.split(min(fits, key=lambda fit: fit[0])[1], 2)
    frame = trimesh.geometry.align_vectors(direction, (0, 0, 1))
    frame[:3, 3] = -frame[:3, :3] @ (centre + size * np.cross(direction, moment))
    return frame


def _turning_motions(lines: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Three axes as unit direction and moment, the one that best meets the lines first."""
    scatter = (lines * weights[:, None]).T @ lines
    to_moment = -np.linalg.pinv(scatter[3:, 3:]) @ scatter[3:, :3]
    directions = eigh(scatter[:3, :3] + scatter[:3, 3:] @ to_moment)[1]
    return np.concatenate([directions, to_moment @ directions]).T


def _check_round(points: np.ndarray, outline: Outline) -> None:
    if len(outline.z) > 1:
        radius, beyond = outline.radius.max(), outline.protrusion(points)
        on_wall = (beyond > -0.3 * radius) & (beyond < 0.08 * radius)
        if 0.6 < np.ptp(outline.z) / radius < 7 and on_wall.mean() > 0.5:
            return
    raise OnlookerError(f"its shape is not a mug's. {_ONE_MUG}")


def _opens_upwards(points: np.ndarray, outline: Outline) -> bool:
    """The floor is the only surface near the axis."""
    z = points[np.hypot(points[:, 0], points[:, 1]) < 0.3 * outline.radius.max(), 2]
    level = (z - outline.z[0]) / np.ptp(outline.z)
    if not len(level):
        raise OnlookerError(f"it has no floor, so its base is unknown. {_ONE_MUG}")
    low, high = np.quantile(level, (0.05, 0.95))
    if low < 0.25 and high > 0.75:
        raise OnlookerError(f"neither of its ends is open. {_ONE_MUG}")
    return bool(low + high < 1)


def _handle_bearing(points: np.ndarray, outline: Outline) -> float:
    beyond = outline.protrusion(points)
    reach = np.quantile(beyond, 0.999)
    if reach < 0.2 * outline.radius.max():
        raise OnlookerError("it has no handle. Give a mug with a handle.")
    x, y, _ = points[beyond > 0.4 * reach].T
    bearing = np.exp(1j * np.arctan2(y, x)).mean()
    if abs(bearing) < 0.9:
        raise OnlookerError(f"more than one handle stands out from its wall. {_ONE_MUG}")
    return float(np.angle(bearing))
