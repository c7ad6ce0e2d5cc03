"""Whether the G1 stands still and where, from what its policy node and its sensors report."""

from collections import deque
from typing import Any

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.rotations import angle_between
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.g1.modes import STAND
from onlooker.sim2real.g1.wire import State

_STILL_SECONDS, _LATELY_SECONDS, _SILENT_SECONDS = 0.5, 0.2, 0.3
_LEAST_READINGS, _READINGS_KEPT = 10, 5 * g1.RATE_HZ
_SWAY, _MOVED = (0.015, 0.025), (0.05, 0.05)  # Metres and radians.


class Stance:
    """A pose is the pelvis's, in the policy node's frame, and then the joints.

    It is a mean over time: one IMU reading would misplace a thing 3 m away by 10 cm.
    """

    def __init__(self) -> None:
        self.status: dict[str, Any] = {}
        self._poses: deque[tuple[float, np.ndarray]] = deque(maxlen=_READINGS_KEPT)
        self._stepping = False

    def add(self, now: float, beat: Heartbeat, state: State) -> None:
        self._stepping = bool(beat.playing)
        if state.usable:
            self._poses.append((now, np.r_[beat.position, state.quat_wxyz, state.joint_pos]))

    def check(self, now: float) -> None:
        """Raises why the robot could not start a motion now."""
        status = self.status
        if not (status and self._poses) or now - self._poses[-1][0] > _SILENT_SECONDS:
            raise OnlookerError("The robot or its policy node is silent. Check the link.")
        if status["seated"]:
            raise OnlookerError("The robot is seated, and cannot get up. Damp, and hoist it.")
        if status["state"] != STAND:
            raise OnlookerError(f"The robot is in {status['state']}. Have it stand first.")
        if status["barred"]:
            raise OnlookerError(f"The robot may not move: {status['barred']}.")
        if self._stepping:
            raise OnlookerError("The robot is still coming to a stand. Wait for it.")

    def still_at(self, time: float) -> np.ndarray:
        poses = self._between(time - _STILL_SECONDS, time)
        if len(poses) < _LEAST_READINGS:
            raise OnlookerError("Too few states came before the picture. Check the link.")
        earlier, later = np.array_split(poses, 2)
        if change := _change(_mean(earlier), _mean(later), _SWAY):
            raise OnlookerError(f"The robot is not standing still: it moves by {change}. Wait.")
        return _mean(poses)

    def check_unmoved(self, pose: np.ndarray) -> None:
        last = self._poses[-1][0]
        if change := _change(pose, _mean(self._between(last - _LATELY_SECONDS, last)), _MOVED):
            raise OnlookerError(f"The robot has moved by {change} since the picture.")

    def _between(self, start: float, end: float) -> np.ndarray:
        return np.array([pose for time, pose in self._poses if start <= time <= end])


def _mean(poses: np.ndarray) -> np.ndarray:
    mean, quats = poses.mean(axis=0), poses[:, 3:7]
    summed = np.sign(quats @ quats[0]) @ quats
    mean[3:7] = summed / np.linalg.norm(summed)
    return np.asarray(mean)


def _change(old: np.ndarray, new: np.ndarray, most: tuple[float, float]) -> str:
    metres, angle = np.linalg.norm(new[:3] - old[:3]), angle_between(old[3:7], new[3:7])
    exceeds = metres > most[0] or angle > most[1]
    return f"{100 * metres:.0f} cm and {np.degrees(angle):.0f}°" if exceeds else ""
