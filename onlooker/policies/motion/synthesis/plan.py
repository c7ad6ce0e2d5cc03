"""What a clip is to do, before it is balanced and solved for joint angles."""

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core import g1

GRAVITY = 9.81
SIDES = np.array([1.0, -1.0])
"""The sign of y on the left and on the right."""
STANCE_WIDTH = 0.237
REST = 0.7
"""Seconds of standing at each end of a clip."""
WAIST, ARMS = slice(12, 15), (slice(15, 22), slice(22, 29))
WAIST_YAW, WAIST_ROLL, WAIST_PITCH = range(WAIST.start, WAIST.stop)
_TOE = np.array([0.12, -0.027])  # Forward and up, from the ankle to where the foot rolls.
_HEEL_RISE_SECONDS = 0.14


class Plan:
    """A robot that stands still at the origin, until moves are written into its arrays."""

    def __init__(self, seconds: float) -> None:
        frames = round(seconds * g1.RATE_HZ) + 1
        self.times = np.arange(frames) / g1.RATE_HZ
        self.end = float(self.times[-1]) - REST
        self.feet = np.tile(
            [(0, s * STANCE_WIDTH / 2, g1.ANKLE_HEIGHT) for s in SIDES], (frames, 1, 1)
        )
        """(T, 2, 3): the ankles, before the heels rise."""
        self.foot_yaw = np.zeros((frames, 2))
        self.foot_pitch = np.zeros((frames, 2))
        self.heel_rise = np.zeros((frames, 2))
        self.to_swing = np.full((frames, 2), np.inf)
        """Seconds from each foot's nearest swing; negative in the air."""
        self.height = np.full(frames, g1.STANDING_HEIGHT)
        self.lean = np.zeros((frames, 3))
        """The pelvis's yaw, pitch and roll, from the heading of the feet."""
        self.sway = np.zeros((frames, 2))
        """Moves the centre of pressure within the feet."""
        self.seat, self.borne = np.zeros((frames, 2)), np.zeros(frames)
        """Where the pelvis is held whatever its balance, and how wholly, from 0 to 1."""
        self.joints = np.tile(g1.STANDING_JOINTS, (frames, 1))
        """Those of the waist and arms are kept; those of the legs are solved for."""

    def step(
        self,
        foot: int,
        lift: float,
        land: float,
        place: np.ndarray,
        clearance: float,
        heel_rise: float = 0.0,
    ) -> None:
        """Swing a foot to `place` (x, y, yaw), and leave it there. Steps are given in order."""
        phase = np.clip((self.times - lift) / (land - lift), 0, 1)
        done = phase**2 * (3 - 2 * phase)
        self.feet[:, foot, :2] += done[:, None] * (place[:2] - self.feet[-1, foot, :2])
        self.foot_yaw[:, foot] += done * (place[2] - self.foot_yaw[-1, foot])
        self.feet[:, foot, 2] += clearance * np.abs(np.sin(np.pi * phase)) ** 1.5
        rise = [lift - _HEEL_RISE_SECONDS, lift + 0.2 * (land - lift), lift + 0.8 * (land - lift)]
        self.heel_rise[:, foot] += self.through(rise, [0, heel_rise, 0])
        away = np.maximum(lift - self.times, self.times - land)
        self.to_swing[:, foot] = np.minimum(self.to_swing[:, foot], away)

    def through(self, times: ArrayLike, values: ArrayLike) -> np.ndarray:
        """A curve that comes to rest at each of the values in turn, with the least jerk."""
        points = np.asarray(values, float)
        index = np.interp(self.times, np.asarray(times, float), np.arange(len(points)))
        before = np.minimum(index.astype(int), len(points) - 2)
        s = index - before
        done = s**3 * (10 - 15 * s + 6 * s**2)
        return np.asarray(points[before] + (done * (points[before + 1] - points[before]).T).T)

    def during(self, start: float, stop: float, ramp: float) -> np.ndarray:
        """Rises from 0 to 1 after `start`, and is back at 0 by `stop`."""
        ramp = min(ramp, 0.49 * (stop - start))
        return self.through([start, start + ramp, stop - ramp, stop], [0, 1, 1, 0])

    def ankles(self) -> np.ndarray:
        """(T, 2, 3), with each foot rolled about its toe."""
        cos, sin = np.cos(self.heel_rise), np.sin(self.heel_rise)
        forward = _TOE[0] * (1 - cos) - _TOE[1] * sin
        up = _TOE[1] * (1 - cos) + _TOE[0] * sin
        shift = [forward * np.cos(self.foot_yaw), forward * np.sin(self.foot_yaw), up]
        return np.asarray(self.feet + np.stack(shift, axis=-1))


def turned(yaw: ArrayLike, x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """(..., 2): a level vector, given in a frame that faces `yaw`, in the world's frame."""
    vector = np.exp(1j * np.asarray(yaw)) * (np.asarray(x) + 1j * np.asarray(y))
    return np.stack([vector.real, vector.imag], axis=-1)
