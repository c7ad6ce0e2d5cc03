"""Holds the G1's joint targets to a range, and to a speed, an acceleration and a jerk."""

import numpy as np

from onlooker.core import g1
from onlooker.sim2real.g1.legs import joint_ranges

PERIOD = 1 / g1.RATE_HZ
_TORQUE_SECONDS = 0.05  # The time in which a target may ask for full torque, beyond top speed.
_LEVER = 10.0


class TargetLimits:
    """Call it once a period. `pace` scales the limits on speed, acceleration and jerk.

    A target is also how a policy asks for torque, so it may lead its joint, and pass the joint's
    range by as much as gives the motor's full torque.
    """

    def __init__(self, stiffness: np.ndarray, pace: float = 1.0) -> None:
        reach = g1.MAX_TORQUE / stiffness
        self._stops = joint_ranges()
        self.low, self.high = self._stops[0] - reach, self._stops[1] + reach
        self.speed = pace * (g1.MAX_SPEED + reach / _TORQUE_SECONDS)
        self.acceleration, self.jerk = self.speed / PERIOD, self.speed / PERIOD**2
        self.recent = np.zeros((3, len(stiffness)))
        """The last three targets, oldest first."""

    def rest_at(self, joint_pos: np.ndarray) -> None:
        self.recent = np.tile(joint_pos.clip(self.low, self.high), (3, 1))

    def __call__(self, wanted: np.ndarray, joint_pos: np.ndarray) -> np.ndarray:
        # The room beyond a stop shrinks as the joint nears it, so that nothing presses on a stop.
        low, high = self._stops
        wanted = wanted.clip(
            low - _LEVER * np.maximum(joint_pos - low, 0),
            high + _LEVER * np.maximum(high - joint_pos, 0),
        )
        # Over one period, all three limits come to the same angle.
        most = self.speed * PERIOD
        first, second, last = self.recent
        step = last - second
        carried_on = 2 * step - (second - first)
        steps = np.array([0 * step, step, carried_on])
        # The last terms leave room to undo the acceleration before the range ends.
        least = np.maximum(self.low - last, (self.low - last + step - most) / 3)
        greatest = np.minimum(self.high - last, (self.high - last + step + most) / 3)
        allowed = (wanted - last).clip(least, greatest)
        target = last + allowed.clip(steps.max(axis=0) - most, steps.min(axis=0) + most)
        self.recent = np.array([second, last, target])
        return np.asarray(target)
