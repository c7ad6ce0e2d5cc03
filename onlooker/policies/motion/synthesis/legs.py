"""Inverse kinematics of both legs, for all frames at once."""

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.envs.robots.g1 import g1_model

HIPS = np.array([(0, 0.1185, -0.1027), (0, -0.1185, -0.1027)])
"""Where, in the pelvis's frame, each leg swings from."""
_STRAIGHT_LEG = 0.655
_LEAST_KNEE = 0.1  # Keeps the solver from the straight leg, past which the knee bends backwards.


def leg_angles(
    ankles: np.ndarray, soles: np.ndarray, angles: np.ndarray, rounds: int
) -> np.ndarray:
    """Refine (T, 2, 6) angles, for ankle positions and rotations in the pelvis's frame."""
    for _ in range(rounds):
        origins, axes, rotation = _chain(angles)
        turn = soles @ rotation.swapaxes(-1, -2)
        twist = (turn - turn.swapaxes(-1, -2))[..., (2, 0, 1), (1, 2, 0)] / 2
        error = np.concatenate([ankles - origins[:, :, -1], twist], axis=-1)
        jacobian = np.concatenate([np.cross(axes, origins[:, :, -1:] - origins), axes], axis=-1)
        change = np.linalg.solve(jacobian.swapaxes(-1, -2), error[..., None])[..., 0]
        angles = angles + np.clip(change, -0.4, 0.4)
        angles[..., 3] = np.maximum(angles[..., 3], _LEAST_KNEE)
    return angles


def rough_angles(ankles: np.ndarray, soles: np.ndarray) -> np.ndarray:
    """As if thigh and shin were two equal rods."""
    leg = ankles - HIPS
    length = np.linalg.norm(leg, axis=-1)
    bend = np.arccos(np.minimum(length / _STRAIGHT_LEG, 0.99))
    pitch, roll = np.arctan2(-leg[..., 0], -leg[..., 2]), np.arcsin(leg[..., 1] / length)
    ankle_pitch = -np.arcsin(soles[..., 2, 0]) - pitch - bend
    return np.stack([pitch - bend, roll, 0 * roll, 2 * bend, ankle_pitch, -roll], axis=-1)


def _chain(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each joint's origin and axis (T, 2, 6, 3), and the feet's rotations."""
    model = g1_model()
    links = model.jnt_bodyid[1:13]
    offsets = model.body_pos[links].reshape(2, 6, 3)
    mounts = Rotation.from_quat(model.body_quat[links], scalar_first=True).as_matrix()
    origins, axes = np.empty((2, *angles.shape, 3))
    origin, rotation = np.zeros(3), np.eye(3)
    for joint, axis in enumerate(model.jnt_axis[1:7].argmax(axis=1)):
        origin = origin + np.einsum("...ij,...j->...i", rotation, offsets[:, joint])
        i, j = (axis + 1) % 3, (axis + 2) % 3
        hinge = np.zeros((*angles.shape[:2], 3, 3))
        hinge[..., axis, axis] = 1
        hinge[..., i, i] = hinge[..., j, j] = np.cos(angles[..., joint])
        hinge[..., j, i] = np.sin(angles[..., joint])
        hinge[..., i, j] = -hinge[..., j, i]
        rotation = rotation @ mounts[joint::6] @ hinge
        origins[:, :, joint], axes[:, :, joint] = origin, rotation[..., axis]
    return origins, axes, rotation
