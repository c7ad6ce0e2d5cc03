"""A network that predicts the G1's next state on flat ground, for gradients to pass through."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core import g1
from onlooker.envs.humanoid import PERIOD, VARIED
from onlooker.policies.motion.tracking.features import JOINTS, product, rotation_of
from onlooker.policies.motion.tracking.kinematics import Soles
from onlooker.policies.motion.tracking.mirror import (
    JOINT,
    SPIN,
    VECTOR,
    Folded,
    Mirror,
    MirroredMlp,
)

_SPEEDS = 6 + JOINTS
# An imagined fall goes on through states that were never seen, and must not blow up.
_MAX_INPUT = 10.0
_HIDDEN_PAIRS = (160, 160, 160)
# Contacts act late in a step more often than the mean of the two speeds would have it.
_NEW_SPEED_SHARE = 0.6


class Body(NamedTuple):
    position: Tensor
    rotation: Tensor
    joint_pos: Tensor
    speeds: Tensor
    """The root's velocity and spin in its own frame, then the joints'."""

    @staticmethod
    def of(qpos: Tensor, qvel: Tensor) -> Body:
        rotation = rotation_of(qpos[..., 3:7])
        velocity = (qvel[..., None, :3] @ rotation)[..., 0, :]
        return Body(
            qpos[..., :3], rotation, qpos[..., 7:], torch.cat([velocity, qvel[..., 3:]], -1)
        )

    def as_leaves(self) -> Body:
        """Laid out like a predicted body and asking for gradients, so one compiled step serves."""
        return Body(*(part.contiguous().clone().requires_grad_() for part in self))


class Touches(nn.Module):
    """More inputs, from a body and from what a practice adds to `dynamics` about its things."""

    mirror: Mirror


class WorldModel(nn.Module):
    standing: Tensor
    speed_scale: Tensor
    output_scale: Tensor
    torque: Tensor
    skew: Tensor
    eye: Tensor

    def __init__(self, touches: Touches | None = None) -> None:
        super().__init__()
        self.soles, self.touches = Soles(), touches
        height, speeds = Mirror.of_signs([1]), Mirror.joined(VECTOR, SPIN, JOINT)
        soles = Mirror(torch.tensor([5, 4, 7, 6, 1, 0, 3, 2]), torch.ones(8))
        dynamics = Mirror.of_signs([-1 if name.endswith(" y") else 1 for name in VARIED])
        inputs = Mirror.joined(height, VECTOR, soles, soles, speeds, *[JOINT] * 3, dynamics)
        inputs = Mirror.joined(inputs, touches.mirror) if touches else inputs
        # Away from contacts the joints answer their torques almost linearly.
        self.network = MirroredMlp(
            inputs, _HIDDEN_PAIRS, Mirror.joined(speeds, speeds), output_gain=0.01, skip=True
        )
        change = np.repeat([0.1, 0.4, 1.0], [3, 3, JOINTS])
        for name, values in {
            "standing": g1.STANDING_JOINTS,
            "speed_scale": np.repeat([1.5, 0.8, 0.35], [3, 3, JOINTS]),
            "output_scale": np.r_[change, change * PERIOD / 3],
            "torque": 4 * np.stack([g1.STIFFNESS, g1.DAMPING]) / g1.MAX_TORQUE.clip(min=15),
            "skew": np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9),
            "eye": np.eye(3),
        }.items():
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(
        self,
        body: Body,
        target: Tensor,
        last_target: Tensor,
        dynamics: Tensor,
        folded: tuple[Folded, Tensor] | None = None,
    ) -> Body:
        """`folded` is the network's, from a caller that takes many steps."""
        network, first_bias = folded or self.network.folded()
        position, rotation, joint_pos, speeds = body
        up, height = rotation[:, 2], position[:, 2:]
        soles = self.soles.heights(height, up, joint_pos)
        stiffness, damping = self.torque
        inputs = [
            8 * (height - 0.7),
            3 * up,
            8 * soles,
            2 * torch.sigmoid(-soles / 0.008),
            speeds * self.speed_scale,
            2.5 * (joint_pos - self.standing),
            ((target - joint_pos) * stiffness).addcmul(speeds[:, 6:], damping, value=-1),
            (last_target - target) * stiffness * (dynamics[:, :1] + 1),
            0.5 * dynamics[:, : len(VARIED)],
            *([self.touches(body, dynamics[:, len(VARIED) :])] if self.touches else []),
        ]
        seen = torch.cat(inputs, 1).clamp(-_MAX_INPUT, _MAX_INPUT)
        change, correction = (network(seen, first_bias) * self.output_scale).chunk(2, 1)
        step = correction.add(speeds.add(change, alpha=_NEW_SPEED_SHARE), alpha=PERIOD)
        shift, turn, bend = step.split([3, 3, JOINTS], 1)
        cross = self.cross_matrix(turn)
        turned = self.eye + cross + 0.5 * product(cross, cross)
        velocity, others = (speeds + change).split([3, _SPEEDS - 3], 1)
        return Body(
            position + product(rotation, shift[..., None])[..., 0],
            product(rotation, turned).contiguous(),
            joint_pos + bend,
            torch.cat([product(velocity[:, None], turned)[:, 0], others], 1),
        )

    def cross_matrix(self, vectors: Tensor) -> Tensor:
        return (vectors[..., None] * self.skew).sum(1).view(-1, 3, 3)

    def error(self, predicted: Body, true: Body) -> Tensor:
        """Huber errors in units of a step's typical change. The root weighs as all the joints."""

        def size(difference: Tensor) -> Tensor:
            return ((difference.square() + 0.04).sqrt() - 0.2).mean(-1)

        speeds = (predicted.speeds - true.speeds) / self.output_scale[:_SPEEDS]
        return (
            size(speeds[..., :6])
            + size(speeds[..., 6:])
            + size((predicted.position - true.position) / 0.006)
            + size((predicted.rotation - true.rotation).flatten(-2) / 0.012)
            + size((predicted.joint_pos - true.joint_pos) / 0.025)
        )
