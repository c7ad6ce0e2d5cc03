"""A batch of ManiSkill's worlds: one environment on a GPU, or many of one world on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from onlooker.envs.maniskill.instance import Instance

# A task that overrides one of these takes part in its own physics or state.
_HOOKS = (
    *("step", "_step_action", "get_state_dict", "set_state_dict"),
    *(f"_{when}_{what}_step" for when in ("before", "after") for what in ("control", "simulation")),
)


class Physics:
    """Goes through ManiSkill's own `step`, `get_state` and `set_state`."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self.instances = instances
        self._each: int = instances[0].env.num_envs
        self._device: torch.device = instances[0].env.device

    def watch(self, bodies: Sequence[Sequence[Any]]) -> None:
        """Name each world's bodies for `poses`."""
        self._shape = (len(bodies), len(bodies[0]), 7)
        self._bodies = [body for world in bodies for body in world]
        if self._device.type == "cuda":
            # A static body has no row on the GPU, and keeps the pose that it was built with.
            rows = [getattr(body, "gpu_pose_index", -1) for body in self._bodies]
            self._rows, self._built = torch.tensor(rows, device=self._device), self._cpu_poses()

    def poses(self) -> Tensor:
        """Position and quaternion, (worlds, bodies, 7)."""
        if self._device.type != "cuda":
            return self._cpu_poses().view(self._shape)
        moving = self.instances[0].env.scene.px.cuda_rigid_body_data.torch()[self._rows, :7]
        return torch.where(self._rows[:, None] < 0, self._built, moving).view(self._shape)

    def reset(self, seeds: Sequence[int]) -> None:
        for number, instance in enumerate(self.instances):
            instance.reset(seeds[number * self._each : (number + 1) * self._each])

    def step(self, action: Tensor) -> Tensor:
        """Returns ManiSkill's verdict on each world."""
        parts = zip(self.instances, action.split(self._each), strict=True)
        infos = [instance.env.step(part)[-1] for instance, part in parts]
        untested = torch.zeros(self._each, dtype=torch.bool, device=self._device)
        return torch.cat([info.get("success", untested) for info in infos])

    def states(self) -> Tensor:
        return torch.cat([instance.env.get_state() for instance in self.instances])

    def load(self, mask: Tensor, states: Tensor) -> None:
        parts = zip(self.instances, mask.split(self._each), states.split(self._each), strict=True)
        for instance, chosen, rows in parts:
            if chosen.any():
                instance.env.set_state(rows[chosen], chosen.nonzero()[:, 0])

    def _cpu_poses(self) -> Tensor:
        poses = [body.entity_pose for body in self._bodies]
        parts = [np.array([pose.p for pose in poses]), np.array([pose.q for pose in poses])]
        return torch.from_numpy(np.hstack(parts)).to(self._device)


class BarePhysics(Physics):
    """The same motion on a CPU, straight from PhysX and without the success test. For practice."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        super().__init__(instances)
        env = instances[0].env
        self._substeps = env.sim_freq // env.control_freq
        self._arm = env.agent.controller.controllers["arm"].config
        self._gripper = env.agent.controller.controllers["gripper"].config
        self._systems = [instance.env.scene.px for instance in instances]
        self._robots = [instance.robots[0] for instance in instances]
        self._joints = [robot.active_joints for robot in self._robots]

    @staticmethod
    def suits(instance: Instance) -> bool:
        from mani_skill.envs.sapien_env import BaseEnv

        task = type(instance.env)
        plain = all(getattr(task, hook) is getattr(BaseEnv, hook) for hook in _HOOKS)
        return plain and not instance.env.gpu_sim_enabled

    def step(self, action: Tensor) -> Tensor:
        share = (action.numpy().clip(-1, 1) + 1) / 2
        arm, gripper, joints = self._arm, self._gripper, len(self._arm.joint_names)
        targets = np.array([robot.qpos for robot in self._robots])
        targets[:, :joints] += arm.lower + share[:, :joints] * (arm.upper - arm.lower)
        targets[:, joints:] = gripper.lower + share[:, joints:] * (gripper.upper - gripper.lower)
        for system, drives, row in zip(self._systems, self._joints, targets.tolist(), strict=True):
            for drive, target in zip(drives, row, strict=True):
                drive.set_drive_target(target)
            for _ in range(self._substeps):
                system.step()
        return torch.zeros(len(action), dtype=torch.bool)

    def states(self) -> Tensor:
        packed = bytearray().join(system.pack() for system in self._systems)
        return torch.frombuffer(packed, dtype=torch.float32).view(len(self._systems), -1)

    def load(self, mask: Tensor, states: Tensor) -> None:
        for world in mask.nonzero()[:, 0].tolist():
            self._systems[world].unpack(states[world].numpy().tobytes())
