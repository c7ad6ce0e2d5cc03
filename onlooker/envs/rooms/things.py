"""What stands in a room, as far as a walking robot cares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

Group = Literal["mat", "ball", "seat", "box", "table", "clutter"]
GROUPS: tuple[Group, ...] = ("mat", "ball", "seat", "box", "table", "clutter")
LOOSE = ("ball", "box")
COLOURS = {
    "red": (0.8, 0.13, 0.12),
    "orange": (0.95, 0.5, 0.1),
    "yellow": (0.93, 0.85, 0.15),
    "green": (0.15, 0.6, 0.22),
    "blue": (0.14, 0.32, 0.85),
    "purple": (0.53, 0.2, 0.7),
    "white": (0.93, 0.93, 0.92),
    "black": (0.11, 0.11, 0.12),
}

Shape = Literal["box", "cylinder", "sphere"]
Triple = tuple[float, float, float]


class Part(NamedTuple):
    """Upright, in its thing's frame. A round one's first two half sizes are its radius."""

    shape: Shape
    half: Triple
    centre: Triple
    rgb: Triple
    pattern: str = ""
    """Only the body camera shows it: `patches`, `stripes`, `seams`, `tape` or `slats`."""


@dataclass(frozen=True)
class Thing:
    """A true thing, or one that was seen and so has no parts.

    Its frame lies on the floor under its centre, with x the way that one faces to walk up to it.
    """

    group: Group
    colour: str
    x: float
    y: float
    yaw: float
    half_depth: float
    half_width: float
    top: float
    """The height of the surface that is used: of a seat's cushion, and not of its back."""
    bottom: float = 0.0
    kind: str = ""
    mass: float = 0.0
    is_round: bool = False
    parts: tuple[Part, ...] = field(default=(), repr=False)

    @property
    def place(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def ahead(self) -> np.ndarray:
        return np.array([np.cos(self.yaw), np.sin(self.yaw)])

    @property
    def front(self) -> np.ndarray:
        """The middle of the edge that one walks up to."""
        return np.asarray(self.place - self.half_depth * self.ahead)

    def local(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) on the floor, in its own frame."""
        cos, sin = self.ahead
        return np.asarray((points - self.place) @ np.array([[cos, -sin], [sin, cos]]))


def clearance(things: Sequence[Thing], points: np.ndarray) -> np.ndarray:
    """From points (..., 2) to the nearest footprint, and below zero inside one. Mats have none."""
    nearest = np.full(points.shape[:-1], np.inf)
    for thing in things:
        if thing.group != "mat":
            rounding = min(thing.half_depth, thing.half_width) * thing.is_round
            past = np.abs(thing.local(points)) - (thing.half_depth, thing.half_width) + rounding
            outside = np.hypot(*np.moveaxis(past.clip(0), -1, 0))
            inside = np.maximum(past[..., 0], past[..., 1]).clip(max=0)
            nearest = np.minimum(nearest, outside + inside - rounding)
    return nearest
