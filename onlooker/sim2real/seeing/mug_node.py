"""Publishes the mug's frame and points for each depth image."""

from std_msgs.msg import Empty, String

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import mug_rig
from onlooker.perception.mug.frame import NoMug
from onlooker.perception.mug.tracker import MugTracker, Sighting
from onlooker.sim2real.ros.node import run
from onlooker.sim2real.seeing import wire
from onlooker.sim2real.seeing.camera_node import CameraNode
from onlooker.sim2real.seeing.frame import Frame
from onlooker.sim2real.seeing.settings import DepthSettings
from onlooker.sim2real.seeing.sketch import Sketch, sketch_mug


class MugNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("perception")
        settings = self.settings(DepthSettings)
        rig = settings.rig_or(mug_rig())
        if rig.wrist_camera:
            raise OnlookerError(
                f"{settings.rig or settings.policy} has a wrist camera, and the mug is followed "
                "from a fixed one. Mount one above the table, and run `onlooker calibrate`."
            )
        self._table_height, self._unit = rig.table_height, settings.depth_unit
        self._camera: Camera | None = None
        self._seen: Sighting | str
        self._mugs = self.create_publisher(String, wire.MUG_TOPIC, 10)
        self.create_subscription(Empty, wire.FORGET_TOPIC, self._forget, 10)
        self.watch({"depth": settings.depth_topic}, settings.info_topic, settings.reliable, rig)

    def on_frame(self, frame: Frame) -> None:
        if frame.camera != self._camera:
            self._camera = frame.camera
            self._tracker = MugTracker(frame.camera, self._table_height, self._unit)
        try:
            self._seen = self._tracker.update(frame.images["depth"], *frame.hand)
        except NoMug as refusal:
            self._seen = str(refusal)
        self._mugs.publish(String(data=wire.encode_mug(frame.time, self._seen)))

    def sketch(self) -> Sketch:
        return sketch_mug(self._seen)

    def _forget(self, _: Empty) -> None:
        self._camera = None


def main() -> None:
    run(MugNode)


if __name__ == "__main__":
    main()
