"""The node that writes a deployment's bag and its tally of trials."""

import json
import re
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import rclpy
from rosbags.typesys import Stores, get_typestore
from std_msgs.msg import String

from onlooker.core.errors import OnlookerError
from onlooker.perception.ros_images import IMAGE_MESSAGES
from onlooker.sim2real.g1 import topics as g1
from onlooker.sim2real.panda import topics as panda
from onlooker.sim2real.recording import names
from onlooker.sim2real.recording.bag import BagWriter
from onlooker.sim2real.recording.tally import Tally
from onlooker.sim2real.recording.taps import Tap, register_type
from onlooker.sim2real.ros.messages import json_message
from onlooker.sim2real.ros.node import Node, run
from onlooker.sim2real.ros.services import offer
from onlooker.sim2real.ros.topics import TRIAL

_ROUND_SECONDS = 0.25
_STRAGGLERS = 250_000_000
_REPLAYED = (g1.STATE, g1.COMMAND, panda.JOINT_STATES, panda.FINGER_STATES, panda.TARGET)


@dataclass(frozen=True)
class Settings:
    out: Path
    sim: bool = False
    topics: tuple[str, ...] = (
        "/onlooker/(?!lockstep|markers|debug_image).*",
        "/(clock|rosout|tf_static|lowstate|lowcmd)",
        "/(franka|panda_gripper)/joint_states",
        "/camera/camera/(color|aligned_depth_to_color)/(image_raw|camera_info)",
    )
    """Regular expressions. A listener on a driver's target would pass for the controller."""
    image_period: float = 0.0
    """Seconds between the images that are kept. With 0 there are none."""


class Logger(Node):
    def __init__(self) -> None:
        super().__init__("logger")
        self._settings = settings = self.settings(Settings)
        try:
            self._wanted = re.compile("|".join(settings.topics))
            self._bag: BagWriter | None = BagWriter(settings.out / names.BAG)
            self._tally = Tally(settings.out / names.TRIALS)
        except re.error as error:
            raise OnlookerError(f"topics has a faulty regular expression ({error}).") from error
        except OSError as error:
            raise OnlookerError(f"{error}. Choose another out.") from error
        # No executor sees this node, so its messages wait until they are fetched.
        self._listener = rclpy.create_node(
            "_logger_taps",
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._usual_names = {self.resolve_topic_name(name): name for name in _REPLAYED}
        self._types = get_typestore(Stores.EMPTY)
        self._taps: dict[str, Tap] = {}
        self._seen: set[str] = set()
        self._next_round = 0.0
        self._own_marks: set[str] = set()
        self._marks = self.create_publisher(String, TRIAL, 10)
        self.create_subscription(String, TRIAL, self._count, 1000)
        offer(self, names.MARK_SUCCESS, partial(self._mark, True))
        offer(self, names.MARK_FAILURE, partial(self._mark, False))
        offer(self, names.UNDO_MARK, self._undo)

    def step(self) -> None:
        super().step()
        self._write()

    def close(self) -> None:
        self._handle_ready()
        self._write(last=True)

    def _write(self, last: bool = False) -> None:
        if self._bag is None:
            return
        try:
            for topic, tap in self._taps.items():
                for nanoseconds, message in tap.fetch(self.now()):
                    self._bag.add(topic, nanoseconds, message)
            if last:
                self._bag.close()
            elif time.monotonic() >= self._next_round:
                self._next_round = time.monotonic() + _ROUND_SECONDS
                self._bag.flush(before=time.time_ns() - _STRAGGLERS)
                self._tap_new_topics(self._bag)
        except OSError as error:  # A full disk is no reason to stop a robot.
            self.get_logger().error(f"The bag ends here: {error}.")
            self._bag = None

    def _tap_new_topics(self, bag: BagWriter) -> None:
        for topic, (kind, *_) in self.get_topic_names_and_types():
            # A remapped topic keeps its usual name in the bag, which is where `replay` looks.
            if topic in _REPLAYED and topic not in self._usual_names:
                continue
            name = self._usual_names.get(topic, topic)
            wanted = name not in self._seen and self._wanted.fullmatch(name)
            if not (wanted and self._listener.count_publishers(topic)):
                continue
            self._seen.add(name)
            period = self._settings.image_period if kind in IMAGE_MESSAGES else 0.0
            if kind in IMAGE_MESSAGES and period <= 0:
                continue
            try:
                register_type(self._types, kind)
            except (ImportError, AttributeError):
                self.get_logger().warning(f"{topic} is not logged: {kind} is not installed.")
                continue
            bag.add_topic(name, kind, self._types)
            self._taps[name] = Tap(self._listener, topic, kind, period, self._settings.sim)

    def _mark(self, success: bool) -> str:
        trial = {"success": success, "by": "operator", "time": self.now()}
        self._tally.add(trial)
        message = json_message(trial)
        self._own_marks.add(message.data)
        self._marks.publish(message)
        return f"Marked as a {'success' if success else 'failure'}. {self._tally}"

    def _undo(self) -> str:
        self._tally.undo()
        return f"The last mark is undone. {self._tally}"

    def _count(self, message: String) -> None:
        if message.data in self._own_marks:
            return
        try:
            self._tally.add(json.loads(message.data))
        except (OnlookerError, ValueError, OSError) as error:
            self.get_logger().error(f"A message on {TRIAL} is not counted: {error}")


def main() -> None:
    run(Logger)


if __name__ == "__main__":
    main()
