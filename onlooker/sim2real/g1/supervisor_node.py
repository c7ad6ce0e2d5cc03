"""The node that outlives the G1's policy node, and keeps the robot standing for it."""

from std_msgs.msg import String

from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.link import Link
from onlooker.sim2real.g1.settings import Settings as Settings
from onlooker.sim2real.g1.supervisor import Supervisor
from onlooker.sim2real.ros.node import run
from onlooker.sim2real.ros.topics import HEARTBEAT

_REPORT_SECONDS = 0.1


class SupervisorNode(Link[Supervisor]):
    def __init__(self) -> None:
        super().__init__("supervisor", Supervisor)
        self._stances = self.create_publisher(String, topics.SUPERVISION, 10)
        self.create_subscription(String, HEARTBEAT, self._on_heartbeat, 1)
        self.every(PERIOD, lambda: self.act(self.now()))
        self.every(_REPORT_SECONDS, self._report)

    def act(self, now: float) -> None:
        watching = not self.duty.in_charge
        if command := self.duty.command(now):
            self.send(command, now)
        if watching and self.duty.in_charge:
            self._report()
            # Until now the policy node has answered to this name.
            self.serve("damp")

    def on_stop(self, reason: str) -> None:
        super().on_stop(reason)
        self._report()

    def _report(self) -> None:
        self._stances.publish(String(data=self.duty.stance))

    def _on_heartbeat(self, message: String) -> None:
        if beat := Heartbeat.decode(message.data):
            self.duty.hear(beat, self.now())


def main() -> None:
    run(SupervisorNode)


if __name__ == "__main__":
    main()
