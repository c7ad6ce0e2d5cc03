"""The scenes' true success tests, from the physics alone."""

import numpy as np
import torch

from onlooker.core import g1
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.things import Thing, clearance
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.envs.rotations import axes_of

_TOUCH, _COLLISION = 1.0, 200.0
"""Newtons. The tables of a `box` errand may be brushed, and nothing else may be touched."""
_FALLEN_BELOW, _FALLEN_TILT, _UPRIGHT_TILT = 0.3, np.radians(70), np.radians(35)
_STANDS_ABOVE, _AT_REST = 0.65, 0.25
_ON_GOAL = 0.25
_KICK_SPEED, _KICK_DISTANCE, _KICK_ANGLE = 1.5, 1.0, np.radians(45)
_BORNE_SHARE, _WEIGHT = 0.4, 33.3 * 9.81
_LIFTED, _LEVEL = 0.02, np.radians(10)
_HELD_STEPS = g1.RATE_HZ // 2


class Referee:
    """Call `watch` after every step. An errand is done once its end has held for half a second."""

    def __init__(self, worlds: RoomWorlds) -> None:
        self._worlds, self._things = worlds, max(len(room.things) for room in worlds.rooms)
        self._watches = [_Watch(worlds.rooms[number]) for number in worlds.room.tolist()]

    def restart(self, mask: np.ndarray) -> None:
        for world in np.flatnonzero(mask):
            self._watches[world] = _Watch(self._worlds.rooms[int(self._worlds.room[world])])

    def watch(self, faulty: np.ndarray, mask: np.ndarray | None = None) -> None:
        """The worlds outside `mask` keep their verdicts."""
        worlds = self._worlds
        parts = [worlds.qpos[:, :7], worlds.qvel[:, :3], worlds.forces(self._things)]
        if worlds.loose_qpos.shape[1]:
            slot = worlds.loose_slot(
                torch.tensor([w.target for w in self._watches]).to(worlds.room)
            )
            parts += [worlds.loose_qpos[slot], worlds.loose_qvel[slot][:, :3]]
        else:
            parts += parts[:2]
        axes = [torch.stack(axes_of(parts[n][:, 3:]), -1) for n in (0, 3)]
        columns = [part.cpu().numpy() for part in (*parts, *axes)]
        for world, watch in enumerate(self._watches):
            if not watch.fault and (mask is None or mask[world]):
                watch.step(*(column[world] for column in columns))
                watch.fault = "the simulation failed" if faulty[world] else watch.fault

    @property
    def failed(self) -> np.ndarray:
        """Past mending."""
        return np.array([bool(watch.fault) for watch in self._watches])

    @property
    def verdicts(self) -> list[str]:
        """Why each has not succeeded, and nothing where it has."""
        return [watch.verdict for watch in self._watches]


class _Watch:
    def __init__(self, room: Room) -> None:
        self._room, self.target = room, room.things.index(room.target)
        own = [thing.group == "table" and room.errand.skill == "box" for thing in room.things]
        self._allowed = np.where(own, _COLLISION, _TOUCH)
        self._allowed[self.target] = np.inf
        self.fault, self._lacking, self._held = "", "it did not move", 0
        self._moved_well = False
        """The ball was struck hard and ahead, or the box was lifted."""

    @property
    def verdict(self) -> str:
        settled = self._held >= _HELD_STEPS
        return self.fault or ("" if settled else self._lacking or "it did not come to rest")

    def step(
        self,
        root: np.ndarray,
        velocity: np.ndarray,
        forces: np.ndarray,
        pose: np.ndarray,
        speed: np.ndarray,
        axes: np.ndarray,
        its_axes: np.ndarray,
    ) -> None:
        room, target, force = self._room, self._room.target, forces[self.target]
        if not (root[2] > _FALLEN_BELOW and axes[2, 2] > np.cos(_FALLEN_TILT)):
            self.fault = "it fell"
        elif (forces[: len(self._allowed)] > self._allowed).any():
            self.fault = "it ran into something"
        skill, lacking = room.errand.skill, ""
        if skill == "avoid" and np.linalg.norm(root[:2] - target.place) > _ON_GOAL:
            lacking = "it stopped off the goal"
        elif skill == "sit" and not (force > _BORNE_SHARE * _WEIGHT and _over(target, root)):
            lacking = "the seat does not bear it"
        elif skill == "kick":
            ahead = speed[:2] @ axes[:2, 0] > np.cos(_KICK_ANGLE) * np.linalg.norm(speed[:2])
            self._moved_well |= bool(np.linalg.norm(speed) > _KICK_SPEED and ahead)
            rolled = np.linalg.norm(pose[:2] - target.place) > _KICK_DISTANCE
            lacking = "" if self._moved_well and rolled else "the ball was not struck well"
        elif skill == "box":
            lacking = self._box_lacks(pose, its_axes, speed, force)
        upright = axes[2, 2] > np.cos(_UPRIGHT_TILT) and (skill == "sit" or root[2] > _STANDS_ABOVE)
        self._lacking = lacking or ("" if upright else "it is not upright")
        resting = not self._lacking and np.linalg.norm(velocity) < _AT_REST
        self._held = self._held + 1 if resting else 0

    def _box_lacks(
        self, pose: np.ndarray, axes: np.ndarray, speed: np.ndarray, force: float
    ) -> str:
        box, table = self._room.target, self._room.table
        assert table is not None
        bottom = pose[2] - (box.top - box.bottom) / 2
        self._moved_well |= bool(bottom > box.bottom + _LIFTED)
        if bottom < _FALLEN_BELOW:
            self.fault = "the box fell"
        if not self._moved_well:
            return "the box was not lifted"
        set_down = _over(table, pose) and abs(bottom - table.top) < 0.01
        let_go = force < _TOUCH and np.linalg.norm(speed) < 0.05
        return (
            ""
            if set_down and let_go and axes[2, 2] > np.cos(_LEVEL)
            else "the box was not set down"
        )


def _over(thing: Thing, position: np.ndarray) -> bool:
    return bool(clearance([thing], position[:2]) < 0)
