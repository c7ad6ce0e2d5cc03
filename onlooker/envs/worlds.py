"""Many worlds with a Panda at a table: their episodes, faults and snapshots."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from onlooker.core.rig import Rig
from onlooker.envs.physics.interface import Physics
from onlooker.envs.robots.panda import Command
from onlooker.envs.scene import Scene
from onlooker.envs.snapshots import put_rows, state_rows


class Worlds(ABC):
    """A subclass adds what its worlds' future depends on to `state`, and then resets."""

    def __init__(self, physics: Physics, rig: Rig, seed: int, time_limit: float) -> None:
        self.physics, self.model, self.rig = physics, physics.model, rig
        self.num_worlds, self.device = physics.num_worlds, physics.device
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self.scene = Scene(physics, rig, self.generator)
        self.period = 1 / rig.arm.rate_hz
        self.step_limit = round(time_limit / self.period)
        self.steps = torch.zeros(self.num_worlds, device=self.device)
        self.spoiled = torch.zeros(self.num_worlds, dtype=torch.bool, device=self.device)
        """Worlds that went wrong since their last reset."""
        self.state = [*physics.state, *self.scene.arm.state, self.steps, self.spoiled]
        self._rest_qpos = torch.tensor(self.model.qpos0, device=self.device)

    @abstractmethod
    def success(self) -> Tensor:
        """The task's true test."""

    @abstractmethod
    def _arrange(self) -> None:
        """Set up a new episode in every world."""

    @abstractmethod
    def _after_step(self) -> None: ...

    def reset(self, mask: Tensor | None = None) -> None:
        """Start new episodes in the masked worlds, or in all."""
        others = None if mask is None else (~mask, self.snapshot())
        self.physics.qpos.copy_(self._rest_qpos)
        self.physics.qvel.zero_()
        self.physics.qacc_warmstart.zero_()
        self.steps.zero_()
        self.spoiled.zero_()
        self._arrange()
        if others is not None:
            self.restore(*others)

    def step(self, command: Command) -> Tensor:
        """Run one control period, and return which worlds went wrong and must be reset."""
        self.scene.arm.follow(command)
        return self.end_period()

    def end_period(self) -> Tensor:
        """The rest of `step`, for a caller that has driven the physics itself."""
        self._after_step()
        self.steps += 1
        faulty = self.physics.take_faults() | self.physics.runaway()
        self.spoiled |= faulty
        return faulty

    def check_capacity(self) -> None:
        self.physics.check_capacity()

    def snapshot(self) -> Tensor:
        return state_rows(self.state)

    def restore(self, mask: Tensor, rows: Tensor) -> None:
        put_rows(self.state, mask, rows)
        self.physics.refresh(mask)
