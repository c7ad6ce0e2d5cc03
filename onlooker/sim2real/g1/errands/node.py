"""The node that plans from the G1's camera, shows the plan, and hands it over once confirmed."""

import json
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from nav_msgs.msg import Path as Route
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from unitree_hg.msg import LowState
from visualization_msgs.msg import MarkerArray

from onlooker.sim2real.g1 import topics as g1
from onlooker.sim2real.g1.errands import topics
from onlooker.sim2real.g1.errands.settings import Settings as Settings
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.link import NEWEST
from onlooker.sim2real.g1.wire import State
from onlooker.sim2real.ros import messages
from onlooker.sim2real.ros.node import LATCHED, Node, run
from onlooker.sim2real.ros.services import offer
from onlooker.sim2real.ros.topics import HEARTBEAT, STATUS
from onlooker.sim2real.seeing.markers import to_markers
from onlooker.sim2real.seeing.sketch import Sketch
from onlooker.sim2real.seeing.wire import DEBUG_IMAGE_TOPIC, MARKERS_TOPIC

if TYPE_CHECKING:
    from onlooker.sim2real.g1.errands.dispatcher import Dispatcher

_REDRAW_SECONDS, _MARKER_SIZE, _NICENESS = 0.5, 5.0, 10


class GeneratorNode(Node):
    def __init__(self) -> None:
        super().__init__("generator")
        self._settings, publisher = self.settings(Settings), self.create_publisher
        if self._follows:  # A rehearsal has no network, and would spend minutes trying it.
            os.environ["HF_HUB_OFFLINE"] = "1"
        else:
            os.nice(_NICENESS)  # Planning must not hold up the policy node.
        self._plans = publisher(String, topics.PLAN, LATCHED)
        self._routes = publisher(Route, topics.ROUTE, LATCHED)
        self._markers = publisher(MarkerArray, MARKERS_TOPIC, 1)
        self._pictures = publisher(Image, DEBUG_IMAGE_TOPIC, 1)
        self._motions = publisher(String, g1.PLACED_MOTION, 1)
        self._dispatcher: Dispatcher | None = None
        self._state = self._beat = None
        self._sketch = Sketch()

    def step(self) -> None:
        if self._dispatcher is None:
            self._start()
        elif self._follows:
            super().step()
        else:  # To wake for each of the robot's states would take time from the policy node.
            time.sleep(PERIOD / 2)
            self._handle_ready()

    def _start(self) -> None:
        """The robot may stand by now, and a node that fails as it is made would have it damped."""
        self.get_logger().info("Loading the models.")
        from onlooker.sim2real.g1.errands.dispatcher import Dispatcher
        from onlooker.sim2real.g1.errands.planning import Planning

        settings, subscribe = self._settings, self.create_subscription
        self._dispatcher = dispatcher = Dispatcher(
            settings,
            Planning(settings),
            self.now,
            self._announce,
            lambda file: self._motions.publish(String(data=str(file))),
        )
        policy = ReliabilityPolicy.RELIABLE if settings.reliable else ReliabilityPolicy.BEST_EFFORT
        feed, qos = dispatcher.feed, QoSProfile(depth=1, reliability=policy)

        def on_image(image: Image) -> None:
            feed.add(image, messages.seconds_of(image.header.stamp), self.now())

        subscribe(Image, settings.colour_topic, on_image, qos)
        subscribe(CameraInfo, settings.info_topic, lambda info: setattr(feed, "info", info), qos)
        subscribe(LowState, g1.STATE, lambda raw: setattr(self, "_state", raw), NEWEST, raw=True)
        subscribe(String, HEARTBEAT, lambda beat: setattr(self, "_beat", beat.data), 1)
        subscribe(String, STATUS, lambda new: dispatcher.hear_status(json.loads(new.data)), LATCHED)
        subscribe(String, topics.INSTRUCTION, lambda said: dispatcher.instruct(said.data), 10)
        offer(self, topics.MAKE, dispatcher.make)
        offer(self, topics.CONFIRM, dispatcher.confirm)
        offer(self, topics.DISCARD, dispatcher.discard)
        self.every(PERIOD, lambda: self._tend(dispatcher))
        self.every(_REDRAW_SECONDS, self._draw)

    def _tend(self, dispatcher: "Dispatcher") -> None:
        if self._state and self._beat and (beat := Heartbeat.decode(self._beat)):
            with suppress(ValueError):  # The policy node reports a state that cannot be read.
                dispatcher.stance.add(self.now(), beat, State.decode(self._state))
            self._state = self._beat = None
        dispatcher.tend()

    def _announce(self, status: dict[str, Any]) -> None:
        shown = self._dispatcher and self._dispatcher.offer
        head = messages.header(self.now(), topics.FRAME)
        route = zip(*shown.plan.route(), strict=True) if shown else ()
        poses = [messages.to_pose_stamped(*pose, head) for pose in route]
        self._routes.publish(Route(header=head, poses=poses))
        self._sketch = Sketch(shown.plan.outlines() if shown else ())
        self._draw()
        self._plans.publish(messages.json_message(status))
        said = f" ({status['instruction']!r})" if status["instruction"] else ""
        self.get_logger().info(f"{status['state']}{said}: {status['reason']}")

    def _draw(self) -> None:
        now, picture = self.now(), self._dispatcher.picture if self._dispatcher else None
        if self._markers.get_subscription_count():
            self._markers.publish(to_markers(self._sketch, now, topics.FRAME, _MARKER_SIZE))
        if picture is not None and self._pictures.get_subscription_count():
            self._pictures.publish(messages.to_image(picture, messages.header(now, topics.FRAME)))


def main() -> None:
    run(GeneratorNode)


if __name__ == "__main__":
    main()
