"""The blocks' outlines, each made of five capsules, so that any world can hold any shape.

Capsules that lie in one plane collide in closed form, and their contacts stay in that plane.
"""

import math

import numpy as np

SHAPES = ("square", "pentagon", "star", "circle")
CAPSULES = 5
_SIZE, _ROUNDING = 0.12, 0.025
_HAIR = 1e-4

_SQUARE_SIDE = math.sqrt(math.pi) * _SIZE  # As large as the circle, and so is the pentagon.
_PENTAGON_REACH = _SIZE * math.sqrt(math.pi / (2.5 * math.sin(2 * math.pi / 5)))
_STAR_REACH = 1.3 * _SIZE

REACH = np.array([_SQUARE_SIDE / math.sqrt(2), _PENTAGON_REACH, _STAR_REACH, _SIZE])
"""How far each shape extends from its centre."""


def _chords(corners: int, reach: float, first: float, stride: int = 1) -> np.ndarray:
    angles = first + 2 * np.pi / corners * (np.arange(CAPSULES)[:, None] + [0, 1]) * stride
    return reach * np.stack([np.cos(angles), np.sin(angles)], -1)


ENDS = np.stack(
    [
        _chords(4, (_SQUARE_SIDE / 2 - _ROUNDING) * math.sqrt(2), math.pi / 4),
        _chords(5, _PENTAGON_REACH - _ROUNDING / math.cos(math.pi / 5), math.pi / 2),
        _chords(5, _STAR_REACH - _ROUNDING, math.pi / 2, stride=2),
        _chords(5, _HAIR, 0.0),
    ]
)
"""(shapes, capsules, 2 ends, xy)"""
RADII = np.full((len(SHAPES), CAPSULES), _ROUNDING)
# A capsule that a shape does not need shrinks to a speck inside another.
RADII[SHAPES.index("square"), 4:] = _HAIR
RADII[SHAPES.index("circle")] = [_SIZE, *[_HAIR] * (CAPSULES - 1)]


def geom_fields() -> dict[str, np.ndarray]:
    """MuJoCo's model fields for each shape's capsules: (shapes, capsules, ...)."""
    along = ENDS[:, :, 1] - ENDS[:, :, 0]
    half_length = np.linalg.norm(along, axis=-1) / 2
    x, y = np.moveaxis(along / (2 * half_length[..., None]), -1, 0)
    zero = np.zeros_like(x)
    return {
        "geom_pos": np.dstack([ENDS.mean(2), zero]),
        "geom_quat": np.stack([zero + 1, -y, x, zero], -1) / math.sqrt(2),
        "geom_size": np.stack([RADII, half_length, zero], -1),
        "geom_rbound": RADII + half_length,
    }
