"""What the camera and the robot report of one instant."""

from dataclasses import dataclass

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.rig import Mount
from onlooker.core.rotations import matrix_of
from onlooker.sim2real.panda.kinematics import Pose


@dataclass(frozen=True)
class Frame:
    time: float
    camera: Camera
    images: dict[str, np.ndarray]
    """`colour`, `depth` or both, free of distortion."""
    hand: Pose


def on_hand(camera: Camera, mount: Mount, hand: Pose) -> Camera:
    """A wrist camera, where the hand now holds it."""
    turn = matrix_of(hand.quat_wxyz)
    return camera.placed(turn @ matrix_of(mount.quat_wxyz), hand.position + turn @ mount.position)
