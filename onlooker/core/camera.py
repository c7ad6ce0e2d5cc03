"""A calibrated pinhole camera."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = tuple[float, float, float]

UNTURNED = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, and the optical frame (x right, y down, z ahead) in the base frame."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    position: Vector
    rotation: tuple[Vector, Vector, Vector]
    """Rows of the matrix that takes optical-frame vectors to the base frame."""

    @staticmethod
    def looking_at(
        position: Vector, target: Vector, width: int, height: int, vertical_fov: float
    ) -> Camera:
        forward = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
        right = np.cross(forward, (0.0, 0.0, 1.0))
        right /= np.linalg.norm(right)
        x, y, z = np.stack([right, np.cross(forward, right), forward], axis=1).tolist()
        focal = float(height / 2 / np.tan(vertical_fov / 2))
        rotation = (tuple(x), tuple(y), tuple(z))
        cx, cy = (width - 1) / 2, (height - 1) / 2
        return Camera(width, height, focal, focal, cx, cy, position, rotation)

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> Camera:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        lens = np.array([fields[key] for key in ("width", "height", "fx", "fy", "cx", "cy")], float)
        pose = np.array([fields["position"], *fields["rotation"]], float).reshape(4, 3)
        if not (np.isfinite(np.append(lens, pose)).all() and lens[:4].min() > 0):
            raise ValueError("its camera cannot be")
        width, height, fx, fy, cx, cy = lens.tolist()
        position, x, y, z = map(tuple, pose.tolist())
        return Camera(int(width), int(height), fx, fy, cx, cy, position, (x, y, z))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The intrinsics, as OpenCV and ROS take them."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def placed(self, rotation: np.ndarray, position: np.ndarray) -> Camera:
        x, y, z = map(tuple, rotation.tolist())
        return replace(self, position=tuple(position.tolist()), rotation=(x, y, z))

    def at_origin(self) -> Camera:
        """How a camera is stored whose pose is unknown, or not fixed."""
        return replace(self, position=(0.0, 0.0, 0.0), rotation=UNTURNED)

    def scaled(self, factor: float) -> Camera:
        """The same view at another resolution."""
        return replace(
            self,
            width=round(self.width * factor),
            height=round(self.height * factor),
            fx=self.fx * factor,
            fy=self.fy * factor,
            cx=(self.cx + 0.5) * factor - 0.5,
            cy=(self.cy + 0.5) * factor - 0.5,
        )

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """Pixel coordinates (..., 2) of base-frame points (..., 3)."""
        optical = (np.asarray(points, float) - self.position) @ np.asarray(self.rotation)
        pixels = optical[..., :2] / optical[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)
        return np.asarray(pixels)
