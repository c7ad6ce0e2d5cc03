"""The network that drives the hand to a believed grip. Teacher and student share it.

It sees vectors in the mug's frame, and its steps are turned from that frame back into the base's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import (
    axes_of,
    limit_length,
    quat_from_rotvec,
    quat_inverse,
    quat_multiply,
    turn,
)
from onlooker.policies.gripper import command_steps, latch
from onlooker.policies.networks import ActorCritic
from onlooker.policies.packed import Packed, Shapes

ACTIONS = 7  # A step, a turn as a rotation vector, and the gripper.
TURN_SCALE = 0.2


@dataclass(frozen=True)
class Frames:
    """Which sides are in the mug's frame. The others stay in the base's, as baselines."""

    observation: bool = True
    action: bool = True


class Hand(NamedTuple):
    position: Tensor
    quat_wxyz: Tensor
    opening: Tensor


@dataclass
class Belief(Packed):
    """The estimated mug frame, and the grip on the handle, in the base frame."""

    origin: Tensor
    yaw: Tensor
    inverted: Tensor
    height: Tensor
    grip: Tensor
    heading: Tensor
    """The handle's direction, which may correct the frame's `yaw`."""
    lean: Tensor

    @staticmethod
    def shapes() -> Shapes:
        return {"origin": (3,), "grip": (3,)}


@dataclass
class Memory(Packed):
    """Zeros start an episode."""

    started: Tensor
    belief: Tensor
    grasping: Tensor
    gripper_wait: Tensor
    lifted_steps: Tensor
    opening: Tensor
    hand_position: Tensor
    hand_quat: Tensor
    hand_motion: Tensor
    last_action: Tensor

    @staticmethod
    def shapes() -> Shapes:
        hand = {"hand_position": (3,), "hand_quat": (4,), "hand_motion": (6,)}
        return {"belief": (Belief.width(),), **hand, "last_action": (6,)}


class Control(nn.Module):
    def __init__(self, rig: Rig, frames: Frames) -> None:
        super().__init__()
        self.rig, self.frames = rig, frames
        self._gripper_steps = command_steps(rig)
        terms = self._feature_terms(Memory.unpack(torch.zeros(1, Memory.width())))
        self.feature_layout = [(name, term.shape[1]) for name, term in terms.items()]
        self.model = ActorCritic(1, sum(size for _, size in self.feature_layout), ACTIONS)

    def observe(self, belief: Belief, hand: Hand, before: Memory) -> Memory:
        """While the hand grasps, the mug is believed to be where it was taken from."""
        turned = quat_multiply(hand.quat_wxyz, quat_inverse(before.hand_quat))
        turned = 2 * turned[:, 1:] * turned[:, :1].sign()
        motion = torch.cat([hand.position - before.hand_position, turned], 1)
        return replace(
            before,
            started=torch.ones_like(before.started),
            belief=torch.where(before.grasping[:, None] > 0.5, before.belief, belief.pack()),
            opening=hand.opening,
            hand_position=hand.position,
            hand_quat=hand.quat_wxyz,
            hand_motion=motion * before.started[:, None],
        )

    def features(self, memory: Memory) -> Tensor:
        return torch.cat(list(self._feature_terms(memory).values()), 1)

    def act(self, memory: Memory, action: Tensor) -> tuple[Command, Memory]:
        step = action[:, :6].clamp(-1, 1)
        yaw = Belief.unpack(memory.belief).yaw * float(self.frames.action)
        move, spin = (limit_length(turn(part, yaw), 1.0) for part in step.split(3, 1))
        grasping, wait = latch(
            action[:, 6], memory.grasping, memory.gripper_wait, self._gripper_steps
        )
        command = Command(
            memory.hand_position + move * self.rig.arm.max_lead,
            quat_multiply(quat_from_rotvec(spin * TURN_SCALE), memory.hand_quat),
            grasping,
        )
        return command, replace(
            memory, grasping=grasping.float(), gripper_wait=wait, last_action=step
        )

    def _feature_terms(self, memory: Memory) -> dict[str, Tensor]:
        """Lengths are in decimetres, with saturating copies where millimetres matter."""
        belief = Belief.unpack(memory.belief)
        vectors = [
            10 * (belief.grip - memory.hand_position),
            10 * (belief.grip - belief.origin),
            2 * turn_to_grip(memory.hand_quat, belief.heading, belief.lean),
            25 * memory.hand_motion[:, :3],
            10 * memory.hand_motion[:, 3:],
        ]
        yaw = belief.yaw * float(self.frames.observation)
        to_grip, grip, to_turn, *motion = turn(torch.stack(vectors, 1), -yaw[:, None]).unbind(1)
        gripper = [
            memory.opening / panda.MAX_OPENING,
            torch.tanh(memory.opening / 0.005),
            memory.grasping,
            memory.gripper_wait / self._gripper_steps,
        ]
        mug = [belief.inverted, 10 * belief.height, 3 * belief.lean]
        terms = {
            "to grip": torch.cat([to_grip, torch.tanh(2 * to_grip), torch.tanh(8 * to_grip)], 1),
            "turn to grip": torch.cat([to_turn, torch.tanh(3 * to_turn)], 1),
            "hand motion": torch.cat(motion, 1),
            "grip": grip,
            "mug": torch.stack(mug, 1),
            "gripper": torch.stack(gripper, 1),
            "last action": memory.last_action,
        }
        if not (self.frames.observation and self.frames.action):
            heading = torch.stack([belief.yaw.cos(), belief.yaw.sin()], 1)
            terms["mug frame"] = torch.cat([heading, 5 * belief.origin[:, :2]], 1)
        return terms


def grip_axes(heading: Tensor, lean: Tensor) -> tuple[Tensor, Tensor]:
    """The directions in which the fingers close and point."""
    cos, sin = heading.cos(), heading.sin()
    closing = torch.stack([-sin, cos, torch.zeros_like(cos)], -1)
    return closing, -torch.stack([lean.sin() * cos, lean.sin() * sin, lean.cos()], -1)


def turn_to_grip(hand_quat_wxyz: Tensor, heading: Tensor, lean: Tensor) -> Tensor:
    """The axis times the sine of the turn to the nearer of the hand's two symmetric grips."""
    closing, approach = grip_axes(heading, lean)
    x, y, z = axes_of(hand_quat_wxyz)
    closing = torch.where((y * closing).sum(-1, keepdim=True) < 0, -closing, closing)
    cross = torch.linalg.cross
    total: Tensor = cross(x, cross(closing, approach)) + cross(y, closing) + cross(z, approach)
    return total / 2
