"""A task's worlds as a robot meets them: commands in, scene graphs out."""

import mujoco
import torch
from torch import Tensor

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.box_camera import BoxCamera
from onlooker.envs.physics.backends import Backend, make_physics
from onlooker.envs.robots.panda import Command
from onlooker.envs.scene import Scene, build_model
from onlooker.envs.task import Task

_START_SPREAD = (0.4, 0.2, 0.15, 0.2, 0.15, 0.15, 0.4)
# No joint or object moves this fast (m/s or rad/s) unless the solver has failed.
_IMPOSSIBLE_SPEED = 200.0


class Simulation:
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
        self.task, self.num_worlds, self.rig = task, num_worlds, rig or Rig()
        self.model: mujoco.MjModel = build_model(task, self.rig)
        self.physics = make_physics(self.model, num_worlds, device, backend)
        self.device = self.physics.device
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self.scene = Scene(self.physics, self.rig, self.generator)
        self._camera = BoxCamera(self.scene, task.objects, self.rig, self.generator)
        self.nodes = self._camera.nodes
        self.period = 1 / self.rig.arm.rate_hz
        self.step_limit = round(task.time_limit / self.period)
        self.steps = torch.zeros(num_worlds, device=self.device)
        self.spoiled = torch.zeros(num_worlds, dtype=torch.bool, device=self.device)
        """Worlds that went wrong since their last reset."""
        episode = [self.steps, self.spoiled]
        self._state = [*self.physics.state, *self.scene.arm.state, *self._camera.state, *episode]
        self._widths = [part[0].numel() for part in self._state]
        self._rest_qpos = torch.tensor(self.model.qpos0, device=self.device)
        self.reset()

    def reset(self, mask: Tensor | None = None) -> None:
        """Start new episodes in the masked worlds, or in all."""
        others = None if mask is None else (~mask, self.snapshot())
        self.physics.qpos.copy_(self._rest_qpos)
        self.physics.qvel.zero_()
        self.physics.qacc_warmstart.zero_()
        self.steps.zero_()
        self.spoiled.zero_()
        self.task.arrange(self.scene)
        offsets = [self.scene.uniform(-spread, spread) for spread in _START_SPREAD]
        self.scene.arm.start_near_ready(torch.stack(offsets, -1))
        self._camera.look(first_sight=True)
        if others is not None:
            self.restore(*others)

    def step(self, command: Command) -> Tensor:
        """Run one control period, and return which worlds went wrong and must be reset."""
        self.scene.arm.follow(command)
        self._camera.look()
        self.steps += 1
        plausible = (self.physics.qvel.abs() < _IMPOSSIBLE_SPEED).all(-1)
        faulty = self.physics.take_faults() | ~plausible
        self.spoiled |= faulty
        return faulty

    def graph(self) -> SceneGraph[Tensor]:
        return self._camera.graph(self.steps * self.period)

    def snapshot(self) -> Tensor:
        """Each world's whole state as one row, which `restore` can put in any world."""
        dtype = self.physics.qpos.dtype
        return torch.cat([part.reshape(self.num_worlds, -1).to(dtype) for part in self._state], 1)

    def restore(self, mask: Tensor, rows: Tensor) -> None:
        merged = torch.where(mask[:, None], rows, self.snapshot())
        for part, values in zip(self._state, merged.split(self._widths, 1), strict=True):
            part.copy_(values.reshape(part.shape))
        self.physics.refresh(mask)
