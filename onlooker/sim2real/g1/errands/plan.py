"""A planned motion, and how it is drawn."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.envs.rooms.things import Thing
from onlooker.runtime.blending import heading_of, starting_at
from onlooker.sim2real.seeing.sketch import Outline

_ROUTE_COLOUR, _STEP_COLOUR, _USED_COLOUR, _OTHER_COLOUR = "cyan", "white", "yellow", "silver"
_ROUTE_FRAMES, _SHORTEST_STEP, _PLANTED_SPEED, _PLANTED_BELOW = 10, 0.04, 0.1, 0.015
_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])
_CIRCLE = np.exp(2j * np.pi * np.arange(13) / 12)
_SOLE = 0.035 + 0.09 * _CORNERS.real + 0.035j * _CORNERS.imag


class Plan(NamedTuple):
    """From the floor under the pelvis at the picture, with x ahead."""

    motion: Motion
    skill: str
    seen: Sequence[Thing]
    used: Sequence[Thing]
    """The target, and then the table that a box is to go on."""
    warnings: Sequence[str] = ()

    @property
    def summary(self) -> str:
        places = [
            f"the {_name(thing)} {thing.x:.1f} m ahead and {abs(thing.y):.1f} m to the "
            f"{'left' if thing.y > 0 else 'right'}"
            for thing in self.used
        ]
        deed = {"avoid": "walk to", "sit": "sit on", "box": "carry"}.get(self.skill, self.skill)
        what = f"{deed} {', to '.join(places)}".strip()
        length = f"{len(self.footsteps())} steps in {self.motion.seconds:.0f} s"
        return ". ".join([f"{what}: {length}", *(text.rstrip(".") for text in self.warnings)])

    def placed_at(self, pose: np.ndarray) -> Motion:
        """In the frame in which the pelvis had this pose."""
        motion, heading = self.motion, float(heading_of(pose[3:7]))
        start = complex(*pose[:2]) + np.exp(1j * heading) * complex(*motion.root_pos[0, :2])
        facing = heading + float(heading_of(motion.root_quat_wxyz[0]))
        return starting_at(motion, np.array([start.real, start.imag, 0]), facing)

    def route(self) -> tuple[np.ndarray, np.ndarray]:
        """Points on the floor under the pelvis, and its `quat_wxyz` there."""
        frames = [*range(0, len(self.motion) - 1, _ROUTE_FRAMES), -1]
        return self.motion.root_pos[frames] * (1, 1, 0), self.motion.root_quat_wxyz[frames]

    def footsteps(self) -> list[tuple[complex, float]]:
        """Where each ankle comes down, and the way that the robot then faces."""
        motion, steps = self.motion, []
        for ankle in motion.key_pos[:, 3:].swapaxes(0, 1):
            places = ankle[:, 0] + 1j * ankle[:, 1]
            still = np.abs(np.gradient(places)) * motion.fps < _PLANTED_SPEED
            last = places[0]
            for frame in np.flatnonzero(still & (ankle[:, 2] < g1.ANKLE_HEIGHT + _PLANTED_BELOW)):
                if abs(places[frame] - last) > _SHORTEST_STEP:
                    last = places[frame]
                    steps.append((last, float(heading_of(motion.root_quat_wxyz[frame]))))
        return steps

    def outlines(self) -> tuple[Outline, ...]:
        found = [Outline("route", _ROUTE_COLOUR, np.array(list(pairwise(self.route()[0]))))]
        if soles := [_ring(at + np.exp(1j * yaw) * _SOLE, 0) for at, yaw in self.footsteps()]:
            found.insert(0, Outline("steps", _STEP_COLOUR, np.concatenate(soles)))
        for number, thing in enumerate(self.seen, 1):
            colour = _USED_COLOUR if thing in self.used else _OTHER_COLOUR
            found.append(Outline(f"{number} {_name(thing)}", colour, _edges(thing)))
        return tuple(found)


def _name(thing: Thing) -> str:
    return f"{thing.colour} {thing.group}"


def _edges(thing: Thing) -> np.ndarray:
    unit = _CIRCLE if thing.is_round else _CORNERS
    own = thing.half_depth * unit.real + 1j * thing.half_width * unit.imag
    around = complex(*thing.place) + np.exp(1j * thing.yaw) * own
    low, high = _ring(around, thing.bottom), _ring(around, thing.top)
    return np.concatenate([low, high, np.stack([low[:, 0], high[:, 0]], 1)[:: len(low) // 4]])


def _ring(places: np.ndarray, height: float) -> np.ndarray:
    points = np.c_[places.real, places.imag, np.full(len(places), height)]
    return np.stack([points[:-1], points[1:]], 1)
