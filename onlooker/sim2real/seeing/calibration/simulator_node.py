"""The guided Panda and its camera behind the drivers' topics, with an operator who moves it."""

from dataclasses import dataclass
from pathlib import Path

from sensor_msgs.msg import CameraInfo, Image, JointState

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.sim2real.panda import topics
from onlooker.sim2real.ros.messages import header, to_camera_info, to_image, to_joint_state
from onlooker.sim2real.ros.node import ClockNode, run
from onlooker.sim2real.seeing.calibration.simulated import GuidedPanda

_PERIOD, _FRAMES_AT_REST, _POSES_PER_VIEW = 0.5, 2, 10


@dataclass(frozen=True)
class Settings:
    views: int
    square: float
    wrist: bool = False
    rig: Path | None = None
    seed: int = 0


class SimulatorNode(ClockNode):
    def __init__(self) -> None:
        super().__init__("robot")
        settings = self.settings(Settings)
        self._rig = read_rig(settings.rig) if settings.rig else Rig()
        self._robot = GuidedPanda(self._rig, settings.wrist, settings.square, settings.seed)
        self._frame, self._last_frame = 0, settings.views * _POSES_PER_VIEW * _FRAMES_AT_REST
        self._states = self.create_publisher(JointState, topics.JOINT_STATES, 10)
        self._images = self.create_publisher(Image, f"{topics.COLOUR}/image_raw", 2)
        self._infos = self.create_publisher(CameraInfo, f"{topics.COLOUR}/camera_info", 10)

    def simulate(self) -> None:
        if self._frame == self._last_frame:
            raise OnlookerError("Too few of its poses gave a view. Try a larger --square.")
        if self._frame % _FRAMES_AT_REST == 0:
            self._joints = self._robot.next_pose()
            self._image = self._robot.photograph(self._joints)
        self._frame += 1
        time = self._frame * _PERIOD
        head = header(time, topics.CAMERA_FRAME)
        self._states.publish(to_joint_state(panda.JOINT_NAMES, self._joints, header(time)))
        self._infos.publish(to_camera_info(self._rig.camera, head))
        self._images.publish(to_image(self._image, head))
        self.tick(time)


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
