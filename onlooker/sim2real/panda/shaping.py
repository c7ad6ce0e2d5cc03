"""From goals that may jump to targets within every limit.

A point heads for the goal at a bounded speed, and the target is that point after two moving
averages. The first bounds acceleration and the second jerk, whatever the goals do, and an average
cannot overshoot or leave the workspace.
"""

import math

import numpy as np

from onlooker.core import panda
from onlooker.core.rig import ArmControl
from onlooker.core.rotations import rotation_between, turned_towards
from onlooker.sim2real.panda.kinematics import Pose, hand_jacobian, hand_pose
from onlooker.sim2real.panda.limits import Limits

# Averaged quaternions are rescaled, which can add a trace to their rates.
_TURN_SHARE = 0.99
_TURN_LEAD = 0.4


class Shaper:
    """It starts at rest at `start`. Call `follow` or `slow_down` at the command rate."""

    def __init__(self, start: Pose, arm: ArmControl, limits: Limits) -> None:
        self._point, self._arm, self._limits = start, arm, limits
        self._period = period = 1 / limits.command_rate_hz
        linear = (arm.target_linear_speed, limits.linear_acceleration, limits.linear_jerk)
        angular = (arm.target_angular_speed, limits.angular_acceleration, limits.angular_jerk)
        self._weights = [_averaging(*bounds, period) for bounds in (linear, angular)]
        self._past = [
            np.tile(part, (len(weights), 1))
            for part, weights in zip(start, self._weights, strict=True)
        ]

    @property
    def at_rest(self) -> bool:
        return all((past == past[0]).all() for past in self._past)

    def follow(self, goal: Pose, joints: np.ndarray) -> Pose:
        arm, point, hand = self._arm, self._point, hand_pose(joints)
        box = (arm.workspace_low, arm.workspace_high)
        near = _moved_towards(
            hand, Pose(goal.position.clip(*box), goal.quat_wxyz), arm.max_lead, _TURN_LEAD
        )
        near = Pose(near.position.clip(*box), near.quat_wxyz)
        step = arm.target_linear_speed * self._period
        turn = arm.target_angular_speed * self._period * _TURN_SHARE
        wanted = _moved_towards(point, near, step, turn)

        twists = np.column_stack([_twist(hand, point), _twist(point, wanted)])
        lead, change = np.linalg.lstsq(hand_jacobian(joints), twists, rcond=None)[0].T
        share = self._allowed_share(joints + lead, change)
        step, turn = share * np.linalg.norm(twists[:, 1].reshape(2, 3), axis=1)
        self._point = wanted if share == 1 else _moved_towards(point, wanted, step, turn)
        return self.slow_down()

    def slow_down(self) -> Pose:
        """The next target with no further goal. It needs no joint state."""
        for past, newest in zip(self._past, self._point, strict=True):
            past[1:], past[0] = past[:-1], newest
        position, quat = (w @ past for w, past in zip(self._weights, self._past, strict=True))
        return Pose(position, quat / np.linalg.norm(quat))

    def _allowed_share(self, joints: np.ndarray, change: np.ndarray) -> float:
        """How much of a step keeps every joint within its speed and its range."""
        limits = self._limits
        room = np.where(change > 0, panda.JOINT_HIGH - joints, joints - panda.JOINT_LOW)
        fastest = np.multiply(panda.MAX_JOINT_SPEED, limits.joint_speed_share * self._period)
        allowed = (room - limits.joint_margin).clip(0, fastest)
        over = np.abs(change) > allowed
        return float((allowed[over] / np.abs(change[over])).min(initial=1.0))


def _averaging(speed: float, acceleration: float, jerk: float, period: float) -> np.ndarray:
    """The weights of two moving averages in a row, long enough for a reversal at full speed."""
    first = math.ceil(2 * speed / acceleration / period - 1e-9)
    second = math.ceil(4 * speed / (first * period) / jerk / period - 1e-9)
    return np.convolve(np.full(first, 1 / first), np.full(second, 1 / second))


def _moved_towards(start: Pose, goal: Pose, distance: float, angle: float) -> Pose:
    offset = goal.position - start.position
    length = float(np.linalg.norm(offset))
    position = goal.position if length <= distance else start.position + offset * distance / length
    return Pose(position, turned_towards(start.quat_wxyz, goal.quat_wxyz, angle))


def _twist(start: Pose, end: Pose) -> np.ndarray:
    turn = rotation_between(start.quat_wxyz, end.quat_wxyz)
    return np.concatenate([end.position - start.position, turn])
