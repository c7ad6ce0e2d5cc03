"""All that stands between a policy and the Panda, with no ROS in it.

    disarmed, holding ─ arm ─▶ armed ─ fault, stop or disarm ─▶ braking ─▶ holding or disarmed
    disarmed, holding ─ recover ─▶ recovering ─▶ disarmed

While disarmed or holding it sends nothing: the impedance controller keeps the last target.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import ArmControl
from onlooker.sim2real.panda.goal import Goal
from onlooker.sim2real.panda.kinematics import Pose, hand_pose
from onlooker.sim2real.panda.limits import Limits
from onlooker.sim2real.panda.shaping import Shaper
from onlooker.sim2real.panda.watch import PRESSED, Watch

State = Literal["disarmed", "armed", "braking", "holding", "recovering"]

_OPEN = panda.MAX_OPENING - 0.01
_YIELD_SECONDS, _RESET_SECONDS, _RECOVERY_SECONDS = 0.3, 0.2, 10.0
_PULLING, _STILL = 0.02, 0.003


class Status(NamedTuple):
    state: State
    reason: str
    time: float


class Output(NamedTuple):
    target: Pose | None = None
    grasp: bool | None = None
    """A new command for the gripper. Answer it with `gripper_finished`."""
    recover: bool = False
    """Call the driver's error recovery. Answer it with `recovery_finished`."""


class Supervisor:
    """Keep `watch` up to date, and call `step` at the command rate."""

    def __init__(
        self,
        arm: ArmControl,
        limits: Limits,
        report: Callable[[Status], None],
        dry_run: bool = False,
    ) -> None:
        self._arm, self._limits, self._report, self._dry_run = arm, limits, report, dry_run
        self.watch = Watch(arm, limits, dry_run)
        self._gripper_busy_since: float | None = None
        self._enter("disarmed", "It has not been armed yet.", 0.0)

    def arm(self, now: float) -> None:
        self._check_idle()
        if fault := self.watch.fault(now):
            raise OnlookerError(fault)
        assert self.watch.fingers
        if self.watch.fingers.positions.sum() < _OPEN:
            raise OnlookerError("The gripper is closed. Take what it holds, and open it.")
        self._goal = self._hand()
        self._shaper = Shaper(self._goal, self._arm, self._limits)
        self._last_moved = now, self._goal.position
        self._grasping = self._wants_grasp = False
        self._gripper_busy_since, self._last_saw = None, now
        self._enter("armed", "The operator armed it.", now)

    def disarm(self, now: float) -> None:
        self.stop(now, "The operator disarmed it.", "disarmed")
        if self.status.state == "holding":
            self._enter("disarmed", "The operator disarmed it.", now)

    def stop(self, now: float, reason: str, then: State = "holding") -> None:
        if self.status.state == "armed":
            self._after_braking = then
            self._enter("braking", reason, now)
        elif self.status.state == "recovering":
            self._enter(then, reason, now)

    def press_stop(self, now: float, pressed: bool) -> None:
        """Letting go starts nothing."""
        self.watch.stop_pressed = pressed
        if pressed:
            self.stop(now, PRESSED)

    def recover(self, now: float) -> None:
        """The driver resumes its old target on recovery, so the hand's pose is sent first."""
        self._check_idle()
        if fault := self.watch.recovery_fault(now):
            raise OnlookerError(fault)
        self._recovery_called = False
        self._enter("recovering", "The operator asked for recovery.", now)

    def receive(self, goal: Goal, now: float) -> None:
        self.watch.goal = goal
        if self.status.state != "armed" or goal.attempt != self.status.time:
            return
        if not goal.blind:
            self._last_saw = now
        if fault := goal.fault():
            self.stop(now, fault)
        elif now - self._last_saw > self._limits.blind_timeout:
            # Otherwise the arm would start as soon as somebody's hand put the object back.
            self.stop(now, goal.blind)
        elif goal.pose:
            quat = goal.pose.quat_wxyz / np.linalg.norm(goal.pose.quat_wxyz)
            self._goal, self._wants_grasp = Pose(goal.pose.position, quat), goal.grasp

    def gripper_finished(self, now: float, error: str | None) -> None:
        self._gripper_busy_since = None
        if error is not None:
            self.stop(now, f"The gripper failed: {error}")

    def recovery_finished(self, now: float, error: str | None) -> None:
        if self.status.state != "recovering":
            return
        if error is None:
            self._enter("disarmed", "The arm has recovered.", now)
        else:
            self.stop(now, f"Recovery failed: {error}")

    def step(self, now: float) -> Output:
        if self.status.state == "armed" and (fault := self.watch.fault(now) or self._stuck(now)):
            self.stop(now, fault)
        if self.status.state == "armed":
            return Output(self._follow(self._goal), self._gripper_command(now))
        if self.status.state == "braking":
            return Output(self._brake(now))
        if self.status.state == "recovering":
            return self._reset_target(now)
        return Output()

    def _brake(self, now: float) -> Pose:
        """The target first falls back to the hand, so that the arm does not go on pushing."""
        if now - self.status.time < _YIELD_SECONDS and not self.watch.joints_fault(now):
            return self._follow(self._hand())
        target = self._shaper.slow_down()
        if self._shaper.at_rest:
            self._enter(self._after_braking, self.status.reason, now)
        return target

    def _reset_target(self, now: float) -> Output:
        waited = now - self.status.time
        if self._recovery_called:
            if waited > _RECOVERY_SECONDS:
                self.stop(now, "The driver did not answer the call for recovery.")
            return Output()
        if fault := self.watch.recovery_fault(now):
            self.stop(now, fault)
            return Output()
        self._recovery_called = waited >= _RESET_SECONDS
        return Output(self._hand(), recover=self._recovery_called)

    def _gripper_command(self, now: float) -> bool | None:
        if self._wants_grasp == self._grasping or self._gripper_busy_since is not None:
            return None
        self._grasping, self._gripper_busy_since = self._wants_grasp, now
        return self._grasping

    def _stuck(self, now: float) -> str | None:
        busy, hand = self._gripper_busy_since, self._hand().position
        if busy is not None and now - busy > self._limits.gripper_timeout:
            return f"The gripper has not finished its command in {now - busy:.1f} s."
        since, place = self._last_moved
        pull = self._goal.position.clip(self._arm.workspace_low, self._arm.workspace_high) - hand
        if np.linalg.norm(pull) < _PULLING or np.linalg.norm(hand - place) > _STILL:
            self._last_moved = now, hand
        elif not self._dry_run and now - since > self._limits.blocked_timeout:
            return "The arm does not follow. Clear its way, and check the parameter `controller`."
        return None

    def _follow(self, goal: Pose) -> Pose:
        assert self.watch.joints
        return self._shaper.follow(goal, self.watch.joints.positions)

    def _hand(self) -> Pose:
        assert self.watch.joints
        return hand_pose(self.watch.joints.positions)

    def _check_idle(self) -> None:
        if self.status.state not in ("disarmed", "holding"):
            raise OnlookerError(f"The supervisor is {self.status.state}. Stop it, or wait.")

    def _enter(self, state: State, reason: str, now: float) -> None:
        self.status = Status(state, reason, now)
        self._report(self.status)
