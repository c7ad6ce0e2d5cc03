"""The Panda under the commands that the real one takes: pose targets, and open or grasp."""

from importlib.resources import files
from typing import NamedTuple

import mujoco
import numpy as np
import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.envs.physics.interface import Physics
from onlooker.envs.rotations import limit_length, turn_towards

READY_JOINTS = (0.0, -0.15, 0.0, -2.3, 0.0, 2.15, 0.785)


class Command(NamedTuple):
    position: Tensor  # (worlds, 3)
    quat_wxyz: Tensor  # (worlds, 4)
    grasp: Tensor  # (worlds,) bool


def panda_spec(rig: Rig) -> mujoco.MjSpec:
    """The arm, to be attached with the prefix `panda_`.

    Its impedance law is written as actuators, so that it acts at every physics step.
    """
    spec = mujoco.MjSpec.from_string((files(__package__) / "panda.xml").read_text("utf-8"))
    linear = (rig.arm.linear_stiffness, rig.arm.linear_damping)
    angular = (rig.arm.angular_stiffness, rig.arm.angular_damping)
    for axis, (stiffness, damping) in zip(np.eye(6), [linear] * 3 + [angular] * 3, strict=True):
        spec.add_actuator(
            trntype=mujoco.mjtTrn.mjTRN_SITE,
            target="hand_tcp",
            refsite="target",
            gear=axis,
        ).set_to_position(kp=stiffness, kv=damping)
    for name in ("finger_joint1", "finger_joint2"):
        # Damping sets the travel speed. Feedback inside a clamped actuator would chatter.
        spec.joint(name).damping[0] = rig.gripper.force / (rig.gripper.speed / 2)
        spec.add_actuator(name=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, target=name)
    return spec


class Panda:
    def __init__(self, physics: Physics, rig: Rig) -> None:
        self._physics, self._rig = physics, rig
        model, device = physics.model, physics.device
        self._tcp = model.body("panda_hand_tcp").id
        self._target = int(model.body("panda_target").mocapid[0])
        first_joint = model.joint(panda.JOINT_NAMES[0]).qposadr[0]
        first_finger = model.joint(panda.FINGER_JOINT_NAMES[0]).qposadr[0]
        first_drive = model.actuator(panda.FINGER_JOINT_NAMES[0]).id
        self.joints = physics.qpos[:, first_joint : first_joint + 7]
        self._fingers = physics.qpos[:, first_finger : first_finger + 2]
        self._finger_force = physics.ctrl[:, first_drive : first_drive + 2]
        self._target_position = physics.mocap_pos[:, self._target]
        self._target_quat = physics.mocap_quat[:, self._target]

        self._workspace = torch.tensor([rig.arm.workspace_low, rig.arm.workspace_high]).to(device)
        self._ready = torch.tensor(READY_JOINTS, device=device)
        self.substeps = round(1 / rig.arm.rate_hz / model.opt.timestep)
        self._substep_ends = torch.arange(1, self.substeps + 1, device=device)
        # The target needs one substep to glide in.
        late = float(min(round(rig.arm.latency / model.opt.timestep), self.substeps - 1))
        self.late_substeps = torch.full((physics.num_worlds,), late, device=device)
        """Each world's latency."""
        self._delay_steps = round(rig.gripper.delay * rig.arm.rate_hz)
        self._busy_steps = round(rig.gripper.command_seconds * rig.arm.rate_hz)

        self._grasping = torch.zeros(physics.num_worlds, dtype=torch.bool, device=device)
        self._command_age = torch.zeros(physics.num_worlds, device=device)
        self.state = [self._grasping, self._command_age]

    @property
    def position(self) -> Tensor:
        return self._physics.xpos[:, self._tcp].float()

    @property
    def quat_wxyz(self) -> Tensor:
        return self._physics.xquat[:, self._tcp].float()

    @property
    def opening(self) -> Tensor:
        return self._fingers.sum(-1).float()

    def start_near_ready(self, joint_offsets: Tensor) -> None:
        """Put every world's arm at rest, hand open, holding the pose that it is in."""
        self.joints.copy_(self._ready + joint_offsets)
        self._fingers.fill_(panda.MAX_OPENING / 2)
        self._finger_force.fill_(self._rig.gripper.force)
        self._grasping.fill_(False)
        self._command_age.fill_(self._busy_steps)
        self._physics.refresh()
        self._target_position.copy_(self.position)
        self._target_quat.copy_(self.quat_wxyz)

    def follow(self, command: Command) -> None:
        """Run one control period.

        After the latency the target glides to the command over the rest of the period. A jump
        would accelerate the hand harder than the real arm allows.
        """
        goal = torch.cat(self._limited(command), 1).to(self._target_position.dtype)
        start = torch.cat([self._target_position, self._target_quat], 1)
        late = self.late_substeps[:, None]
        share = ((self._substep_ends[:, None, None] - late) / (self.substeps - late)).clamp(min=0)
        path = start + share * (goal - start)
        self._drive_gripper(command.grasp)
        self._physics.glide(self._target, path)

    def _limited(self, command: Command) -> tuple[Tensor, Tensor]:
        arm, hand, last = self._rig.arm, self.position, self._target_position.float()
        wanted = command.position.clamp(self._workspace[0], self._workspace[1])
        wanted = hand + limit_length(wanted - hand, arm.max_lead)
        position = last + limit_length(wanted - last, arm.target_linear_speed / arm.rate_hz)
        max_turn = arm.target_angular_speed / arm.rate_hz
        return position, turn_towards(self._target_quat.float(), command.quat_wxyz, max_turn)

    def _drive_gripper(self, grasp: Tensor) -> None:
        accepted = (grasp != self._grasping) & (self._command_age >= self._busy_steps)
        self._grasping ^= accepted
        self._command_age.masked_fill_(accepted, 0)
        # Until the delay has passed, the fingers still obey the command before.
        closing = self._grasping == (self._command_age >= self._delay_steps)
        self._finger_force.copy_(((1 - 2 * closing.float()) * self._rig.gripper.force)[:, None])
        self._command_age += 1
