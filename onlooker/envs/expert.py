"""Scripted demonstrators. They make demonstrations and tests, and never a policy's actions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph, as_episodes
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, yaw_of
from onlooker.envs.scene import Scene
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task

_TURN_SPEED = 0.7
_GRIPPER_SECONDS = 1.3
_ABOVE = (0.18, 0.22)
_BATCH = 32
_MAX_BARREN_BATCHES = 3


class Script:
    """Timed moves of a downward hand, with its own pace and pauses in each world."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._speed = scene.uniform(0.13, 0.22)
        self._times = [scene.uniform(0, 0)]
        self._poses = [torch.cat([scene.arm.position, yaw_of(scene.arm.quat_wxyz)[:, None]], -1)]
        self._grasps = [False]
        self.pause()

    @property
    def seconds(self) -> Tensor:
        return self._times[-1]

    @property
    def position(self) -> Tensor:
        return self._poses[-1][:, :3]

    def move(self, position: Tensor, yaw: Tensor | None = None) -> None:
        last_yaw = self._poses[-1][:, 3]
        yaw = last_yaw if yaw is None else yaw
        travel = (position - self.position).norm(dim=-1) / self._speed
        seconds = torch.maximum(travel, (yaw - last_yaw).abs() / _TURN_SPEED) + 0.2
        self._add(seconds, torch.cat([position, yaw[:, None]], -1), self._grasps[-1])

    def pause(self) -> None:
        self._add(self._scene.uniform(0.2, 0.5), self._poses[-1], self._grasps[-1])

    def grip(self, grasp: bool) -> None:
        self.pause()
        self._add(self._scene.uniform(0, 0.2) + _GRIPPER_SECONDS, self._poses[-1], grasp)

    def take(self, position: Tensor, yaw: Tensor) -> None:
        """Come down on a grip from above, and grasp."""
        uniform, point = self._scene.uniform, self._scene.point
        above = position + point(uniform(-0.01, 0.01), uniform(-0.01, 0.01), 0)
        above[:, 2] = uniform(*_ABOVE).maximum(position[:, 2] + 0.07)
        self.move(above, yaw + uniform(-0.06, 0.06))
        self.move(position + point(0, 0, uniform(-0.002, 0.004)))
        self.grip(True)

    def put(self, position: Tensor, yaw: Tensor | None, height: Tensor) -> None:
        """Rise to `height`, cross, come down to `position` and let go."""
        self.move(_at_height(self.position, height))
        self.move(_at_height(position, height), yaw)
        self.move(position)
        self.let_go()

    def let_go(self, height: float | None = None) -> None:
        self.grip(False)
        self.move(_at_height(self.position, height or self._scene.uniform(*_ABOVE)))

    def command(self, time: float) -> Command:
        times, poses = torch.stack(self._times, 1), torch.stack(self._poses, 1)
        move = (times <= time).sum(1).clamp(max=times.shape[1] - 1)
        world = torch.arange(len(times))
        begin, end = times[world, move - 1], times[world, move]
        part = ((time - begin) / (end - begin)).clamp(0, 1)[:, None]
        pose = poses[world, move - 1].lerp(poses[world, move], part * part * (3 - 2 * part))
        grasp = torch.tensor(self._grasps, device=move.device)[move]
        return Command(pose[:, :3], downward_quat(pose[:, 3]), grasp)

    def _add(self, seconds: Tensor, pose: Tensor, grasp: bool) -> None:
        self._times.append(self.seconds + seconds)
        self._poses.append(pose)
        self._grasps.append(grasp)


def _at_height(position: Tensor, height: Tensor | float) -> Tensor:
    lifted = position.clone()
    lifted[:, 2] = height
    return lifted


@dataclass(frozen=True)
class Demonstration:
    graph: SceneGraph[NDArray[np.generic]]
    geom_xpos: NDArray[np.float32]
    """With `geom_xmat`, what is needed to draw each frame. Neither is ever stored."""
    geom_xmat: NDArray[np.float32]


def demonstrate(task: Task, seed: int, rig: Rig | None = None) -> Iterator[Demonstration]:
    """Successful scripted episodes, without end."""
    simulation = Simulation(task, _BATCH, seed=seed, rig=rig)
    barren = 0
    while barren < _MAX_BARREN_BATCHES:
        batch = _successful_episodes(simulation)
        barren = 0 if batch else barren + 1
        yield from batch
        simulation.reset()
    raise OnlookerError(f"The scripted expert keeps failing at {task.name}. Check its moves.")


def _successful_episodes(simulation: Simulation) -> list[Demonstration]:
    physics, script = simulation.physics, Script(simulation.scene)
    simulation.task.demonstrate(simulation.scene, script)
    lengths = (script.seconds / simulation.period).ceil().int().tolist()
    graphs, positions, rotations, successes = [], [], [], []
    faulty = torch.zeros(simulation.num_worlds, dtype=torch.bool)
    for step in range(max(lengths)):
        graphs.append(simulation.graph())
        positions.append(physics.geom_xpos.float())
        rotations.append(physics.geom_xmat.float())
        successes.append(simulation.task.success(simulation.scene))
        faulty |= simulation.step(script.command(step * simulation.period))
    episodes = as_episodes(graphs)
    xpos, xmat = torch.stack(positions, 1).numpy(), torch.stack(rotations, 1).numpy()
    return [
        Demonstration(episodes[world, :length], xpos[world, :length], xmat[world, :length])
        for world, length in enumerate(lengths)
        if successes[length - 1][world] and not faulty[world]
    ]
