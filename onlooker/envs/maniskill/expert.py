"""Scripted demonstrators for a few of ManiSkill's tasks. They never give a policy's actions."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.box_camera import HAND
from onlooker.envs.maniskill.replay import timed_episodes
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, wrap, yaw_of

_BATCH = 5
_MAX_BARREN_BATCHES = 3
_SETTLE_SECONDS = 0.35


class _Hand:
    """Carries out each move at once, in all worlds, and keeps what was seen."""

    def __init__(self, simulation: ManiSkillSimulation) -> None:
        self._simulation, self.seen = simulation, [simulation.graph()]
        self.position, self.yaw = self.pose_of(HAND.track_id)
        self._grasp = False

    def pose_of(self, name: str) -> tuple[Tensor, Tensor]:
        graph = self.seen[-1]
        return graph.center[:, graph.index(name)], yaw_of(graph.quat_wxyz[:, graph.index(name)])

    def near(self, offset: tuple[float, float, float], spread: tuple[float, ...]) -> Tensor:
        noise = torch.rand(self.position.shape, generator=self._simulation.generator)
        return torch.tensor(offset) + (2 * noise - 1) * torch.tensor(spread)

    def move(self, position: Tensor, seconds: float, yaw: Tensor | None = None) -> None:
        yaw = self.yaw if yaw is None else yaw
        pace = 0.8 + 0.4 * float(torch.rand(1, generator=self._simulation.generator))
        for time in np.arange(0, pace * seconds + _SETTLE_SECONDS, self._simulation.period):
            part = min(float(time) / (pace * seconds), 1.0)
            quat = downward_quat(self.yaw.lerp(yaw, part))
            grasp = torch.full(yaw.shape, self._grasp)
            self._simulation.step(Command(self.position.lerp(position, part), quat, grasp))
            self.seen.append(self._simulation.graph())
        self.position, self.yaw = position, yaw

    def grip(self, grasp: bool) -> None:
        self._grasp = grasp
        self.move(self.position, 0.05)

    def take(self, name: str) -> None:
        cube, yaw = self.pose_of(name)
        yaw = self.yaw + wrap(yaw - self.yaw, math.pi / 2)
        self.move(cube + self.near((0, 0, 0.07), (0.005, 0.005, 0.01)), 0.8, yaw)
        self.move(cube + self.near((0, 0, 0), (0.003, 0.003, 0.003)), 0.3)
        self.grip(True)

    def withdraw(self) -> None:
        self.grip(False)
        self.move(self.position + self.near((0, 0, 0.07), (0, 0, 0.01)), 0.3)


def _push_cube(hand: _Hand) -> None:
    """Into the near half of the target, since its centre can be out of the arm's reach."""
    cube, target = hand.pose_of("cube")[0], hand.pose_of("goal_region")[0]
    hand.move(cube + hand.near((-0.045, 0, 0.06), (0.005, 0.005, 0.01)), 0.7)
    hand.grip(True)
    hand.move(cube + hand.near((-0.045, 0, 0), (0.005, 0.002, 0.002)), 0.3)
    hand.move(target + hand.near((-0.085, 0, 0.019), (0.015, 0.01, 0.002)), 0.9)
    hand.withdraw()


def _pick_cube(hand: _Hand) -> None:
    hand.take("cube")
    hand.move(hand.pose_of("goal_site")[0] + hand.near((0, 0, 0), (0.005, 0.005, 0.005)), 1.2)
    hand.move(hand.position, 0.3)


def _stack_cube(hand: _Hand) -> None:
    hand.take("cubeA")
    hand.move(hand.position + hand.near((0, 0, 0.065), (0, 0, 0.005)), 0.3)
    place = hand.pose_of("cubeB")[0] + hand.near((0, 0, 0.041), (0.006, 0.006, 0))
    place = place + hand.pose_of(HAND.track_id)[0] - hand.pose_of("cubeA")[0]
    hand.move(place + hand.near((0, 0, 0.02), (0, 0, 0.005)), 0.8)
    hand.move(place, 0.15)
    hand.withdraw()


SCRIPTS: dict[str, Callable[[_Hand], None]] = {
    "PushCube-v1": _push_cube,
    "PickCube-v1": _pick_cube,
    "StackCube-v1": _stack_cube,
}


def _check_scripted(env_id: str) -> None:
    if env_id not in SCRIPTS:
        raise OnlookerError(
            f"There is no scripted demonstrator for {env_id}, only for {', '.join(SCRIPTS)}. Get "
            f"trajectory files with `python -m mani_skill.utils.download_demo {env_id}`, or record "
            "them with ManiSkill's RecordEpisode. Then give `teach` one with --demos FILE.h5."
        )


def demonstrate(env_id: str, seed: int) -> Iterator[SceneGraph[np.ndarray]]:
    """Scripted episodes that ManiSkill calls a success at their end, without end."""
    simulation, barren = ManiSkillSimulation(env_id, _BATCH, seed=seed), 0
    _check_scripted(env_id)
    while barren < _MAX_BARREN_BATCHES:
        hand = _Hand(simulation)
        SCRIPTS[env_id](hand)
        episodes, good = timed_episodes(hand.seen, simulation.period), simulation.success()
        barren = 0 if good.any() else barren + 1
        yield from (episodes[world] for world in good.nonzero()[:, 0].tolist())
        simulation.reset()
    raise OnlookerError(f"The scripted demonstrator keeps failing at {env_id}. Give --demos.")
