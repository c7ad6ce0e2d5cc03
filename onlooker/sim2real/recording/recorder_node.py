"""The node that records demonstrations from a camera's topics."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty, String

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.perception.depth_files import in_millimetres
from onlooker.perception.lens import straightened
from onlooker.perception.mug.depth import Unit
from onlooker.perception.ros_images import camera_of, colour_of, depth_of
from onlooker.sim2real.panda.topics import ALIGNED_DEPTH, COLOUR
from onlooker.sim2real.recording import names
from onlooker.sim2real.recording.recorder import Recorder
from onlooker.sim2real.recording.take import Shot
from onlooker.sim2real.ros.messages import seconds_of
from onlooker.sim2real.ros.node import Node, run
from onlooker.sim2real.ros.services import offer
from onlooker.sim2real.seeing.wire import FORGET_TOPIC, GRAPH_TOPIC, decode_graph

_QUEUE = 30


@dataclass(frozen=True)
class Settings:
    out: Path
    task: str | None = None
    rig: Path | None = None
    sim: bool = False
    episodes: int = 0
    """It ends once it has saved this many. With 0 it runs on."""
    colour_topic: str = f"{COLOUR}/image_raw"
    info_topic: str = f"{COLOUR}/camera_info"
    depth_topic: str | None = f"{ALIGNED_DEPTH}/image_raw"
    graph_topic: str | None = GRAPH_TOPIC
    depth_unit: Unit | None = None
    reliable: bool = True


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings = settings = self.settings(Settings)
        rig = read_rig(settings.rig) if settings.rig else Rig()
        self._placed = rig.camera
        if rig.wrist_camera or not (settings.rig or settings.sim):
            self.get_logger().info("No rig fixes the camera, so it is stored as at the origin.")
            self._placed = rig.camera.at_origin()
        self._lock = ExitStack()
        self._lock.enter_context(locked_folder(settings.out))
        self._info: CameraInfo | None = None
        tracked = bool(settings.task and settings.graph_topic)
        self._recorder = Recorder(
            settings.out, settings.colour_topic, settings.task, self.now, needs_graphs=tracked
        )
        self._recorder.table_height = rig.table_height

        policy = ReliabilityPolicy.RELIABLE if settings.reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=_QUEUE, reliability=policy)
        self.create_subscription(Image, settings.colour_topic, self._on_colour, qos)
        self.create_subscription(CameraInfo, settings.info_topic, self._on_info, qos)
        if settings.depth_topic:
            self.create_subscription(Image, settings.depth_topic, self._on_depth, qos)
        if settings.graph_topic:
            self.create_subscription(String, settings.graph_topic, self._on_graph, _QUEUE)
        self._forget = self.create_publisher(Empty, FORGET_TOPIC, 1)
        offer(self, names.START, self._start)
        offer(self, names.STOP, self._recorder.stop)
        offer(self, names.DISCARD, self._recorder.discard)

    def step(self) -> None:
        super().step()
        if self._recorder.failed:
            try:
                self._recorder.stop()
            except OnlookerError as error:
                self.get_logger().error(f"The episode is lost. {error}")
        if 0 < self._settings.episodes <= self._recorder.saved:
            self.finish()

    def close(self) -> None:
        with self._lock, suppress(OnlookerError):
            self.get_logger().warning(self._recorder.interrupt())

    def _start(self) -> str:
        answer = self._recorder.start()
        self._forget.publish(Empty())  # The scene has been set up anew.
        return answer

    def _on_colour(self, message: Image) -> None:
        stamp = seconds_of(message.header.stamp)
        self._recorder.add_colour(Shot(stamp, lambda: self._straight(colour_of(message))))

    def _on_depth(self, message: Image) -> None:
        stamp, unit = seconds_of(message.header.stamp), self._settings.depth_unit
        shot = Shot(stamp, lambda: self._straight(in_millimetres(depth_of(message), unit)))
        self._recorder.add_depth(shot)

    def _straight(self, image: np.ndarray) -> np.ndarray:
        """The stored calibration is a pinhole's."""
        info = self._info
        if info is None or (info.height, info.width) != image.shape[:2]:
            return image
        camera, lens = camera_of(info, self._placed), (info.distortion_model, tuple(info.d))
        return straightened(image, camera, *lens, blend=image.ndim == 3)

    def _on_info(self, message: CameraInfo) -> None:
        # ROS marks a camera that has not been calibrated with a focal length of zero.
        self._info = message if message.k[0] else None
        self._recorder.camera = (lambda: camera_of(message, self._placed)) if self._info else None

    def _on_graph(self, message: String) -> None:
        try:
            self._recorder.add_graph(decode_graph(message.data))
        except OnlookerError as error:
            self.get_logger().error(str(error), throttle_duration_sec=5)


def main() -> None:
    run(RecorderNode)


if __name__ == "__main__":
    main()
