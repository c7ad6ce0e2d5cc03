"""What the tracker sees of the motion and of itself, and how its action becomes joint targets."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core import g1
from onlooker.envs.humanoid import ODOMETRY_LAG_STEPS, PERIOD, Readings
from onlooker.envs.rotations import axes_of, turn
from onlooker.policies.motion.tracking.mirror import JOINT, QUAT, SPIN, VECTOR, Mirror

OFFSETS = (0, 1, 2, 6, 12, 24, 40)
"""The frames of a window, counted from the present one."""
SMOOTHING = tuple(weight / 231 for weight in (-21, 14, 39, 54, 59, 54, 39, 14, -21))
"""Savitzky and Golay's parabola through nine frames. It takes out jitter and keeps a run's beat."""
JOINTS = len(g1.JOINT_NAMES)
_LOWER_BODY = 15
_FAR = slice(5, 7)
FULL_TORQUE_ACTION = 4.0
_MAX_POSITION_ERROR = 0.5
# A target this far ahead of a moving joint cancels most of the motor's damping.
_LEAD = 0.75 * float(g1.DAMPING[0] / g1.STIFFNESS[0])


class Window(NamedTuple):
    """A motion's frames at `OFFSETS`: (..., 7, ...)."""

    root_pos: Tensor
    root_quat_wxyz: Tensor
    joint_pos: Tensor
    key_pos: Tensor


class Goal(NamedTuple):
    """All that a window gives which does not depend on the robot."""

    features: Tensor
    position: Tensor
    rotation: Tensor
    velocity: Tensor
    joint_pos: Tensor
    joint_vel: Tensor
    target: Tensor
    """The joint targets that an action of zero gives."""


def rotation_of(quat_wxyz: Tensor) -> Tensor:
    return torch.stack(axes_of(quat_wxyz), -1)


def product(left: Tensor, right: Tensor) -> Tensor:
    """Of small matrices. Unlike `@`, it fuses with the operations around it."""
    return (left[..., None] * right[..., None, :, :]).sum(-2)


def _near(frames: Tensor) -> Tensor:
    """A list as an index would be copied from the host, which a CUDA graph cannot replay."""
    return torch.cat([frames[..., 1:2, :, :], frames[..., 3:5, :, :]], -3)


class Features(nn.Module):
    """Without `key_parts` it shows only the root and the joints, as a baseline."""

    standing: Tensor
    action_scale: Tensor

    def __init__(self, key_parts: bool = True) -> None:
        super().__init__()
        self.key_parts = key_parts
        scale = np.maximum(g1.MAX_TORQUE / g1.STIFFNESS / FULL_TORQUE_ACTION, 0.15)
        for name, values in (("standing", g1.STANDING_JOINTS), ("action_scale", scale)):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def goal(self, window: Window) -> Goal:
        root, quat, joints, keys = window
        w, z = quat[..., :1, 0], quat[..., :1, 3]
        back = -torch.atan2(2 * w * z, w * w - z * z)[..., None]
        rotation = rotation_of(quat)
        axes = turn(rotation.mT[..., ::2, :], back)
        ground = torch.cat([root[..., :1, :2], 0 * root[..., :1, 2:]], -1)
        path = turn(root - ground, back[..., 0])
        parts = turn(keys[..., 1:, :] - root[..., None, :], back) * float(self.key_parts)
        feet = parts[..., 2:, :]
        lifted = (keys[..., 3:, 2] - g1.ANKLE_HEIGHT) * float(self.key_parts)
        joint_vel = (joints[..., 2, :] - joints[..., 0, :]) / (2 * PERIOD)
        ahead = joints[..., 3:5, :_LOWER_BODY] - joints[..., 1:2, :_LOWER_BODY]
        terms = [
            2 * (joints[..., 1, :] - self.standing),
            0.25 * joint_vel,
            2 * ahead.flatten(-2),
            (path[..., 2, :] - path[..., 0, :]) / (2 * PERIOD),
            (feet[..., 2, :, :] - feet[..., 0, :, :]).flatten(-2) / (4 * PERIOD),
            (axes[..., 2, :, :] - axes[..., 0, :, :]).flatten(-2) / (4 * PERIOD),
            3 * path[..., 3:, :2].flatten(-2),
            8 * (path[..., 1:, 2] - g1.STANDING_HEIGHT),
            2 * torch.cat([_near(axes), axes[..., _FAR, :, :]], -3).flatten(-3),
            2 * _near(parts).flatten(-3),
            2 * feet[..., _FAR, :, :].flatten(-3),
            torch.tanh(lifted[..., 1:, :] / 0.04).flatten(-2),
        ]
        return Goal(
            torch.cat(terms, -1),
            root[..., 0, :],
            rotation[..., 0, :, :],
            (root[..., 1, :] - root[..., 0, :]) / PERIOD,
            joints[..., 0, :],
            joint_vel,
            joints[..., 1, :] + _LEAD * joint_vel,
        )

    def of_readings(
        self, goal: Goal, readings: Readings, has_odometry: Tensor, last_action: Tensor
    ) -> Tensor:
        joint_pos, joint_vel, quat, gyro, position, velocity = readings
        body = (joint_pos, joint_vel, rotation_of(quat), gyro)
        own = self(goal, *body, position, velocity, has_odometry, last_action)
        return torch.cat([goal.features, own], 1)

    def forward(
        self,
        goal: Goal,
        joint_pos: Tensor,
        joint_vel: Tensor,
        rotation: Tensor,
        gyro: Tensor,
        late_position: Tensor,
        late_velocity: Tensor,
        has_odometry: Tensor,
        last_action: Tensor,
    ) -> Tensor:
        """Those that follow the goal's own. `has_odometry` is (N, 1), and 1 or 0."""
        position = late_position.add(late_velocity, alpha=ODOMETRY_LAG_STEPS * PERIOD)
        error = (goal.position - position).clamp(-_MAX_POSITION_ERROR, _MAX_POSITION_ERROR)
        odometry = torch.stack([6 * error, 2 * (goal.velocity - late_velocity)], 1)
        in_world = torch.cat([odometry * has_odometry[..., None], 2 * goal.rotation.mT], 1)
        terms = [
            product(in_world, rotation).flatten(1),
            4 * rotation[:, 2, :2],
            0.7 * gyro,
            4 * (joint_pos - goal.joint_pos),
            0.2 * (joint_vel - goal.joint_vel),
            last_action,
            has_odometry,
        ]
        return torch.cat(terms, 1)

    def targets(self, goal: Goal, action: Tensor) -> Tensor:
        return goal.target.addcmul(action, self.action_scale)


def feature_mirror() -> Mirror:
    generator, features = torch.Generator().manual_seed(0), Features()

    def draw(*shape: int) -> Tensor:
        return 0.2 * torch.randn(24, *shape, generator=generator)

    frames = len(OFFSETS)
    quats = nn.functional.normalize(draw(frames + 1, 4), dim=-1)
    window = Window(draw(frames, 3), quats[:, 1:], draw(frames, JOINTS), draw(frames, 5, 3))
    readings = Readings(draw(JOINTS), draw(JOINTS), quats[:, 0], draw(3), draw(3), draw(3))
    flag, action = draw(1), draw(JOINTS)
    keys = VECTOR(window.key_pos[:, :, g1.MIRROR_KEYS])
    other_window = Window(VECTOR(window[0]), QUAT(window[1]), JOINT(window[2]), keys)
    mirrors = (JOINT, JOINT, QUAT, SPIN, VECTOR, VECTOR)
    others = Readings(*(mirror(part) for mirror, part in zip(mirrors, readings, strict=True)))
    return Mirror.between(
        features.of_readings(features.goal(window), readings, flag, action),
        features.of_readings(features.goal(other_window), others, flag, JOINT(action)),
    )
