"""The camera on the G1's chest."""

from dataclasses import replace

import mujoco
import numpy as np

from onlooker.core import g1
from onlooker.core.camera import Camera
from onlooker.envs.robots.g1 import g1_model

_PITCH = np.radians(33)
BODY_CAMERA = Camera.looking_at(
    (0.09, 0.0, 1.06), (1.09, 0.0, 1.06 - float(np.tan(_PITCH))), 256, 192, 2 * np.arctan(0.75)
)
"""As the robot stands ready, seen from the floor under its pelvis. It sees 90 degrees across."""
STANDING = np.r_[0, 0, g1.STANDING_HEIGHT, 1, 0, 0, 0, g1.STANDING_JOINTS]


def camera_at(qpos: np.ndarray, standing: Camera = BODY_CAMERA) -> Camera:
    """Where the camera is for the root's pose and the joints, in the frame of that pose."""
    (origin, axes), (ready_origin, ready_axes) = _torso(qpos), _torso(STANDING)
    turn = axes @ ready_axes.T
    return moved(standing, turn, origin - turn @ ready_origin)


def moved(camera: Camera, turn: np.ndarray, shift: np.ndarray) -> Camera:
    x, y, z = (tuple(row) for row in (turn @ camera.rotation).tolist())
    position = tuple((turn @ camera.position + shift).tolist())
    return replace(camera, position=position, rotation=(x, y, z))


def _torso(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    data = mujoco.MjData(g1_model())
    data.qpos = qpos
    mujoco.mj_kinematics(g1_model(), data)
    torso = data.body("torso_link")
    return torso.xpos.copy(), torso.xmat.reshape(3, 3).copy()
