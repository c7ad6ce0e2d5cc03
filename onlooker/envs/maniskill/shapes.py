"""A body's box and looks, from the records that SAPIEN built it from."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from onlooker.core.rotations import matrix_of
from onlooker.envs.casting import CORNERS

_THINNEST = 0.001
_WIDEST_PROP = 1.0


@dataclass(frozen=True)
class Shape:
    """The box is in the body's own frame."""

    center: np.ndarray
    size: np.ndarray
    is_ball: bool
    is_scenery: bool
    """A table or a wall: fixed, and wide in two directions."""
    looks: Hashable
    """Equal for bodies that nothing but their place tells apart."""


def shape_of(builder: Any) -> Shape | None:
    """From what collides or, for a marker, from what is drawn. A floor or a bare frame has none."""
    records = builder.collision_records or builder.visual_records
    if not records or any(record.type == "plane" for record in records):
        return None
    points = np.concatenate([_outline(r) @ matrix_of(r.pose.q).T + r.pose.p for r in records])
    low, high = points.min(0), points.max(0)
    fixed = builder.physx_body_type in ("static", "kinematic")
    return Shape(
        center=(low + high) / 2,
        size=np.maximum(high - low, _THINNEST),
        is_ball=[record.type for record in records] == ["sphere"],
        is_scenery=fixed and bool(np.median(high - low) > _WIDEST_PROP),
        looks=(fixed, *map(_looks, builder.visual_records or records)),
    )


def _outline(record: Any) -> np.ndarray:
    """Round shapes lie along x."""
    if record.filename:
        return np.asarray(_vertices(record.filename) * record.scale)
    radius, half_length = record.radius, record.length
    half = {
        "sphere": (radius, radius, radius),
        "cylinder": (half_length, radius, radius),
        "capsule": (half_length + radius, radius, radius),
    }
    return np.asarray(CORNERS * half.get(record.type, record.scale))


@lru_cache(64)
def _vertices(filename: str) -> np.ndarray:
    import trimesh

    return np.asarray(trimesh.load_mesh(filename).vertices)


def _looks(record: Any) -> Hashable:
    colour = getattr(record.material, "base_color", ())
    numbers = np.hstack([record.scale, record.radius, record.length, record.pose.p, record.pose.q])
    return record.type, record.filename, *np.hstack([numbers, colour]).round(4).tolist()
