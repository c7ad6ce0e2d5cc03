"""Where the pelvis is and how fast it moves, from the legs and the IMU alone.

A Kalman filter integrates the accelerometer, and takes a foot that carries weight to stay where it
is. The world's axes are the IMU's, and the floor is flat, at z = 0.
"""

import numpy as np

from onlooker.core.rotations import matrix_of
from onlooker.sim2real.g1.legs import IMU_POSITION, Feet, Legs
from onlooker.sim2real.g1.wire import State

_GRAVITY = np.array([0, 0, 9.81])
# The filter's rows. Its three axes are alike, and so share one covariance.
_IMU, _VELOCITY, _BIAS, _ANKLES = 0, 1, 2, slice(3, 5)
_MEASURED = np.array([[-1.0, 0, 0, 1, 0], [-1, 0, 0, 0, 1]])
_FIRST_SPREAD = np.array([0.0, 0.1, 0.05, 0.01, 0.01])
_LEG_NOISE = 0.012
# How far each wanders in a second.
_VELOCITY_WALK, _BIAS_WALK, _PLANTED_WALK, _SWINGING_WALK = 0.06, 0.01, 0.004, 4.0
_LIGHT, _FIRM = 0.08, 0.3
"""Shares of the weight on a foot, between which it comes to be trusted."""
_FLOOR_SECONDS, _LOAD_SECONDS = 0.15, 0.1
_LONGEST_FLIGHT = 1.0


class Estimator:
    def __init__(self) -> None:
        self._legs = Legs()
        self.position, self.velocity = np.zeros(3), np.zeros(3)
        self.load = 0.0
        """The share of the weight that the feet have carried of late."""
        self._feet: Feet | None = None
        self._rows, self._covariance = np.zeros((5, 3)), np.eye(5)
        self._time = self._touched = 0.0

    def restart(self, position: np.ndarray, velocity: np.ndarray) -> None:
        """Go on from here at the next state."""
        self.position, self.velocity, self._feet = position, velocity, None

    def shift(self, offset: np.ndarray) -> None:
        self._rows[_IMU] += offset
        self._rows[_ANKLES] += offset
        self.position = self.position + offset

    @property
    def between_feet(self) -> np.ndarray:
        return np.asarray(self._rows[_ANKLES].mean(axis=0))

    def update(self, state: State, time: float) -> None:
        pelvis = matrix_of(state.quat_wxyz)
        feet = self._legs.feet(state.joint_pos, state.torque, pelvis)
        (x, y, z), (u, v, w) = state.gyro, IMU_POSITION
        imu, swing = pelvis @ IMU_POSITION, pelvis @ (y * w - z * v, z * u - x * w, x * v - y * u)
        heights = feet.ankles[:, 2] + (feet.turns @ feet.pressed)[:, 2, 0]
        trust = ((feet.loads - _LIGHT) / (_FIRM - _LIGHT)).clip(0, 1)
        seconds, self._time = max(time - self._time, 0.0), time
        if trust.any():
            self._touched = time
        if self._feet is not None and time - self._touched > _LONGEST_FLIGHT:
            self.restart(np.r_[self.position[:2], -heights.min()], np.zeros(3))  # It hangs.

        if self._feet is None:
            position = self.position if self.position[2] else np.array([0, 0, -heights.min()])
            self._rows[:] = position + imu, self.velocity + swing, 0 * imu, *position + feet.ankles
            self._covariance, self.load = np.diag(_FIRST_SPREAD**2), float(feet.loads.sum())
        else:
            # A foot rolls over its centre of pressure, and that moves the ankle.
            pivots = (self._feet.pressed + feet.pressed) / 2
            self._rows[_ANKLES] += ((self._feet.turns - feet.turns) @ pivots)[..., 0]
            self._predict(pelvis @ state.accel - _GRAVITY, trust, seconds)
            self._correct(feet.ankles - imu)
            above = self._rows[_IMU, 2] - imu[2] + heights
            sinking = trust @ above * min(seconds / _FLOOR_SECONDS, 0.5)
            self.shift(np.array([0, 0, -sinking]))
            self.load += float(feet.loads.sum() - self.load) * min(seconds / _LOAD_SECONDS, 1)
        self._feet = feet
        self.position, self.velocity = self._rows[_IMU] - imu, self._rows[_VELOCITY] - swing

    def _predict(self, acceleration: np.ndarray, trust: np.ndarray, seconds: float) -> None:
        step = np.eye(5)
        step[_IMU, _VELOCITY], step[_VELOCITY, _BIAS] = seconds, -seconds
        self._rows = step @ self._rows
        self._rows[_IMU] += acceleration * (seconds**2 / 2)
        self._rows[_VELOCITY] += acceleration * seconds
        slipping = _SWINGING_WALK * (_PLANTED_WALK / _SWINGING_WALK) ** trust
        walks = np.array([0, _VELOCITY_WALK, _BIAS_WALK, *slipping])
        self._covariance = step @ self._covariance @ step.T + np.diag(walks**2 * seconds)

    def _correct(self, ankles: np.ndarray) -> None:
        shared = _MEASURED @ self._covariance
        gain = np.linalg.solve(shared @ _MEASURED.T + _LEG_NOISE**2 * np.eye(2), shared).T
        self._rows += gain @ (ankles - _MEASURED @ self._rows)
        covariance = self._covariance - gain @ shared
        self._covariance = (covariance + covariance.T) / 2
