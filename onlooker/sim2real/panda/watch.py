"""The supervisor's newest inputs, and whether the arm may move on them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from onlooker.core import panda
from onlooker.core.rig import ArmControl
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.goal import Goal
from onlooker.sim2real.panda.kinematics import hand_matrix
from onlooker.sim2real.panda.limits import Limits

Mode = Literal["move", "idle", "guiding", "reflex", "user_stopped"]

PRESSED = "The stop button is pressed."
_NOT_MOVING: dict[Mode, str] = {
    "idle": f"No controller holds the arm. Start one, or call {topics.RECOVER}.",
    "guiding": "The arm is being guided. Let go of it.",
    "reflex": f"The arm has stopped itself with a reflex. Clear the way and call {topics.RECOVER}.",
    "user_stopped": f"The arm's own stop button is pressed. Release it and call {topics.RECOVER}.",
}
_OUTSIDE, _AT_STOP, _TOP_SPEED_SHARE, _TOOL_TOLERANCE = 0.05, 0.01, 0.95, 0.005


class Reading(NamedTuple):
    time: float
    positions: np.ndarray
    speeds: np.ndarray

    def fault(self, topic: str) -> str | None:
        finite = np.isfinite(self.positions).all() and np.isfinite(self.speeds).all()
        return None if finite else f"A value on {topic} is not finite."


class DriverState(NamedTuple):
    """Joint states keep coming when the arm has stopped itself. Only this tells."""

    time: float
    mode: Mode
    joints: np.ndarray
    tool: np.ndarray
    """The frame (4, 4) that the controller takes to its target."""


class Watch:
    def __init__(self, arm: ArmControl, limits: Limits, dry_run: bool = False) -> None:
        self._arm, self._limits, self._dry_run = arm, limits, dry_run
        self.joints: Reading | None = None
        self.fingers: Reading | None = None
        self.driver: DriverState | None = None
        self.goal: Goal | None = None
        self.stop_pressed = False
        self.unreadable: str | None = None
        """What is wrong with the newest joint states."""

    def joints_fault(self, now: float) -> str | None:
        """Why the hand's place is unknown."""
        timeout = self._limits.joints_timeout
        return self.unreadable or _unusable(topics.JOINT_STATES, self.joints, now, timeout)

    def recovery_fault(self, now: float) -> str | None:
        """multipanda_ros2 does not catch the arm's refusal to recover in these two modes."""
        return _first(self._arm_faults(now, ("guiding", "user_stopped")))

    def fault(self, now: float) -> str | None:
        return _first(self._faults(now))

    def _arm_faults(self, now: float, bad_modes: tuple[Mode, ...]) -> Iterator[str | None]:
        """Each test relies on those before it having passed."""
        driver = self.driver
        yield PRESSED if self.stop_pressed else None
        yield self.joints_fault(now)
        yield _late(topics.ROBOT_STATE, driver and driver.time, now, self._limits.driver_timeout)
        assert driver
        if driver.mode in bad_modes:
            yield _NOT_MOVING[driver.mode]
        # With another tool frame, the first target would pull the arm by the difference.
        if not np.abs(driver.tool - hand_matrix(driver.joints)).max() < _TOOL_TOLERANCE:
            yield "The arm's end effector is not the Franka Hand's. Choose that one in Desk."

    def _faults(self, now: float) -> Iterator[str | None]:
        limits, joints, goal = self._limits, self.joints, self.goal
        yield from self._arm_faults(now, () if self._dry_run else tuple(_NOT_MOVING))
        yield _unusable(topics.FINGER_STATES, self.fingers, now, limits.driver_timeout)
        heard = goal.time if goal else None
        yield _late("the policy's process", heard, now, limits.policy_timeout)
        assert goal and joints
        yield _late("the camera", goal.observed, now, limits.camera_timeout)
        room = np.minimum(panda.JOINT_HIGH - joints.positions, joints.positions - panda.JOINT_LOW)
        if room.min() < _AT_STOP:
            yield f"{panda.JOINT_NAMES[room.argmin()]} is at the end of its range. Guide it back."
        pace = np.abs(joints.speeds) / panda.MAX_JOINT_SPEED
        if pace.max() > _TOP_SPEED_SHARE:
            yield f"{panda.JOINT_NAMES[pace.argmax()]} is near its top speed."
        hand = hand_matrix(joints.positions)[:3, 3]
        inside = hand.clip(self._arm.workspace_low, self._arm.workspace_high)
        if np.linalg.norm(hand - inside) > _OUTSIDE:
            yield f"The hand, at {hand.round(2).tolist()} m, is outside the workspace. Guide it in."


def _first(faults: Iterator[str | None]) -> str | None:
    return next(filter(None, faults), None)


def _unusable(topic: str, reading: Reading | None, now: float, timeout: float) -> str | None:
    if reading is None:
        return _late(topic, None, now, timeout)
    return reading.fault(topic) or _late(topic, reading.time, now, timeout)


def _late(source: str, time: float | None, now: float, timeout: float) -> str | None:
    if time is None:
        return f"Nothing has come from {source}."
    if time - now > timeout:
        return f"The stamps from {source} are {time - now:.2f} s ahead. Synchronise the clocks."
    if not now - time <= timeout:
        return f"Nothing new has come from {source} for {now - time:.2f} s."
    return None
