"""The simulated G1 in the rooms of `eval`, with its chest camera on a RealSense's topics."""

import json
from collections.abc import Generator
from dataclasses import dataclass

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from onlooker.core.errands import ALL_ERRANDS, ERRANDS
from onlooker.policies.motion.errands.evaluation import trial_of
from onlooker.policies.motion.errands.outing import Trial
from onlooker.sim2real.g1.errands import topics
from onlooker.sim2real.g1.errands.sim.body import RoomBody
from onlooker.sim2real.g1.errands.sim.operator import Errands
from onlooker.sim2real.g1.errands.view import standing_camera
from onlooker.sim2real.g1.modes import STAND
from onlooker.sim2real.g1.sim import node as bare
from onlooker.sim2real.g1.sim.operator import Verdict
from onlooker.sim2real.g1.wire import Button
from onlooker.sim2real.panda.topics import CAMERA_FRAME
from onlooker.sim2real.ros.messages import header, to_camera_info, to_image
from onlooker.sim2real.ros.node import LATCHED, run

_PICTURE_SECONDS = 0.2


@dataclass(frozen=True)
class Settings(bare.Settings):
    task: str = ALL_ERRANDS
    text: str = ""
    """Said in place of each room's own sentence."""
    colour_topic: str = topics.COLOUR
    info_topic: str = topics.INFO


class RoomNode(bare.SimulatorNode):
    body: RoomBody
    _settings: Settings

    def __init__(self) -> None:
        super().__init__(Settings, RoomBody)
        settings = self._settings
        self._camera = standing_camera(settings.true_rig or settings.rig)
        self._images = self.create_publisher(Image, settings.colour_topic, 1)
        self._infos = self.create_publisher(CameraInfo, settings.info_topic, 1)
        instructions = self.create_publisher(String, topics.INSTRUCTION, 10)
        confirmations = self.create_client(Trigger, topics.CONFIRM)
        self._errands = Errands(
            self._operator,
            self.body,
            lambda sentence: instructions.publish(String(data=sentence)),
            lambda: confirmations.call_async(Trigger.Request()),
        )
        self.create_subscription(String, topics.PLAN, self._on_plan, LATCHED)
        self.every(_PICTURE_SECONDS, self._photograph)
        if not settings.operator:
            trial = self._trial(0)
            self.body.enter(trial.room)
            self.get_logger().info(f"This room's errand is {trial.sentence!r}.")

    def _episode(self, number: int, heading: float) -> Generator[Button, None, Verdict]:
        trial = self._trial(number)
        return self._errands.episode(trial.room, self._settings.text or trial.sentence, heading)

    def _trial(self, number: int) -> Trial:
        skills = ERRANDS[self._settings.task]
        turn, which = divmod(number, len(skills))
        return trial_of(skills[which], turn, self._settings.seed)

    def _photograph(self) -> None:
        """Drawing is slow, and only a standing robot's picture is of use."""
        if self._operator.status["state"] == STAND:
            head = header(self.body.time, CAMERA_FRAME)
            self._infos.publish(to_camera_info(self._camera, head))
            self._images.publish(to_image(self.body.photograph(self._camera), head))

    def _on_plan(self, status: String) -> None:
        self._errands.plan = json.loads(status.data)


def main() -> None:
    run(RoomNode)


if __name__ == "__main__":
    main()
