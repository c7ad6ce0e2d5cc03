"""The Unitree G1 with 29 joints: names, and its motors' figures in the order of the names."""

import numpy as np

RATE_HZ = 50

# Armature (kg m²), torque limit (N m) and top speed (rad/s). Ankles and waist use two arm motors.
_SMALL_LEG, _LARGE_LEG = (0.01017752, 88, 32), (0.025101925, 139, 20)
_ARM, _ARM_PAIR, _WRIST = (0.003609725, 25, 37), (0.00721945, 50, 37), (0.00425, 5, 22)
# Each joint's motor, and its angle when the robot stands ready.
_LEG = {
    "hip_pitch": (_SMALL_LEG, -0.312),
    "hip_roll": (_LARGE_LEG, 0.0),
    "hip_yaw": (_SMALL_LEG, 0.0),
    "knee": (_LARGE_LEG, 0.669),
    "ankle_pitch": (_ARM_PAIR, -0.363),
    "ankle_roll": (_ARM_PAIR, 0.0),
}
_WAIST = {"yaw": (_SMALL_LEG, 0.0), "roll": (_ARM_PAIR, 0.0), "pitch": (_ARM_PAIR, 0.0)}
_LEFT_ARM = {
    "shoulder_pitch": (_ARM, 0.2),
    "shoulder_roll": (_ARM, 0.2),
    "shoulder_yaw": (_ARM, 0.0),
    "elbow": (_ARM, 0.6),
    "wrist_roll": (_ARM, 0.0),
    "wrist_pitch": (_WRIST, 0.0),
    "wrist_yaw": (_WRIST, 0.0),
}
_RIGHT_ARM = _LEFT_ARM | {"shoulder_roll": (_ARM, -0.2)}
_LIMBS = (
    ("left", _LEG),
    ("right", _LEG),
    ("waist", _WAIST),
    ("left", _LEFT_ARM),
    ("right", _RIGHT_ARM),
)
_JOINTS = {f"{side}_{name}_joint": limb[name] for side, limb in _LIMBS for name in limb}

JOINT_NAMES = tuple(_JOINTS)
_LOCKED_WAIST = ("waist_roll_joint", "waist_pitch_joint")
_WRIST_BENDS = tuple(name for name, (motor, _) in _JOINTS.items() if motor is _WRIST)
MISSING_JOINTS = {29: (), 27: _LOCKED_WAIST, 23: _LOCKED_WAIST + _WRIST_BENDS}
"""What each variant lacks, by its number of joints."""
ARMATURE, MAX_TORQUE, MAX_SPEED = np.array([motor for motor, _ in _JOINTS.values()]).T
STANDING_JOINTS = np.array([angle for _, angle in _JOINTS.values()])
STANDING_HEIGHT = 0.757
"""Of the pelvis."""
ANKLE_HEIGHT = 0.035
"""Of a foot's key part when its sole is flat on the floor."""

# Each motor alone rings at 10 Hz, with twice the critical damping.
_FREQUENCY = 2 * np.pi * 10
STIFFNESS, DAMPING = ARMATURE * _FREQUENCY**2, 4 * ARMATURE * _FREQUENCY

KEY_BODIES = (
    *("pelvis", "left_wrist_yaw_link", "right_wrist_yaw_link"),
    *("left_ankle_roll_link", "right_ankle_roll_link"),
)
"""The bodies whose origins are the key parts."""


def _other_side(name: str) -> str:
    side, _, rest = name.partition("_")
    return f"{'right' if side == 'left' else 'left'}_{rest}" if side in ("left", "right") else name


# A pose's mirror image is `joints[..., MIRROR_JOINTS] * MIRROR_SIGNS`.
MIRROR_JOINTS = np.array([JOINT_NAMES.index(_other_side(name)) for name in JOINT_NAMES])
MIRROR_SIGNS = np.array([-1.0 if "roll" in n or "yaw" in n else 1.0 for n in JOINT_NAMES])
MIRROR_KEYS = np.array([KEY_BODIES.index(_other_side(name)) for name in KEY_BODIES])
