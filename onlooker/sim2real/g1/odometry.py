"""What the tracker is told of its place: the legs' estimate, corrected from outside if asked."""

from collections import deque

import numpy as np

from onlooker.runtime.blending import heading_of
from onlooker.sim2real.g1.estimator import Estimator

LAG_STEPS = 2
"""The tracker was trained on odometry that is this many periods old, and allows for that."""
_CORRECTION_SECONDS, _LARGEST_JUMP = 0.2, 0.4


class Delay:
    def __init__(self) -> None:
        self._line: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=LAG_STEPS + 1)

    def __call__(self, estimator: Estimator) -> tuple[np.ndarray, np.ndarray]:
        self._line.append((estimator.position, estimator.velocity))
        return self._line[0]


class OutsideOdometry:
    """The pelvis's pose from a lidar or motion capture, in any fixed frame whose z is up.

    It removes the legs' drift over the floor. Velocity and height still come from the robot.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout, self._stamp = timeout, -np.inf
        self._frame: tuple[complex, complex] | None = None
        self._trouble = ""

    def fault(self, now: float) -> str:
        if self._stamp == -np.inf:
            return self._trouble or "no odometry has come"
        if abs(now - self._stamp) > self._timeout:
            return f"the odometry is {now - self._stamp:.2f} s old"
        return self._trouble

    def realign(self) -> None:
        """Take the next pose to agree with the estimate."""
        self._frame = None

    def correct(
        self,
        estimator: Estimator,
        imu_quat_wxyz: np.ndarray,
        pose: tuple[np.ndarray, np.ndarray],
        stamp: float,
        now: float,
    ) -> None:
        position, quat_wxyz = pose
        if not (np.isfinite(position).all() and abs(quat_wxyz @ quat_wxyz - 1) < 0.1):
            self._trouble = "the odometry holds no finite pose"
            return
        since, self._stamp, self._trouble = stamp - self._stamp, stamp, ""
        if self.fault(now):
            return
        # Places on the floor are complex numbers, which a product turns.
        seen = complex(*position[:2])
        own = complex(*(estimator.position - (now - stamp) * estimator.velocity)[:2])
        if self._frame is None:
            turn = np.exp(1j * (heading_of(imu_quat_wxyz) - heading_of(quat_wxyz)))
            self._frame = turn, own - turn * seen
        error = self._frame[0] * seen + self._frame[1] - own
        if abs(error) > _LARGEST_JUMP:
            self._trouble, self._frame = f"the odometry jumped by {abs(error):.1f} m", None
            return
        share = min(max(since / _CORRECTION_SECONDS, 0), 0.5)
        estimator.shift(share * np.array([error.real, error.imag, 0]))
