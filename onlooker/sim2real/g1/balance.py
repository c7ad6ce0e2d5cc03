"""The tracker on a real body: its estimate, its course, and when it has lost them."""

import numpy as np

from onlooker.core.rotations import matrix_of
from onlooker.runtime.blending import heading_of
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.course import Clip, Course
from onlooker.sim2real.g1.estimator import Estimator
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.odometry import Delay
from onlooker.sim2real.g1.wire import State

# Each is a little wider than what `eval` counts as a failure.
_FALLEN_DROP, _FALLEN_TILT, _LOST_DISTANCE = 0.3, 0.9, 0.75
_SETTLING_SECONDS = 5.0


class Balance:
    """Begins by standing where the robot is."""

    def __init__(self, tracker: Tracker, estimator: Estimator, state: State) -> None:
        self.course, self._estimator, self._delay = Course(tracker), estimator, Delay()
        self.course.stand(*self._here(state))

    def brake(self, state: State) -> None:
        course = self.course
        if course.clip and course.cut is None:
            self.rejoin(course.clip, course.frame, course.frame, state)

    def rejoin(self, clip: Clip, cut: int, frame: int, state: State) -> None:
        self.course.brake(clip, cut, frame, *self._here(state))

    def warm_up(self, state: State) -> None:
        """The tracker sees its last action, and in mid-stride a blank one makes it stumble."""
        self.targets(state)
        self.course.playback.frame = 0

    def targets(self, state: State) -> np.ndarray:
        sensors = (state.joint_pos, state.joint_vel, state.quat_wxyz, state.gyro)
        return self.course.playback.act(*sensors, *self._delay(self._estimator))

    def settle(self, state: State) -> None:
        if self.course.clip is None or self.course.playback.finished:
            pelvis, heading = self._here(state)
            place = pelvis if self.course.seated else self._estimator.between_feet
            self.course.settle(place, heading, PERIOD / _SETTLING_SECONDS)

    def fall(self, state: State) -> str:
        position, quat_wxyz = self.course.pose
        # The chord between where the robot and the motion have the vertical.
        tilt = np.linalg.norm(matrix_of(state.quat_wxyz)[2] - matrix_of(quat_wxyz)[2])
        if tilt > _FALLEN_TILT:
            return f"a fall: the pelvis is tilted {np.degrees(2 * np.arcsin(tilt / 2)):.0f}° off"
        drop = position[2] - self._estimator.position[2]
        return f"a fall: the pelvis is {drop:.2f} m too low" if drop > _FALLEN_DROP else ""

    def straying(self) -> str:
        off = np.linalg.norm(self.course.pose[0] - self._estimator.position)
        return f"the robot is {off:.2f} m off the motion" if off > _LOST_DISTANCE else ""

    def _here(self, state: State) -> tuple[np.ndarray, float]:
        return self._estimator.position, float(heading_of(state.quat_wxyz))
