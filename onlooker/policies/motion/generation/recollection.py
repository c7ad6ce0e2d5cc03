"""The things that the robot has seen so far, each the weighed mean of its sightings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onlooker.core.rotations import wrapped
from onlooker.envs.rooms.things import Thing
from onlooker.policies.motion.generation.eyes.readings import Sighting

_SAME_WITHIN, _SAME_WITHIN_SPREADS = 0.25, 3.0
_AGEING = 1.3
"""Odometry drifts, and the errors of one view recur in the next, so older looks count less."""
_MEASURES = ("x", "y", "half_depth", "half_width", "top", "bottom")


class Recollection:
    """A thing keeps its number, its group and its colour."""

    def __init__(self) -> None:
        self.things: list[Thing] = []
        self._spreads: list[float] = []

    def add(self, sightings: Sequence[Sighting]) -> None:
        unmatched = set(range(len(self.things)))
        for seen, _, spread in sorted(sightings, key=lambda each: -each.confidence):
            if any(_is_mistaken_mat(known, seen) for known in self.things):
                continue
            apart = {
                number: np.linalg.norm(self.things[number].place - seen.place)
                + 0.1 * (self.things[number].colour != seen.colour)
                - _SAME_WITHIN_SPREADS * (spread + self._spreads[number])
                for number in unmatched
                if _alike(self.things[number], seen)
            }
            number = min(apart, key=apart.__getitem__, default=None)
            if number is None or apart[number] > _SAME_WITHIN:
                self.things.append(seen)
                self._spreads.append(spread)
                continue
            unmatched.remove(number)
            before = _AGEING * self._spreads[number]
            share = before**2 / (before**2 + spread**2)
            self.things[number] = _between(self.things[number], seen, share)
            self._spreads[number] = spread * share**0.5


def _is_mistaken_mat(known: Thing, seen: Thing) -> bool:
    """Close up, a mat is now and then seen as an obstacle, which would keep the robot off it."""
    if known.group != "mat" or seen.group != "clutter" or known.colour != seen.colour:
        return False
    return bool(np.linalg.norm(known.place - seen.place) < known.half_depth)


def _alike(known: Thing, seen: Thing) -> bool:
    """Close up, or cut off by the frame, furniture is easily taken for another kind."""
    furniture = ("seat", "table", "clutter")
    return known.group == seen.group or (
        known.group in furniture and seen.group in furniture and known.colour == seen.colour
    )


def _between(known: Thing, seen: Thing, share: float) -> Thing:
    if known.group != seen.group:
        return known
    mixed = {n: (1 - share) * getattr(known, n) + share * getattr(seen, n) for n in _MEASURES}
    turn = wrapped(seen.yaw - known.yaw)
    if abs(turn) > np.pi / 4 and not known.is_round:  # It was seen from another of its sides.
        return replace(known, x=mixed["x"], y=mixed["y"])
    is_round = seen.is_round if share > 0.5 else known.is_round
    return replace(known, **mixed, yaw=known.yaw + share * turn, is_round=is_round)
