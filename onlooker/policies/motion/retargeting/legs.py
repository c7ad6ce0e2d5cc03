"""Fit the robot's legs, and finely its pelvis, to planned footsteps."""

from dataclasses import replace

import numpy as np

from onlooker.core import g1
from onlooker.policies.motion.human.body import SIDES
from onlooker.policies.motion.retargeting.footsteps import Footsteps, knee_bend
from onlooker.policies.motion.retargeting.kinematics import g1_tree, link
from onlooker.policies.motion.retargeting.signals import ease
from onlooker.policies.motion.retargeting.solve import Freedom, Goal, Poses, solve
from onlooker.policies.motion.retargeting.stances import HEEL, TOE
from onlooker.policies.motion.retargeting.trunk import hip_joints

LEGS = np.array(
    [i for i, n in enumerate(g1.JOINT_NAMES) if n.split("_")[1] in ("hip", "knee", "ankle")]
)

_SOLE_CORNERS = [edge + np.array([0, y, 0]) for edge in (HEEL, TOE) for y in (-0.03, 0.03)]
_STRAIGHTEST_KNEE = 0.2
_LIMIT_MARGIN = 0.01
_PLANTED_WEIGHT, _SWING_WEIGHT = 20.0, 0.25


def guess_legs(poses: Poses, steps: Footsteps) -> Poses:
    """Point each leg at its foot, as if it were two equal bones."""
    joint_pos = poses.joint_pos.copy()
    reach = steps.ankles - hip_joints(poses.root_pos, poses.root_rotation)
    for index, side in enumerate(SIDES):
        x, y, z = np.einsum("tji,tj->it", poses.root_rotation, reach[:, index])
        knee = knee_bend(reach[:, index])
        angles = {
            "hip_pitch": np.arctan2(-x, -z) - knee / 2,
            "hip_roll": np.arctan2(y, np.hypot(x, z)),
            "knee": knee,
        }
        for name, angle in angles.items():
            joint_pos[:, g1.JOINT_NAMES.index(f"{side}_{name}_joint")] = angle
    return replace(poses, joint_pos=joint_pos)


def fit_legs(start: Poses, pelvis: np.ndarray, steps: Footsteps, iterations: int) -> Poses:
    goals = [Goal(0, pelvis, np.array([1.5, 1.5, 1.0]))]
    for index, side in enumerate(SIDES):
        foot, ankle = link(f"{side}_ankle_roll_link"), steps.ankles[:, index]
        goals.append(Goal(foot, ankle))
        # The nearer a foot is to the floor, the less it may stray.
        free = ease(steps.heights[:, index, None] / 0.05)
        weight = _PLANTED_WEIGHT ** (1 - free) * _SWING_WEIGHT**free
        lowest = np.minimum(steps.heights[:, index], 0.04) - 0.01
        for corner in _SOLE_CORNERS:
            path = ankle + steps.rotations[:, index] @ corner
            goals.append(Goal(foot, path, weight, corner, lowest))
    return solve(start, goals, _freedom(), iterations)


def _freedom() -> Freedom:
    names = [g1.JOINT_NAMES[joint] for joint in LEGS]
    limits = g1_tree().limits[:, LEGS] + [[_LIMIT_MARGIN], [-_LIMIT_MARGIN]]
    limits[0, ["knee" in name for name in names]] = _STRAIGHTEST_KNEE
    rest_weight = np.array([0.03 if "yaw" in name or "ankle" in name else 0.003 for name in names])
    return Freedom(
        LEGS,
        limits,
        g1.STANDING_JOINTS[LEGS],
        rest_weight,
        smoothness=0.4,
        clearance=0.015,
        root=True,
    )
