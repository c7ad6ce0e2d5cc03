"""Publishes a scene graph for each pair of colour and depth images."""

from dataclasses import dataclass
from pathlib import Path

from std_msgs.msg import Empty, String

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.perception.live.tracker import BoxTracker
from onlooker.runtime.policy import Policy
from onlooker.sim2real.panda import topics
from onlooker.sim2real.ros.node import run
from onlooker.sim2real.seeing import wire
from onlooker.sim2real.seeing.camera_node import CameraNode
from onlooker.sim2real.seeing.frame import Frame
from onlooker.sim2real.seeing.objects import things_for, things_of_policy
from onlooker.sim2real.seeing.settings import DepthSettings
from onlooker.sim2real.seeing.sketch import Sketch, sketch_graph

_FINGERS_REACH = 1.0


@dataclass(frozen=True)
class Settings(DepthSettings):
    colour_topic: str = f"{topics.COLOUR}/image_raw"
    objects: Path | None = None
    task: str = ""
    """With neither `objects` nor `policy`: the simulated task whose objects to look for."""


class GraphNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("perception")
        settings = self.settings(Settings)
        if settings.policy:
            things = things_of_policy(Policy(settings.policy), settings.objects)
        else:
            things = things_for(settings.task, settings.objects)
        rig = settings.rig_or(Rig())
        self._tracker = BoxTracker(things, rig, settings.depth_unit)
        self._graphs = self.create_publisher(String, wire.GRAPH_TOPIC, 10)
        self.create_subscription(Empty, wire.FORGET_TOPIC, lambda _: self._tracker.reset(), 10)
        self._fingers = self.history(topics.FINGER_STATES, panda.FINGER_JOINT_NAMES, _FINGERS_REACH)
        streams = {"depth": settings.depth_topic, "colour": settings.colour_topic}
        self.watch(streams, settings.info_topic, settings.reliable, rig)

    def on_frame(self, frame: Frame) -> None:
        images = frame.images["colour"], frame.images["depth"]
        opening = float(self._fingers.at(frame.time).sum())
        self._camera = frame.camera
        self._graph = self._tracker.update(frame.time, *images, frame.camera, *frame.hand, opening)
        self._graphs.publish(String(data=wire.encode_graph(self._graph)))

    def sketch(self) -> Sketch:
        pixels = {name: self._camera.project(at.T) for name, at in self._tracker.points.items()}
        return sketch_graph(self._graph, pixels)


def main() -> None:
    run(GraphNode)


if __name__ == "__main__":
    main()
