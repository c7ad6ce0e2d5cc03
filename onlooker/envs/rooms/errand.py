"""What a sentence asks of the G1, and which things it means."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.core.errands import Skill
from onlooker.envs.rooms.things import Group, Thing

SKILLS: tuple[Skill, ...] = ("avoid", "kick", "sit", "box", "move")
"""`move` needs no thing, as in "turn left"."""
TARGET_GROUPS: dict[str, Group] = {"avoid": "mat", "kick": "ball", "sit": "seat", "box": "box"}
SIDES = ("left", "right")


@dataclass(frozen=True)
class Errand:
    """An empty field is one that the sentence leaves open."""

    skill: Skill
    colour: str = ""
    side: str = ""
    """Which of two it is, as seen from the start."""
    table_colour: str = ""
    """Of the table that a box is to go on."""

    def candidates_among(self, things: Sequence[Thing]) -> list[Thing]:
        return _fitting(things, TARGET_GROUPS[self.skill], self.colour)

    def target_among(self, things: Sequence[Thing]) -> Thing | None:
        """Where several fit, the nearest."""
        fitting = self.candidates_among(things)
        towards = {"left": 1, "right": -1}.get(self.side)
        if towards is None:
            return min(fitting, key=lambda thing: np.hypot(thing.x, thing.y), default=None)
        return max(fitting, key=lambda thing: towards * np.arctan2(thing.y, thing.x), default=None)

    def table_among(self, things: Sequence[Thing], box: Thing) -> Thing | None:
        """The nearest that fits, other than the one that the box is on."""
        others = [
            table
            for table in _fitting(things, "table", self.table_colour)
            if (np.abs(table.local(box.place)) > (table.half_depth + 0.2, table.half_width)).any()
        ]
        return min(others, key=lambda table: np.linalg.norm(table.place - box.place), default=None)


def _fitting(things: Sequence[Thing], group: Group, colour: str) -> list[Thing]:
    return [thing for thing in things if thing.group == group and colour in ("", thing.colour)]
