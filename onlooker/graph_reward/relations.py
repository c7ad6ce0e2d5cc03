"""Where one object is, seen from another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from onlooker.core.scene_graph import SceneGraph


@dataclass(frozen=True)
class Relation:
    """A mover's centre in an upright frame. Fields are node indices; None is the base frame."""

    mover: int
    anchor: int | None
    """Whose centre is the origin."""
    heading: int | None
    """Whose yaw turns the axes."""

    def offset(self, graph: SceneGraph[np.ndarray]) -> np.ndarray:
        """The mover in this frame, (..., 3)."""
        origin = 0.0 if self.anchor is None else graph.center[..., self.anchor, :]
        return self._turn(graph.center[..., self.mover, :] - origin, graph, inverse=False)

    def to_base(self, vector: np.ndarray, graph: SceneGraph[np.ndarray]) -> np.ndarray:
        """A displacement along this frame's axes, along the base frame's."""
        return self._turn(vector, graph, inverse=True)

    def _turn(self, vector: np.ndarray, graph: SceneGraph[np.ndarray], inverse: bool) -> np.ndarray:
        if self.heading is None:
            return vector
        cos, sin = yaw_of(torch.tensor(graph.quat_wxyz[..., self.heading, :]))
        return into_heading(torch.tensor(vector), cos, -sin if inverse else sin).numpy()


def yaw_of(quat_wxyz: Tensor) -> tuple[Tensor, Tensor]:
    """Cosine and sine of the direction in which a box's x axis points, seen from above."""
    w, x, y, z = quat_wxyz.unbind(-1)
    cos, sin = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)
    length = (cos * cos + sin * sin).clamp_min(1e-12).sqrt()
    return cos / length, sin / length


def into_heading(vector: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    x, y, z = vector.unbind(-1)
    return torch.stack([cos * x + sin * y, cos * y - sin * x, z], dim=-1)
