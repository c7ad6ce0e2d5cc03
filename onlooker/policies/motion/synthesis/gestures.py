"""What the arms and the waist do, whatever the legs are doing."""

import numpy as np
from numpy.random import Generator

from onlooker.core import g1
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.synthesis.plan import ARMS, WAIST, Plan

# The left arm's poses are drawn from between these; the right arm's are their mirror images.
_ARM_LOW = np.array([-2.7, -0.2, -1.3, -0.9, -1.5, -0.8, -0.8])
_ARM_HIGH = np.array([0.9, 1.9, 1.3, 1.5, 1.5, 0.8, 0.8])
_WAIST_LOW, _WAIST_HIGH = np.array([-0.9, -0.3, -0.2]), np.array([0.9, 0.3, 0.48])
_MIRROR = g1.MIRROR_SIGNS[ARMS[0]]
_ARM_SIGNS = (np.ones(7), _MIRROR)


def reach(plan: Plan, rng: Generator, bending: float = 1.0) -> None:
    """Move from pose to pose, with one arm or both. `bending` scales the waist's part."""
    times, poses = [0.2], [g1.STANDING_JOINTS]
    while True:
        pose = _next_pose(rng, poses[-1], bending)
        arrival = times[-1] + _seconds_between(poses[-1], pose) * rng.uniform(1, 1.8)
        leaving = arrival + rng.uniform(0.02, 0.5)
        if leaving + _seconds_between(pose, poses[0]) > plan.end + 0.5:
            break
        times += [arrival, leaving]
        poses += [pose, pose]
    _take_over(plan, plan.through([*times, plan.end + 0.5], [*poses, poses[0]]))


def wave(plan: Plan, rng: Generator) -> None:
    """Raise one hand or both, and wave."""
    start, stop = rng.uniform(0.2, 0.8), plan.end + rng.uniform(-0.3, 0.5)
    raised = plan.during(start, stop, rng.uniform(0.8, 1.3))[:, None]
    pose = rng.uniform((-2.2, 0.4, 0, -0.5, -1, -0.3, -0.3), (-0.7, 1.3, 1.0, 0.5, 1, 0.3, 0.3))
    size = rng.uniform(0, (0.15, 0.25, 0.5, 0.45, 0.3, 0.3, 0.3))
    waving = pose + np.outer(np.sin(2 * np.pi * rng.uniform(0.7, 1.8) * plan.times), size)
    for side in ([0], [1], [0, 1])[rng.integers(3)]:
        arm = plan.joints[:, ARMS[side]]
        arm += raised * (waving * _ARM_SIGNS[side] - arm)


def _take_over(plan: Plan, joints: np.ndarray) -> None:
    """Follow `joints`, keeping a little of any arm swing."""
    swing = plan.joints - g1.STANDING_JOINTS
    plan.joints = joints + 0.3 * swing


def _seconds_between(pose: np.ndarray, other: np.ndarray) -> float:
    return float(0.35 + 0.3 * np.abs(pose - other).max())


def _next_pose(rng: Generator, last: np.ndarray, bending: float) -> np.ndarray:
    """A pose that can be reached from the last, and left for standing, without a collision."""
    between = np.linspace(0.1, 1, 8)[:, None]
    while True:
        pose = g1.STANDING_JOINTS.copy()
        pose[WAIST] = rng.uniform(_WAIST_LOW, _WAIST_HIGH) * bending * rng.random()
        arms = rng.uniform(_ARM_LOW, _ARM_HIGH, (2, 7))
        style = rng.integers(4)  # The left arm, the right, both alike, or each its own way.
        for side in (0, 1):
            if style == 1 - side:
                pose[ARMS[side]] += _ARM_SIGNS[side] * (0, 0.15, 0, rng.uniform(-0.3, 0.7), 0, 0, 0)
            else:
                pose[ARMS[side]] = _ARM_SIGNS[side] * arms[0 if style == 2 else side]
        way = np.vstack([end + between * (pose - end) for end in (last, g1.STANDING_JOINTS)])
        upright = np.tile([1.0, 0, 0, 0], (len(way), 1))
        if posed(np.zeros((len(way), 3)), upright, way).gaps.min() > 0.005:
            return pose
