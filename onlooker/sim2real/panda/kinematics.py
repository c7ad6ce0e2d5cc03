"""Where the Panda's hand is, from its joints."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core.rotations import quat_of

# Franka's modified Denavit-Hartenberg table: a, d and alpha of each joint.
_LINKS = (
    (0.0, 0.333, 0.0),
    (0.0, 0.0, -np.pi / 2),
    (0.0, 0.316, np.pi / 2),
    (0.0825, 0.0, np.pi / 2),
    (-0.0825, 0.384, -np.pi / 2),
    (0.0, 0.0, np.pi / 2),
    (0.088, 0.0, np.pi / 2),
)
_FLANGE, _FINGERTIPS, _HAND_TURN = 0.107, 0.1034, -np.pi / 4


class Pose(NamedTuple):
    """Of `panda_hand_tcp`, between the fingertips, in the base frame."""

    position: np.ndarray
    quat_wxyz: np.ndarray


def hand_matrix(joints: ArrayLike) -> np.ndarray:
    return np.asarray(_frames(joints)[-1])


def hand_pose(joints: ArrayLike) -> Pose:
    hand = hand_matrix(joints)
    return Pose(hand[:3, 3], quat_of(hand[:3, :3]))


def hand_jacobian(joints: ArrayLike) -> np.ndarray:
    """The hand's linear and angular velocity (6, 7) in the base frame, for each joint's speed."""
    frames = _frames(joints)
    axes, levers = frames[:-1, :3, 2], frames[-1, :3, 3] - frames[:-1, :3, 3]
    return np.vstack([np.cross(axes, levers).T, axes.T])


def _frames(joints: ArrayLike) -> np.ndarray:
    """Of the seven links and the hand."""
    a, d, alpha = np.array([*_LINKS, (0, _FLANGE + _FINGERTIPS, 0)]).T
    angles = np.append(np.asarray(joints, float), _HAND_TURN)
    cos, sin, cos_alpha, sin_alpha = np.cos(angles), np.sin(angles), np.cos(alpha), np.sin(alpha)
    zero = np.zeros_like(a)
    frames = np.array(
        [
            [cos, -sin, zero, a],
            [sin * cos_alpha, cos * cos_alpha, -sin_alpha, -sin_alpha * d],
            [sin * sin_alpha, cos * sin_alpha, cos_alpha, cos_alpha * d],
            [zero, zero, zero, zero + 1],
        ]
    ).transpose(2, 0, 1)
    for link in range(1, len(frames)):
        frames[link] = frames[link - 1] @ frames[link]
    return frames
