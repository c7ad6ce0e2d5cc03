"""Tells a mug's wall from its handle, on points sampled around the z axis."""

from typing import NamedTuple

import numpy as np
import trimesh

_SAMPLES = 200_000
_LEVELS, _SECTORS = 48, 24


def surface_points(mesh: trimesh.Trimesh) -> np.ndarray:
    """About half a millimetre apart on a mug, however it is triangulated."""
    return np.asarray(trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)[0])


class Outline(NamedTuple):
    """The wall's outer radius by height. A handle fills too few directions to affect it."""

    z: np.ndarray
    radius: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Outline":
        x, y, z = points.T
        edges = np.linspace(z.min(), z.max(), _LEVELS + 1)
        level = np.digitize(z, edges[1:-1])
        sector = (np.arctan2(y, x) / (2 * np.pi) % 1 * _SECTORS).astype(int) % _SECTORS
        farthest = np.zeros((_LEVELS, _SECTORS))
        np.maximum.at(farthest, (level, sector), np.hypot(x, y))
        radius = np.median(farthest, axis=1)
        # Levels that only a handle reaches, above the rim, have no wall.
        walled = radius > 0
        return cls(((edges[1:] + edges[:-1]) / 2)[walled], radius[walled])

    def radius_at(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, self.z, self.radius)

    def protrusion(self, points: np.ndarray) -> np.ndarray:
        """How far each point stands out from the wall."""
        return np.hypot(points[:, 0], points[:, 1]) - self.radius_at(points[:, 2])

    def on_handle(self, points: np.ndarray) -> np.ndarray:
        """Which points belong to the handle, of a mug in its canonical frame."""
        beyond = self.protrusion(points)
        half_width = np.abs(points[beyond > 0.4 * beyond.max(), 1]).max() + 0.003
        return (beyond > 0.002) & (points[:, 0] > 0) & (np.abs(points[:, 1]) < half_width)
