"""ZeroWBC's interaction reward: root, wrists and feet in the world frame first, then the joints."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from onlooker.core import g1
from onlooker.envs.humanoid import PERIOD
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.tracking.features import Window, rotation_of
from onlooker.policies.motion.tracking.kinematics import Limbs

# Each term's weight, and the error at which it has fallen to 0.7. The kernel's tail is heavy, so
# that a large error still has a gradient.
_TERMS = {
    "root": (1.0, 0.1),
    "wrists": (0.8, 0.1),
    "feet": (1.0, 0.1),
    "foot height": (0.8, 0.035),
    "wrist velocity": (0.2, 0.6),
    "foot velocity": (0.5, 0.6),
    "root velocity": (0.5, 0.4),
    "orientation": (0.8, 0.2),
    "spin": (0.2, 1.0),
    "joints": (1.0, 0.15),
    "joint velocity": (0.3, 1.5),
}
_KEY_PART_TERMS = ("wrists", "feet", "foot height", "wrist velocity", "foot velocity")
# Costs for each metre, metre a second and radian. They keep balance first when errors are large.
_BALANCE = {"root": 0.9, "root velocity": 0.35, "orientation": 0.5}
_ACTION_RATE, _ACTION_SIZE, _PAST_LIMIT = 0.5, 0.03, 1.0
_LIMIT_MARGIN = 0.03
_ALIVE = 0.3
MAX_DROP, MAX_TILT, MAX_DISTANCE = 0.25, 0.8, 0.5


class Pose(NamedTuple):
    position: Tensor
    rotation: Tensor
    joint_pos: Tensor


class TrackingReward(nn.Module):
    limits: Tensor

    def __init__(self, key_parts: bool = True) -> None:
        super().__init__()
        self._terms = {
            n: term for n, term in _TERMS.items() if key_parts or n not in _KEY_PART_TERMS
        }
        self.limbs = Limbs(g1.KEY_BODIES[1:], [(0, 0, 0)])
        limits = torch.tensor(g1_model().jnt_range[1:]) + _LIMIT_MARGIN * torch.tensor([1, -1])
        self.register_buffer("limits", limits.T.float(), persistent=False)

    def key_parts(self, pose: Pose) -> Tensor:
        """(..., 5, 3) in the world frame."""
        local = self.limbs(pose.joint_pos.flatten(0, -2))[:, :, 0].permute(2, 0, 1)
        local = local.reshape(*pose.position.shape[:-1], 4, 3)
        root = pose.position[..., None, :]
        return torch.cat([root, root + local @ pose.rotation.mT], -2)

    def forward(self, poses: Pose, wanted: Window, actions: Tensor) -> Tensor:
        """Each step's reward (T, N), at most 1. The arguments begin one step earlier."""
        rotation = rotation_of(wanted.root_quat_wxyz)
        keys = self.key_parts(poses) - wanted.key_pos
        turned, joints = poses.rotation - rotation, poses.joint_pos - wanted.joint_pos
        off, drift = keys[1:].square().sum(-1), (keys.diff(dim=0) / PERIOD).square().sum(-1)
        squares = {
            "root": off[..., :1],
            "wrists": off[..., 1:3],
            "feet": off[..., 3:],
            "foot height": keys[1:, :, 3:, 2].square(),
            "wrist velocity": drift[..., 1:3],
            "foot velocity": drift[..., 3:],
            "root velocity": drift[..., :1],
            "orientation": turned[1:].square().sum((-1, -2))[..., None] / 2,
            "spin": (turned.diff(dim=0) / PERIOD).square().sum((-1, -2))[..., None] / 2,
            "joints": joints[1:].square().mean(-1, keepdim=True),
            "joint velocity": (joints.diff(dim=0) / PERIOD).square().mean(-1, keepdim=True),
        }
        paid = [
            w * (1 + squares[name] / size**2).rsqrt().mean(-1)
            for name, (w, size) in self._terms.items()
        ]
        reached = poses.joint_pos[1:]
        cost = _PAST_LIMIT * (reached - reached.clamp(*self.limits)).square().sum(-1)
        for name, weight in _BALANCE.items():
            cost = cost + weight * ((squares[name][..., 0] + 0.01).sqrt() - 0.1)
        cost = cost + _ACTION_RATE * actions.diff(dim=0).square().mean(-1)
        cost = cost + _ACTION_SIZE * actions[1:].square().mean(-1)
        return torch.stack(paid).sum(0) / sum(weight for weight, _ in self._terms.values()) - cost


def worth_of_staying_up(reward: Tensor) -> Tensor:
    """What the learners maximise. Unlike the bare reward, it seldom makes a fall a relief."""
    return reward.clamp(min=-1) + _ALIVE


def fall_margins(pose: Pose, wanted: Window) -> tuple[Tensor, Tensor]:
    """How far the root is from being too low and too tilted. Below zero, the robot has fallen."""
    up = rotation_of(wanted.root_quat_wxyz)[..., 2, :]
    drop = wanted.root_pos[..., 2] - pose.position[..., 2]
    tilt = ((pose.rotation[..., 2, :] - up).square().sum(-1) + 1e-6).sqrt()
    return MAX_DROP - drop, MAX_TILT - tilt
