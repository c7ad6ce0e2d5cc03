"""Acts out a room's errand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from onlooker.core.motion import Motion
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.things import Thing, clearance
from onlooker.policies.motion.acting import gestures
from onlooker.policies.motion.acting.route import Route, Stand, next_step
from onlooker.policies.motion.acting.script import Script
from onlooker.policies.motion.synthesis.balance import solved

_MOST_STEPS = 30
_BODY_RADIUS = 0.33
_RUN_UP = 0.4
_BACK_OFF = (0.1, 0.14, 0.12)
_MISJUDGED, _MISJUDGED_YAW, _LOOKS_AGAIN = 0.07, 0.15, 0.35


class Belief(NamedTuple):
    """Where the actor took the target and the table to be, from one beat on."""

    beat: int
    target: Thing
    table: Thing | None


@dataclass(frozen=True)
class Act:
    motion: Motion
    beliefs: list[Belief]


def act(room: Room, rng: Generator | None = None) -> Act | None:
    """None if it finds no way. With `rng` it misjudges places at first, and has to correct."""
    actor, skill = _Actor(room, rng), room.errand.skill
    script = actor.script
    if skill == "box":
        gestures.raise_hands(script, room.target)
    if not actor.walk_to("target"):
        return None
    if skill == "kick":
        gestures.kick(script)
    elif skill == "sit":
        gestures.sit(script, room.target)
    elif skill == "box":
        assert room.table is not None
        gestures.lift(script, room.target, room.table)
        for back in _BACK_OFF:
            script.step(np.array([-back, 0, 0]))
        if not actor.walk_to("table"):
            return None
        gestures.set_down(script, room.target, room.table)
    script.assume(2, script.posture)
    return Act(solved(script.plan(), skill)[0], actor.beliefs)


def stand_for(thing: Thing, place: np.ndarray) -> Stand:
    """Where one who is at `place` should stand to use it."""
    way = thing.place - place
    bearing = float(np.arctan2(way[1], way[0]))
    if thing.group == "mat":
        return Stand(thing.place, bearing, bearing, 0)
    if thing.group == "ball":
        aside = gestures.KICKING_SIDE
        facing = bearing - np.arcsin(aside / max(float(np.linalg.norm(way)), 2 * abs(aside)))
        ahead = np.array([np.cos(facing), np.sin(facing)])
        back = (thing.half_depth + gestures.BEFORE_BALL) * ahead
        return Stand(thing.place - back + aside * ahead[::-1] * (1, -1), facing, facing, 0.15)
    if thing.is_round:
        thing = replace(thing, yaw=bearing)
    gaps = {"seat": gestures.BEFORE_SEAT, "table": gestures.BEFORE_TABLE}
    gap = gaps.get(thing.group, gestures.BEFORE_BOX)
    facing = thing.yaw + np.pi * (thing.group == "seat")
    return Stand(thing.front - gap * thing.ahead, thing.yaw, facing, 0.25)


class _Actor:
    def __init__(self, room: Room, rng: Generator | None) -> None:
        self._room, self._rng, self.script = room, rng, Script()
        self.beliefs = [Belief(0, room.target, room.table)]

    def walk_to(self, which: str) -> bool:
        script, true, rng = self.script, getattr(self._room, which), self._rng
        first = stand_for(true, script.pose[:2])
        along = np.array([np.cos(first.approach), np.sin(first.approach)])
        run_up = _RUN_UP * bool(first.run_up) * along
        route = Route(self._room.things, first.place - run_up)
        for _ in range(_MOST_STEPS):
            far = float(np.linalg.norm(first.place - script.pose[:2]))
            if rng is not None and (far < 0.3 or rng.random() < _LOOKS_AGAIN):
                self._believe(which, _misjudged(true, min(far, 1.5), rng) if far > 0.5 else true)
            stand = stand_for(getattr(self.beliefs[-1], which), script.pose[:2])
            if true.group == "mat" and far < 0.4:
                stand = stand._replace(approach=script.pose[2], facing=script.pose[2])
            change = next_step(script.pose, script.last_step, stand, route)
            if change is None:
                script.halt()
                return True
            script.step(change)
            if far > 0.7 and clearance(self._others(), script.pose[:2]) < _BODY_RADIUS:
                break
        return False

    def _others(self) -> Sequence[Thing]:
        return [thing for thing in self._room.things if thing is not self._room.target]

    def _believe(self, which: str, thing: Thing) -> None:
        # The weight shifts a beat before the foot leaves.
        beat = max(self.script.beats - 1, 0)
        self.beliefs.append(self.beliefs[-1]._replace(beat=beat, **{which: thing}))


def _misjudged(thing: Thing, size: float, rng: Generator) -> Thing:
    x, y = thing.place + size * rng.normal(0, _MISJUDGED, 2)
    return replace(thing, x=x, y=y, yaw=thing.yaw + size * rng.normal(0, _MISJUDGED_YAW))
