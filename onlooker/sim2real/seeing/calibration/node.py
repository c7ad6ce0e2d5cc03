"""Collects views of the board while the operator guides the arm. It sends the arm nothing."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from onlooker.core.rig import Rig
from onlooker.sim2real.panda.topics import COLOUR
from onlooker.sim2real.ros.node import run
from onlooker.sim2real.seeing.calibration import views
from onlooker.sim2real.seeing.calibration.board import find_corners
from onlooker.sim2real.seeing.calibration.guide import Guide
from onlooker.sim2real.seeing.camera_node import CameraNode
from onlooker.sim2real.seeing.frame import Frame
from onlooker.sim2real.seeing.sketch import Sketch

_ADVICE_SECONDS = 3.0
_DOT, _DOT_COLOUR = np.array(list(product(range(-2, 3), repeat=2))), "#7be040"


@dataclass(frozen=True)
class Settings:
    out: Path
    views: int
    sim: bool = False
    colour_topic: str = f"{COLOUR}/image_raw"
    info_topic: str = f"{COLOUR}/camera_info"
    reliable: bool = True


class CalibrationNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("calibration")
        self._settings = settings = self.settings(Settings)
        self._path = settings.out / views.VIEWS
        self._guide: Guide | None = None
        if self._path.exists():
            self._guide = Guide(views.read_sitting(self._path), settings.views)
        self._said, self._said_at = "", -np.inf
        self.watch({"colour": settings.colour_topic}, settings.info_topic, settings.reliable, Rig())

    def on_frame(self, frame: Frame) -> None:
        settings, lens = self._settings, views.Lens.of(frame.camera)
        if self._guide is None:
            self._guide = Guide(views.Sitting(settings.sim, lens), settings.views)
        sitting = self._guide.sitting
        before = len(sitting.views)
        corners, self._pixels = find_corners(frame.images["colour"])
        advice = self._guide.look(frame.time, lens, frame.hand, corners, self._pixels)
        self._advice = f"{len(sitting.views)} of {settings.views} views. {advice}"
        if taken := len(sitting.views) > before:
            views.write_sitting(self._path, sitting)
        if taken or (self._advice != self._said and self.now() - self._said_at > _ADVICE_SECONDS):
            self._said, self._said_at = self._advice, self.now()
            self.get_logger().info(self._advice)
        if taken and sitting.is_complete(settings.views):
            self.finish()

    def sketch(self) -> Sketch:
        dots = (self._pixels[:, None] + _DOT).reshape(-1, 2)
        return Sketch(caption=self._advice, dots={_DOT_COLOUR: dots})


def main() -> None:
    run(CalibrationNode)


if __name__ == "__main__":
    main()
