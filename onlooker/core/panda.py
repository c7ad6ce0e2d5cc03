"""The Franka Panda's published figures."""

JOINT_NAMES = tuple(f"panda_joint{number}" for number in range(1, 8))
FINGER_JOINT_NAMES = ("panda_finger_joint1", "panda_finger_joint2")

MAX_JOINT_SPEED = (2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61)
MAX_LINEAR_SPEED = 2.0
MAX_LINEAR_ACCELERATION = 13.0
MAX_ANGULAR_SPEED = 2.5
MAX_ANGULAR_ACCELERATION = 25.0

MAX_OPENING = 0.08
FINGER_WIDTH = 0.021
FINGER_LENGTH = 0.054
