"""A task's worlds as a robot meets them: commands in, scene graphs out."""

from typing import Protocol

import torch
from torch import Tensor

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.box_camera import BoxCamera
from onlooker.envs.physics.backends import Backend, make_physics
from onlooker.envs.robots.panda import Command
from onlooker.envs.scene import build_model
from onlooker.envs.task import Task
from onlooker.envs.worlds import Worlds

_START_SPREAD = (0.4, 0.2, 0.15, 0.2, 0.15, 0.15, 0.4)


class ArmWorlds(Protocol):
    """What a staged policy's practice needs of a `Simulation`, or of another simulator's worlds."""

    num_worlds: int
    device: torch.device
    generator: torch.Generator

    def graph(self) -> SceneGraph[Tensor]: ...

    def step(self, command: Command) -> Tensor: ...

    def reset(self, mask: Tensor | None = None) -> None: ...

    def snapshot(self) -> Tensor: ...

    def restore(self, mask: Tensor, rows: Tensor) -> None: ...

    def check_capacity(self) -> None: ...


class Simulation(Worlds):
    def __init__(
        self,
        task: Task,
        num_worlds: int,
        *,
        seed: int = 0,
        device: str = "cpu",
        backend: Backend | None = None,
        rig: Rig | None = None,
    ) -> None:
        self.task, rig = task, rig or Rig()
        physics = make_physics(build_model(task, rig), num_worlds, device, backend)
        super().__init__(physics, rig, seed, task.time_limit)
        self._camera = BoxCamera(self.scene, task.objects, rig, self.generator)
        self.nodes = self._camera.nodes
        self.state += self._camera.state
        self.reset()

    def graph(self) -> SceneGraph[Tensor]:
        return self._camera.graph(self.steps * self.period)

    def success(self) -> Tensor:
        return self.task.success(self.scene)

    def _arrange(self) -> None:
        self.task.arrange(self.scene)
        offsets = [self.scene.uniform(-spread, spread) for spread in _START_SPREAD]
        self.scene.arm.start_near_ready(torch.stack(offsets, -1))
        self._camera.look(first_sight=True)

    def _after_step(self) -> None:
        self._camera.look()
