"""Publishes the learned reward's progress and stage. Nothing that moves the arm reads them."""

from dataclasses import dataclass
from pathlib import Path

from std_msgs.msg import Empty, Float32, Int32, String

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.ros.node import Node, run
from onlooker.sim2real.seeing import wire
from onlooker.sim2real.seeing.progress import PolicyFollower, RewardFollower


@dataclass(frozen=True)
class Settings:
    policy: Path | None = None
    reward: Path | None = None
    """A `reward.onnx`, to judge by in place of the reward inside the policy."""


class MonitorNode(Node):
    def __init__(self) -> None:
        super().__init__("monitor")
        settings = self.settings(Settings)
        self._judge: RewardFollower | PolicyFollower
        if settings.reward:
            self._judge = RewardFollower(settings.reward)
        elif settings.policy:
            self._judge = PolicyFollower(settings.policy)
        else:
            raise OnlookerError("The monitor has nothing to judge by. Give it a policy or reward.")
        self._stage: int | None = None
        self._progress = self.create_publisher(Float32, wire.PROGRESS_TOPIC, 10)
        self._stages = self.create_publisher(Int32, wire.STAGE_TOPIC, 10)
        self.create_subscription(Empty, wire.FORGET_TOPIC, self._forget, 10)
        self.create_subscription(String, wire.GRAPH_TOPIC, self._on_graph, 1)

    def _forget(self, _: Empty) -> None:
        self._judge.reset()
        self._stage = None

    def _on_graph(self, message: String) -> None:
        try:
            standing = self._judge.update(wire.decode_graph(message.data))
        except OnlookerError as error:
            self.get_logger().error(str(error), throttle_duration_sec=5)
            return
        if standing is None:
            return
        self._progress.publish(Float32(data=standing.progress))
        self._stages.publish(Int32(data=standing.stage))
        if standing.stage != self._stage:
            self._stage, stages = standing.stage, self._judge.stages
            mover = stages[standing.stage].mover
            self.get_logger().info(f"Stage {standing.stage + 1} of {len(stages)}: {mover}")


def main() -> None:
    run(MonitorNode)


if __name__ == "__main__":
    main()
