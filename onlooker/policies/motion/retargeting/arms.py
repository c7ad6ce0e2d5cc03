"""Fit the robot's arms to the human's, shrunk about the shoulders to the robot's length."""

from dataclasses import replace

import numpy as np

from onlooker.core import g1
from onlooker.policies.motion.human.body import SIDES, Human
from onlooker.policies.motion.retargeting.kinematics import g1_tree, link
from onlooker.policies.motion.retargeting.signals import dot, ease, smooth, unit
from onlooker.policies.motion.retargeting.solve import Freedom, Goal, Poses, solve

# The wrists stay straight: their motors are weak, and few captures have trustworthy hands.
_NAMES = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow")
ARMS = np.array([g1.JOINT_NAMES.index(f"{side}_{n}_joint") for side in SIDES for n in _NAMES])

_SHOULDERS = np.array([[0.004, 0.14, 0.245], [0.004, -0.14, 0.245]])
_UPPER_ARM_M, _FOREARM_M = 0.183, 0.183
# The elbow is at a right angle at 0, and straight at about 1.4.
_STRAIGHTEST_ELBOW = 1.3
_LIMIT_MARGIN = 0.05
_HANGING_SPREAD = 0.27


def arm_targets(human: Human, poses: Poses) -> tuple[np.ndarray, np.ndarray]:
    """(T, 2, 3) elbows and wrists."""
    links = poses.links()
    shoulders = np.stack([links.point(link("torso_link"), point) for point in _SHOULDERS], axis=1)
    upper, fore = _directions(human, links.rotations[link("torso_link")])
    elbows = shoulders + _UPPER_ARM_M * upper
    return elbows, elbows + _FOREARM_M * fore


def _directions(human: Human, torso: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of upper arms and forearms. The G1's hips are wide, so a hanging arm is swung outwards."""
    shoulders, elbows, wrists = (human.part(part) for part in ("shoulder", "elbow", "wrist"))
    upper, fore = unit(elbows - shoulders), unit(wrists - elbows)
    outwards = torso[:, None, :, 1] * [[1], [-1]]
    arm = unit(upper + fore)
    hanging = ease((-dot(arm, torso[:, None, :, 2]) - 0.6) / 0.3)
    lacking = smooth(hanging * (_HANGING_SPREAD - dot(arm, outwards)).clip(0, 0.3), 0.1)
    return unit(upper + lacking[..., None] * outwards), unit(fore + lacking[..., None] * outwards)


def guess_arms(human: Human, poses: Poses) -> Poses:
    """Swing each arm from hanging by the shortest way, which passes no singularity."""
    torso = poses.links().rotations[link("torso_link")]
    upper, fore = _directions(human, torso)
    x, y, z = np.moveaxis(upper @ torso, -1, 0)
    swing = np.arccos((-z).clip(-1, 1)) / np.maximum(np.hypot(x, y), 0.2)
    elbow = np.pi / 2 - np.arccos(dot(upper, fore).clip(-1, 1))
    # A little outwards, so that a hand starts on the right side of its hip.
    angles = np.stack([-swing * x, swing * y + [0.2, -0.2], np.zeros_like(x), elbow], axis=-1)
    joint_pos = poses.joint_pos.copy()
    joint_pos[:, ARMS] = smooth(angles.reshape(len(x), -1), 0.06)
    return replace(poses, joint_pos=joint_pos)


def fit_arms(start: Poses, elbows: np.ndarray, wrists: np.ndarray, iterations: int) -> Poses:
    goals = []
    for index, side in enumerate(SIDES):
        goals.append(Goal(link(f"{side}_elbow_link"), elbows[:, index], 0.4))
        goals.append(Goal(link(f"{side}_wrist_yaw_link"), wrists[:, index]))
    limits = g1_tree().limits[:, ARMS] + [[_LIMIT_MARGIN], [-_LIMIT_MARGIN]]
    limits[1, _NAMES.index("elbow") :: len(_NAMES)] = _STRAIGHTEST_ELBOW
    rest_weight = np.tile([0.01, 0.01, 0.025, 0.01], 2)
    freedom = Freedom(
        ARMS, limits, g1.STANDING_JOINTS[ARMS], rest_weight, smoothness=0.8, clearance=0.022
    )
    return solve(start, goals, freedom, iterations)
