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
        cos, sin = yaw_of(torch.tensor(graph.quat_wxyz[..., self.heading, :]).movedim(-1, 0))
        turned = into_heading(torch.tensor(vector).movedim(-1, 0), cos, -sin if inverse else sin)
        return turned.movedim(0, -1).numpy()


def yaw_of(quat_wxyz: Tensor) -> tuple[Tensor, Tensor]:
    """Cosine and sine of a box's x axis seen from above, for quaternions (4, ...)."""
    w, x, y, z = quat_wxyz.unbind()
    cos, sin = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)
    length = (cos * cos + sin * sin).clamp_min(1e-12).sqrt()
    return cos / length, sin / length


def into_heading(vector: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Vectors (3, ...) along axes that are turned about z."""
    x, y, z = vector.unbind()
    return torch.stack([cos * x + sin * y, cos * y - sin * x, z])
