"""What the policy node and the supervisor share: the G1's two topics, and the status."""

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from unitree_hg.msg import LowCmd, LowState

from onlooker.core import g1
from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.console import Console
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.variants import open_tracker
from onlooker.sim2real.g1.wire import Command, State
from onlooker.sim2real.ros.messages import header, json_message, to_joint_state
from onlooker.sim2real.ros.node import LATCHED, Node
from onlooker.sim2real.ros.topics import STATUS

Duty = TypeVar("Duty", bound=Console)
# A late state is worth less than the next one, and this matches any publisher.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_SHOWN_SECONDS = 1.0


class Link(Node, Generic[Duty]):
    def __init__(self, name: str, make_duty: Callable[..., Duty]) -> None:
        self._epoch = time.time() - time.monotonic()
        super().__init__(name)
        settings = self.settings(Settings)
        self.duty = make_duty(open_tracker(settings.policy), settings, self._announce)
        self._statuses = self.create_publisher(String, STATUS, LATCHED)
        # A dry run has no publisher that a robot listens to.
        kind, topic = (
            (JointState, topics.DRY_TARGETS) if settings.dry_run else (LowCmd, topics.COMMAND)
        )
        self._commands, self._shown = self.create_publisher(kind, topic, 10), 0.0
        self.create_subscription(LowState, topics.STATE, self._on_state, NEWEST, raw=True)

    def now(self) -> float:
        """A system clock that is set while the robot stands must not pass for a silence."""
        return super().now() if self._follows else self._epoch + time.monotonic()

    def on_stop(self, reason: str) -> None:
        self.duty.end(reason, self.now())

    def is_safe(self) -> bool:
        return self.duty.safe

    def close(self) -> None:
        if command := self.duty.last_command():
            self.send(command, self.now())

    def serve(self, request: str) -> None:
        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = self.duty.request(request, "a service")
            return response

        self.create_service(Trigger, topics.service(request), answer)

    def act(self, now: float) -> None:
        """Called after each state."""
        raise NotImplementedError

    def send(self, command: Command, now: float) -> None:
        if not self.duty.settings.dry_run:
            self._commands.publish(command.encode())
        elif state := self.duty.controller.state:
            self._show(command, state, now)

    def _on_state(self, message: bytes) -> None:
        now = self.now()
        try:
            state = State.decode(message)
        except ValueError as error:
            self.get_logger().error(f"A state is dropped: {error}.", throttle_duration_sec=1)
            return
        self.duty.sense(state, now)
        self.act(now)

    def _show(self, command: Command, state: State, now: float) -> None:
        torque = command.stiffness * (command.target - state.joint_pos)
        torque -= command.damping * state.joint_vel
        message = to_joint_state(g1.JOINT_NAMES, command.target, header(now))
        message.effort = torque.tolist()
        self._commands.publish(message)
        if now >= self._shown:
            self._shown, most = now + _SHOWN_SECONDS, abs(torque).argmax()
            self.get_logger().info(
                f"Dry run: the most torque would be {torque[most]:.1f} N m, on "
                f"{g1.JOINT_NAMES[most]} ({state.joint_pos[most]:.2f} to "
                f"{command.target[most]:.2f} rad)."
            )

    def _announce(self, status: dict[str, Any]) -> None:
        self._statuses.publish(json_message(status))
        if "refusal" in status:
            self.get_logger().warning(status["refusal"])
            return
        notes = [status["reason"], status["barred"], *(f"next: {n}" for n in status["queue"][:1])]
        self.get_logger().info(f"{status['state']}: {'; '.join(filter(None, notes))}")
