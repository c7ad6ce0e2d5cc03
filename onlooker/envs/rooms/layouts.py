"""Draws rooms for each scene. The robot stands at the origin and faces along x."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from onlooker.core.errands import Skill
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.envs.rooms.errand import SIDES, TARGET_GROUPS, Errand
from onlooker.envs.rooms.kinds import KINDS, UNSEEN_KINDS, make_thing
from onlooker.envs.rooms.picture import visible_shares
from onlooker.envs.rooms.things import COLOURS, Group, Thing, clearance

_DISTANCES = {"avoid": (2.4, 3.8), "kick": (1.2, 3.0), "sit": (1.5, 3.0), "box": (1.5, 2.6)}
_BEARING, _ASKEW = 0.55, 0.45
_TWO_CANDIDATES, _TOLD_BY_SIDE = 0.5, 0.25
_FREE_AT_START, _FREE_TO_ACT = 0.85, 0.75
_LEAST_VISIBLE = 0.6
_ATTEMPTS = 30


@dataclass(frozen=True)
class Room:
    things: tuple[Thing, ...]
    errand: Errand
    target: Thing
    table: Thing | None
    """Where a box is to go."""
    has_rival: bool
    """Whether there is a second candidate, so that the sentence decides."""
    looks: int
    """The seed of its floor, walls and light."""


def draw_room(skill: Skill, rng: Generator, unseen_kinds: bool = False) -> Room:
    """What the errand names is in view from the start, and there is space to do it."""
    kinds = KINDS | UNSEEN_KINDS if unseen_kinds else KINDS
    rival = bool(rng.random() < _TWO_CANDIDATES)
    while True:
        room = _Drawing(kinds, rng).room(skill, rival)
        if room is None:
            continue
        shares = visible_shares(room.things, BODY_CAMERA)
        named = [thing.group in (room.target.group, "table") for thing in room.things]
        if shares[named].min() > _LEAST_VISIBLE:
            return room


class _Drawing:
    def __init__(self, kinds: dict[Group, tuple[str, ...]], rng: Generator) -> None:
        self._kinds, self._rng = kinds, rng
        self._things: list[Thing] = []
        self._free = [(np.zeros(2), _FREE_AT_START)]

    def room(self, skill: Skill, rival: bool) -> Room | None:
        rng, group = self._rng, TARGET_GROUPS[skill]
        colours = [str(colour) for colour in rng.permutation(list(COLOURS))]
        by_side = rival and rng.random() < _TOLD_BY_SIDE
        wanted = [colours[0], colours[0 if by_side else 1]][: 1 + rival]
        table = None
        if skill == "box":
            candidates, table = self._boxes_and_table(wanted, colours[2:])
        else:
            placed = (self._candidate(group, colour, _DISTANCES[skill]) for colour in wanted)
            candidates = [thing for thing in placed if thing]
        if len(candidates) < len(wanted):
            return None
        target, bearings = candidates[0], [np.arctan2(thing.y, thing.x) for thing in candidates]
        if (by_side and abs(bearings[0] - bearings[1]) < 0.25) or not self._clutter(target, skill):
            return None
        errand = Errand(
            skill,
            target.colour if not by_side and (rival or rng.random() < 0.5) else "",
            SIDES[int(bearings[0] < bearings[1])] if by_side else "",
            table.colour if table and (rival or rng.random() < 0.7) else "",
        )
        return Room(tuple(self._things), errand, target, table, rival, int(rng.integers(2**31)))

    def _made(self, group: Group, colour: str | None = None) -> Thing:
        kind, colour = self._rng.choice(self._kinds[group]), colour or self._colour()
        return make_thing(group, str(kind), colour, self._rng)

    def _colour(self) -> str:
        return str(self._rng.choice(list(COLOURS)))

    def _at(self, thing: Thing, distance: float, bearing: float, askew: float = _ASKEW) -> Thing:
        yaw = bearing + self._rng.uniform(-askew, askew) * (not thing.is_round)
        return replace(thing, x=distance * np.cos(bearing), y=distance * np.sin(bearing), yaw=yaw)

    def _fits(self, thing: Thing, gap: float = 0.15) -> bool:
        solid = replace(thing, group="clutter")
        return bool(
            clearance(self._things, _outline(thing)).min() > gap
            and all(clearance([solid], other.place) > gap for other in self._things)
            and all(clearance([solid], place) > radius for place, radius in self._free)
        )

    def _candidate(self, group: Group, colour: str, far: tuple[float, float]) -> Thing | None:
        made, rng = self._made(group, colour), self._rng
        for _ in range(_ATTEMPTS):
            thing = self._at(made, rng.uniform(*far), rng.uniform(-_BEARING, _BEARING))
            stand = {"mat": 0.0, "ball": 0.4}.get(group, made.half_depth + 0.55)
            spot = thing.place - stand * thing.ahead
            if self._fits(thing, 0.3) and clearance(self._things, spot) > _FREE_TO_ACT:
                self._things.append(thing)
                self._free.append((spot, _FREE_TO_ACT))
                if group == "ball":  # It needs somewhere to roll.
                    self._free += [(thing.place + run * thing.ahead, 0.5) for run in (0.5, 1.1)]
                return thing
        return None

    def _boxes_and_table(
        self, colours: list[str], of_tables: list[str]
    ) -> tuple[list[Thing], Thing | None]:
        """Tables in a loose row, each box near the front of its own, and one table bare."""
        rng, count = self._rng, len(colours) + 1
        row = self._at(self._made("table"), rng.uniform(1.9, 2.7), rng.uniform(-0.2, 0.2), 0.25)
        left = np.array([-np.sin(row.yaw), np.cos(row.yaw)])
        offsets = (np.arange(count) - (count - 1) / 2) * rng.uniform(0.95, 1.5 - 0.3 * (count - 2))
        tables, boxes = [], []
        for offset, colour in zip(rng.permutation(offsets), of_tables, strict=False):
            x, y = row.place + offset * left + rng.uniform(-0.12, 0.12) * row.ahead
            yaw = row.yaw + 0.15 * offset + rng.uniform(-0.15, 0.15)
            table = replace(self._made("table", colour), x=x, y=y, yaw=yaw)
            if clearance(self._things, _outline(table)).min() < 0.1:
                return [], None
            tables.append(table)
            self._things.append(table)
        for table, colour in zip(tables, colours, strict=False):
            box = self._made("box", colour)
            aside = rng.uniform(-0.1, 0.1) * np.array([-table.ahead[1], table.ahead[0]])
            x, y = table.front + (box.half_depth + rng.uniform(0.01, 0.05)) * table.ahead + aside
            yaw = table.yaw + rng.uniform(-0.08, 0.08)
            boxes.append(replace(box, x=x, y=y, yaw=yaw, bottom=table.top, top=table.top + box.top))
        self._things += boxes
        self._free += [(table.front - 0.6 * table.ahead, _FREE_TO_ACT) for table in tables]
        return boxes, tables[-1]

    def _clutter(self, target: Thing, skill: Skill) -> bool:
        """`avoid` always has something in the straight way."""
        rng, bearing = self._rng, np.arctan2(target.y, target.x)
        others = [g for g in ("ball", "seat", "mat") if g != target.group] + ["clutter"] * 7
        for number in range(rng.integers(2, 6) if skill == "avoid" else rng.integers(4)):
            blocks = skill == "avoid" and number == 0
            for _ in range(_ATTEMPTS):
                group = "clutter" if blocks else others[rng.integers(len(others))]
                made, distance = self._made(group), rng.uniform(1.0, 4.0)  # type: ignore[arg-type]
                aside = rng.uniform(-0.35, 0.35) / distance
                thing = self._at(made, distance, bearing + aside if blocks else rng.uniform(-1, 1))
                before = distance < np.hypot(target.x, target.y)
                if self._fits(thing) and (before or not blocks):
                    self._things.append(thing)
                    break
            else:
                return not blocks
        return True


def _outline(thing: Thing) -> np.ndarray:
    corners = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T * (thing.half_depth, thing.half_width)
    cos, sin = thing.ahead
    return np.asarray(thing.place + corners @ np.array([[cos, sin], [-sin, cos]]))
