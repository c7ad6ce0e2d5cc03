"""Where a mug stands, and the refusal when there is none."""

from dataclasses import dataclass

from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError


class NoMug(OnlookerError):
    """The depth image shows no one mug to take."""


@dataclass(frozen=True)
class MugFrame:
    """A frame with z up and x towards the handle, whichever way up the mug is."""

    origin: Vector
    """On the mug's axis at the table's height, in the base frame."""
    yaw: float
    inverted: bool
    confidence: float
    """From 0 to 1: how much of a round top and of a handle was seen."""
    radius: float
    """Of the body where it is widest."""
    height: float
