"""Place the robot's pelvis and turn its waist."""

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.retargeting.footsteps import LEG_M, Footsteps
from onlooker.policies.motion.retargeting.kinematics import g1_tree
from onlooker.policies.motion.retargeting.signals import envelope, smooth, unit
from onlooker.policies.motion.retargeting.stances import HumanFeet

WAIST = np.array([g1.JOINT_NAMES.index(f"waist_{axis}_joint") for axis in ("yaw", "roll", "pitch")])

_HIPS = np.array([[0, 0.1165, -0.1027], [0, -0.1165, -0.1027]])
# The pelvis takes this share of the trunk's lean, and the weaker waist the rest.
_PELVIS_LEAN = 0.75
_LOWEST_PELVIS_M = 0.3


def trunk_rotations(human: Human) -> tuple[np.ndarray, np.ndarray]:
    """The pelvis's rotations and the waist's angles.

    They come from positions alone, because skeletons disagree on how a pelvis is tilted at rest.
    """
    hips, shoulders = (smooth(human.part(part), 0.04) for part in ("hip", "shoulder"))
    spine = unit(shoulders.mean(1) - hips.mean(1))
    pelvis = _frame(_PELVIS_LEAN * spine + [0, 0, 1 - _PELVIS_LEAN], hips[:, 0] - hips[:, 1])
    torso = _frame(spine, shoulders[:, 0] - shoulders[:, 1])
    waist = Rotation.from_matrix(pelvis.transpose(0, 2, 1) @ torso).as_euler("ZXY")
    return pelvis, waist.clip(*(0.9 * g1_tree().limits[:, WAIST]))


def _frame(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    up = unit(up)
    ahead = unit(np.cross(left, up))
    return np.stack([ahead, np.cross(up, ahead), up], axis=-1)


def pelvis_path(human: Human, feet: HumanFeet, rotation: np.ndarray, scale: float) -> np.ndarray:
    """Over the human's hips, at the height that the robot's shorter legs give."""
    hips = human.part("hip").mean(1)
    hips[:, 2] = g1.ANKLE_HEIGHT + scale * (hips[:, 2] - feet.floor - g1.ANKLE_HEIGHT)
    return smooth(hips - rotation @ _HIPS.mean(0), 0.02)


def hip_joints(pelvis: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return pelvis[:, None] + _HIPS @ rotation.transpose(0, 2, 1)


def within_reach(path: np.ndarray, rotation: np.ndarray, steps: Footsteps) -> np.ndarray:
    """Lower the pelvis until the legs reach the feet that are on or near the floor."""
    legs = hip_joints(path, rotation) - steps.ankles
    spread = np.linalg.norm(legs[..., :2], axis=-1).clip(0, 0.8 * LEG_M)
    excess = legs[..., 2] - np.sqrt(LEG_M**2 - spread**2)
    excess = np.where(steps.planted, excess, excess - 2 * steps.heights).max(1).clip(0)
    # Much of the drop is held through a stride, since a bobbing pelvis unloads the feet.
    drop = 0.4 * envelope(excess, 0.2) + 0.6 * envelope(excess, 0.07)
    return np.column_stack([path[:, :2], np.maximum(path[:, 2] - drop, _LOWEST_PELVIS_M)])
