"""Simulated G1s that are each told an errand, and left to it."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.core.rig import G1Motors
from onlooker.envs.rooms.camera import STANDING, camera_at
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.referee import Referee
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.policies.motion.errands.bearings import Bearings
from onlooker.policies.motion.errands.pilot import Pilot
from onlooker.policies.motion.errands.troop import Troop
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.planner import Refusal
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.tracking.episodes import stand_at
from onlooker.runtime.tracker import Tracker

REFUSED = "it refused"
_SETTLING_FRAMES, _LINGERING_FRAMES = g1.RATE_HZ // 2, g1.RATE_HZ


class Trial(NamedTuple):
    room: Room
    sentence: str
    shown: Room
    """What its camera sees. Only a control makes that another room."""
    seed: int


class Outing:
    def __init__(
        self,
        generator: Generator,
        tracker: Tracker,
        trials: Sequence[Trial],
        blind: bool = False,
        device: str = "cpu",
        motors: G1Motors | None = None,
    ) -> None:
        self._generator, self.trials, self._blind = generator, trials, blind
        rooms, seed = [trial.room for trial in trials], trials[0].seed
        self.worlds = RoomWorlds(rooms, seed=seed, device=device, motors=motors or tracker.motors)
        stand_at(self.worlds, STANDING)
        self._referee, self._troop = Referee(self.worlds), Troop(tracker, len(trials))
        self.pilots: dict[int, Pilot] = {}
        """Of the robots that did not refuse."""
        self.planning_seconds: list[float] = []

    @property
    def verdicts(self) -> list[str]:
        """Why each has not succeeded, and nothing where it has."""
        return [v if n in self.pilots else REFUSED for n, v in enumerate(self._referee.verdicts)]

    def photograph(self, robot: int) -> np.ndarray:
        (room, _, shown, _), qpos = self.trials[robot], self.worlds.qpos[robot].cpu().numpy()
        things = self.worlds.things_of(robot) if shown is room else shown.things
        return picture(things, shown.looks, camera_at(qpos))

    def frames(self) -> Iterator[int]:
        """Run them all to their ends, and yield the motions' frame after each step."""
        troop, bearings, robots = self._troop, Bearings(), range(len(self.trials))
        pose = STANDING[None, :3], STANDING[None, 3:7], STANDING[None, 7:]
        for robot in robots:
            troop.follow(robot, Motion(g1.RATE_HZ, *pose, posed(*pose).key_pos))
        troop.frame, ends = -_SETTLING_FRAMES, np.zeros(len(robots), int)
        while troop.frame <= ends.max():
            readings = self.worlds.sense()
            bearings.update(readings)
            going = (troop.frame <= ends) & ~self._referee.failed
            for robot in np.flatnonzero(going).tolist() if troop.frame >= 0 else ():
                if self._has_new_motion(robot, bearings):
                    troop.follow(robot, self.pilots[robot].motion)
                    ends[robot] = len(self.pilots[robot].motion) + _LINGERING_FRAMES
            targets = troop.act([np.nan_to_num(values.cpu().numpy()) for values in readings])
            faulty = self.worlds.step(torch.from_numpy(targets).to(self.worlds.device))
            self._referee.watch(faulty.cpu().numpy(), going)
            ends[self._referee.failed] = 0
            yield troop.frame
        self.worlds.physics.check_capacity()

    def _has_new_motion(self, robot: int, bearings: Bearings) -> bool:
        if self._troop.frame:
            return self.pilots[robot].reconsider(self._troop.frame, bearings.of(robot))
        began, trial = time.perf_counter(), self.trials[robot]
        camera = partial(self.photograph, robot)
        try:
            self.pilots[robot] = Pilot(
                self._generator, trial.sentence, camera, bearings.of(robot), trial.seed, self._blind
            )
        except Refusal:
            return False
        self.planning_seconds.append(time.perf_counter() - began)
        return True
