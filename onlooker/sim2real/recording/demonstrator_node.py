"""The simulated Panda in a scripted demonstrator's hands, who also works the recorder."""

from collections.abc import Iterator

from std_srvs.srv import Trigger

from onlooker.core.errors import OnlookerError
from onlooker.envs.expert import Script
from onlooker.envs.tasks import make_task
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.panda.simulator_node import Settings, SimulatorNode
from onlooker.sim2real.recording import names
from onlooker.sim2real.ros.node import run

_SETTLE_SECONDS = 0.3
_MOST_FAILURES = 10


class Demonstrator(SimulatorNode):
    def __init__(self) -> None:
        super().__init__()
        self._task = make_task(self.settings(Settings).task)
        services = names.START, names.STOP, names.DISCARD
        self._callers = {name: self.create_client(Trigger, name) for name in services}
        self._sitting = self._demonstrate()

    def simulate(self) -> None:
        next(self._sitting)
        super().simulate()

    def _demonstrate(self) -> Iterator[None]:
        """It yields whenever time must pass."""
        robot, failures = self.robot, 0
        while failures < _MOST_FAILURES:
            settled = robot.time + _SETTLE_SECONDS
            while robot.time < settled:
                yield
            yield from self._ask(names.START)
            yield from self._perform()
            failures = 0 if robot.success() else failures + 1
            yield from self._ask(names.DISCARD if failures else names.STOP)
            robot.reset()
        raise OnlookerError(f"The demonstrator keeps failing at {robot.task}. Check the rig.")

    def _perform(self) -> Iterator[None]:
        robot, grasping = self.robot, False
        script, began = Script(robot.worlds.scene), robot.time
        self._task.demonstrate(robot.worlds.scene, script)
        while robot.time - began < script.seconds:
            position, quat, grasp = (part[0].numpy() for part in script.command(robot.time - began))
            robot.send_target(Pose(position, quat))
            if grasp != grasping:
                robot.send_gripper(grasping := bool(grasp))
            yield

    def _ask(self, service: str) -> Iterator[None]:
        while not self._callers[service].service_is_ready():
            yield
        call = self._callers[service].call_async(Trigger.Request())
        while not call.done():
            yield
        if not call.result().success:
            raise OnlookerError(f"The recorder refused {service}. {call.result().message}")


def main() -> None:
    run(Demonstrator)


if __name__ == "__main__":
    main()
