"""The node that runs a tracker on the G1."""

from contextlib import suppress

from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.subscription import Subscription
from std_msgs.msg import Bool, String
from unitree_api.msg import Request, Response
from unitree_hg.msg import LowCmd

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.console import REQUESTS
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.link import Link
from onlooker.sim2real.g1.modes import DAMP, PASSIVE
from onlooker.sim2real.g1.pilot import Pilot
from onlooker.sim2real.g1.settings import Settings as Settings
from onlooker.sim2real.g1.wire import Command
from onlooker.sim2real.ros.messages import pose_of, seconds_of
from onlooker.sim2real.ros.node import Node, run
from onlooker.sim2real.ros.topics import HEARTBEAT, STOP_BUTTON


class PolicyNode(Link[Pilot]):
    def __init__(self) -> None:
        super().__init__("policy", Pilot)
        pilot, settings, subscribe = self.duty, self.duty.settings, self.create_subscription
        self._rivals: Subscription | None = None
        self._heartbeats = self.create_publisher(String, HEARTBEAT, 10)
        subscribe(String, topics.SUPERVISION, self._on_supervision, 10)
        subscribe(String, topics.MOTION, lambda file: pilot.send_motion(file.data), 100)
        subscribe(String, topics.PLACED_MOTION, lambda file: pilot.send_placed(file.data), 1)
        subscribe(Bool, STOP_BUTTON, lambda pressed: pilot.stop_button(pressed.data), 10)
        if settings.odometry_topic:
            subscribe(Odometry, settings.odometry_topic, self._on_odometry, qos_profile_sensor_data)
        if not settings.dry_run:
            self._switcher = self.create_publisher(Request, topics.SWITCHER_REQUEST, 10)
            subscribe(Response, topics.SWITCHER_RESPONSE, self._on_switcher, 10)
        for request in REQUESTS:
            self.serve(request)
        self.every(PERIOD, self._tend)
        pilot.announce()

    def act(self, now: float) -> None:
        if self.duty.act(now, self.send):
            self._beat(now)

    def _tend(self) -> None:
        now = self.now()
        if self.duty.controller.arming and self.count_publishers(HEARTBEAT) > 1:
            self.duty.controller.damp("another policy node is running. Stop it")
        if due := self.duty.tend(now):
            request = Request(parameter="{}")
            request.header.identity.id, request.header.identity.api_id = due
            self._switcher.publish(request)
        self.act(now)
        if self.duty.is_heartbeat_due(now):
            self._beat(now)
        self._listen_for_rivals()

    def _listen_for_rivals(self) -> None:
        """Only while it could be armed: to read its own commands would delay the next."""
        idle = self.duty.controller.mode in (PASSIVE, DAMP) and not self.duty.settings.dry_run
        if idle and not self._rivals:
            self._rivals = self.create_subscription(
                LowCmd, topics.COMMAND, self._on_command, qos_profile_sensor_data, raw=True
            )
        elif self._rivals and not idle:
            self.destroy_subscription(self._rivals)
            self._rivals = None

    def _on_command(self, message: bytes) -> None:
        with suppress(ValueError):  # The robot ignores such a command too.
            self.duty.hear_command(Command.decode(message), self.now())

    def _beat(self, now: float) -> None:
        self._heartbeats.publish(String(data=self.duty.heartbeat(now).encode()))

    def _on_supervision(self, stance: String) -> None:
        self.duty.hear_supervisor(stance.data, self.now())
        if self.duty.relieved and not self.duty.ending:
            raise OnlookerError(
                "The supervisor has taken the robot, because this node fell silent. Hoist the "
                "robot, and start the launch again on a computer that does nothing else."
            )

    def _on_odometry(self, message: Odometry) -> None:
        now, age = self.now(), Node.now(self) - seconds_of(message.header.stamp)
        self.duty.hear_odometry(pose_of(message.pose.pose), now - age, now)

    def _on_switcher(self, response: Response) -> None:
        if release := self.duty.release:
            identity, code = response.header.identity, response.header.status.code
            release.hear(identity.id, identity.api_id, code, response.data)


def main() -> None:
    run(PolicyNode)


if __name__ == "__main__":
    main()
