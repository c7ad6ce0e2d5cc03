"""The steps that a task was found to have."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One object brought to a goal."""

    mover: str
    """Track id of the object that moves."""
    anchor: str | None
    """Track id of the object that the goal is fixed to, or None for the base frame or image."""


@dataclass(frozen=True)
class Segment:
    """Where one stage lies in one demonstration, as half-open frame ranges.

    A demonstration's segments tile it. Each holds the approach, the motion and the release.
    """

    start: int
    motion_start: int
    motion_end: int
    end: int
