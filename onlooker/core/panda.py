"""The Franka Panda's published figures, and what follows from them."""

import numpy as np

JOINT_NAMES = tuple(f"panda_joint{number}" for number in range(1, 8))
FINGER_JOINT_NAMES = ("panda_finger_joint1", "panda_finger_joint2")

JOINT_LOW = (-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973)
JOINT_HIGH = (2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973)
MAX_JOINT_SPEED = (2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61)
MAX_LINEAR_SPEED = 2.0
MAX_LINEAR_ACCELERATION = 13.0
MAX_LINEAR_JERK = 6500.0
MAX_ANGULAR_SPEED = 2.5
MAX_ANGULAR_ACCELERATION = 25.0
MAX_ANGULAR_JERK = 12500.0

MAX_OPENING = 0.08
FINGER_WIDTH = 0.021
FINGER_LENGTH = 0.054

_SHOULDER = (0.0, 0.0, 0.333)
_FINGERTIPS_TO_JOINT7, _JOINT7_TO_WRIST = 0.2104, 0.088
# From shoulder to wrist: with the elbow at its stop, and 0.3 rad short of straight.
_FOLDED, _STRETCHED = 0.202, 0.711


def within_reach(position: np.ndarray, approach: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """Whether the elbow lets the fingertips be at `position`, pointing along `approach` (..., 3).

    This holds for a hand that points roughly down, in front of the robot.
    """
    outward = position - position[..., 2:] * (0, 0, 1)
    outward = outward - approach * (outward * approach).sum(-1, keepdims=True)
    outward = outward / np.linalg.norm(outward, axis=-1, keepdims=True)
    wrist = position - _FINGERTIPS_TO_JOINT7 * approach - _JOINT7_TO_WRIST * outward
    distance = np.linalg.norm(wrist - _SHOULDER, axis=-1)
    return np.asarray((distance > _FOLDED + margin) & (distance < _STRETCHED - margin))
