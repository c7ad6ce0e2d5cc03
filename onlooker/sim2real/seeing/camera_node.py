"""A node that is handed the newest camera frame, with the hand where it was at the exposure."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, Image, JointState
from visualization_msgs.msg import MarkerArray

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.perception.lens import straightened
from onlooker.perception.ros_images import camera_of, colour_of, depth_of
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import hand_pose
from onlooker.sim2real.ros import messages
from onlooker.sim2real.ros.node import Node
from onlooker.sim2real.seeing import wire
from onlooker.sim2real.seeing.frame import Frame, on_hand
from onlooker.sim2real.seeing.markers import to_markers
from onlooker.sim2real.seeing.sketch import Sketch, drawn_over
from onlooker.sim2real.seeing.timing import READINGS_KEPT, History, Streams

_POLL_SECONDS, _COMPLAINT_SECONDS, _JOINTS_REACH = 0.01, 3.0, 0.1
_READERS = {"colour": colour_of, "depth": depth_of}


class CameraNode(Node):
    """An unusable frame is logged and dropped. The supervisor takes the silence for a fault."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._joint_topics: list[Subscription] = []

    def watch(self, streams: Mapping[str, str], info_topic: str, reliable: bool, rig: Rig) -> None:
        """`streams` holds the topic of `colour`, `depth` or both."""
        self._topics, self._info_topic, self._rig = streams, info_topic, rig
        self._streams, self._info = Streams(len(streams)), None
        self._last_frame, self._last_complaint = self.now(), -math.inf
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=2, reliability=policy)
        for number, topic in enumerate(streams.values()):
            self.create_subscription(Image, topic, partial(self._on_image, number), qos)
        self.create_subscription(CameraInfo, info_topic, self._on_info, qos)
        self._joints = self.history(topics.JOINT_STATES, panda.JOINT_NAMES, _JOINTS_REACH)
        self._markers = self.create_publisher(MarkerArray, wire.MARKERS_TOPIC, 1)
        self._pictures = self.create_publisher(Image, wire.DEBUG_IMAGE_TOPIC, 1)
        self.every(_POLL_SECONDS, self._poll)

    def history(self, topic: str, joints: Sequence[str], reach: float) -> History:
        history = History(topic, partial(messages.joints_of, names=joints), reach)

        def add(state: JointState) -> None:
            history.add(messages.seconds_of(state.header.stamp), state)

        self._joint_topics.append(self.create_subscription(JointState, topic, add, READINGS_KEPT))
        return history

    def on_frame(self, frame: Frame) -> None:
        raise NotImplementedError

    def sketch(self) -> Sketch:
        """What the last frame was found to show."""
        raise NotImplementedError

    def _on_image(self, stream: int, image: Image) -> None:
        self._streams.add(stream, messages.seconds_of(image.header.stamp), image)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _poll(self) -> None:
        # A RealSense sends its first camera info after its first image.
        if self._info and (newest := self._streams.take_newest()):
            self._last_frame = self.now()
            self._catch_up()
            try:
                self._handle(self._frame(*newest, self._info))
            except OnlookerError as error:
                self._complain(str(error))
        elif self.now() - self._last_frame > _COMPLAINT_SECONDS:
            self._complain(
                f"No frame is coming from {', '.join(self._topics.values())} and "
                f"{self._info_topic}. Start the camera: a RealSense with align_depth.enable:=true. "
                "If it sends best effort, set the parameter reliable to false."
            )

    def _catch_up(self) -> None:
        """States pile up while a frame is worked on, and rclpy hands over only one at a time."""
        for subscription in self._joint_topics:
            while taken := subscription.handle.take_message(JointState, False):
                subscription.callback(taken[0])

    def _frame(self, time: float, images: list[Image], info: CameraInfo) -> Frame:
        camera, pixels = camera_of(info, self._rig.camera), {}
        for (kind, topic), image in zip(self._topics.items(), images, strict=True):
            if _view(image) != _view(info):
                raise OnlookerError(
                    f"{topic} is {_view(image)}, and {self._info_topic} is {_view(info)}. Give "
                    "streams of one view, with depth aligned to colour."
                )
            lens = (info.distortion_model, tuple(info.d))
            pixels[kind] = straightened(_READERS[kind](image), camera, *lens, kind == "colour")
        hand = hand_pose(self._joints.at(time))
        if self._rig.wrist_camera:
            camera = on_hand(camera, self._rig.wrist_camera, hand)
        return Frame(time, camera, pixels, hand)

    def _handle(self, frame: Frame) -> None:
        sketch = self.sketch
        try:
            self.on_frame(frame)
        except OnlookerError as error:
            self._complain(str(error))
            sketch = partial(Sketch, caption=str(error))
        if self._markers.get_subscription_count():
            self._markers.publish(to_markers(sketch(), frame.time))
        if self._pictures.get_subscription_count():
            head = messages.header(frame.time, topics.CAMERA_FRAME)
            self._pictures.publish(messages.to_image(drawn_over(frame, sketch()), head))

    def _complain(self, text: str) -> None:
        if self.now() - self._last_complaint >= _COMPLAINT_SECONDS:
            self._last_complaint = self.now()
            self.get_logger().error(text)


def _view(message: Image | CameraInfo) -> str:
    return f"{message.width}x{message.height} in the frame {message.header.frame_id!r}"
