"""The only node that commands the Panda. It outlives the policy's process, and brakes for it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.drivers import Controller, Drivers
from onlooker.sim2real.panda.goal import decode_goal
from onlooker.sim2real.panda.limits import Limits
from onlooker.sim2real.panda.policy_file import checked_rig
from onlooker.sim2real.panda.sensors import newest_driver_state, newest_fingers, newest_joints
from onlooker.sim2real.panda.supervisor import Status, Supervisor
from onlooker.sim2real.ros import topics as common
from onlooker.sim2real.ros.messages import header, json_message, to_pose_stamped
from onlooker.sim2real.ros.node import LATCHED, Node, run


@dataclass(frozen=True, kw_only=True)
class Settings(Limits):
    policy: Path
    rig: Path | None = None
    controller: Controller = "multipanda"
    dry_run: bool = False


class SupervisorNode(Node):
    def __init__(self) -> None:
        super().__init__("supervisor")
        settings = self.settings(Settings)
        rig, dry = checked_rig(settings.policy, settings.rig), settings.dry_run
        self._ending = False
        self._sensors = newest_joints(self), newest_fingers(self), newest_driver_state(self)
        self._drivers = None if dry else Drivers(self, settings.controller, rig.gripper)
        self._targets = self.create_publisher(
            PoseStamped, topics.DRY_TARGET if dry else topics.TARGET, 10
        )
        self._grasps = self.create_publisher(
            Bool, topics.DRY_GRASPING if dry else topics.GRASPING, 10
        )
        self._statuses = self.create_publisher(String, common.STATUS, LATCHED)
        self._supervisor = Supervisor(rig.arm, settings, self._report, dry)

        self.create_subscription(String, topics.GOAL, self._on_goal, 10)
        self.create_subscription(Bool, common.STOP_BUTTON, self._on_button, 10)
        self._serve(common.ARM, self._arm)
        self._serve(common.DISARM, self._supervisor.disarm)
        self._serve(common.STOP, lambda now: self._supervisor.stop(now, "The operator stopped it."))
        self._serve(topics.RECOVER, self._recover)
        self.every(1 / settings.command_rate_hz, self._command)

    def on_stop(self, reason: str) -> None:
        self._ending = True
        self._supervisor.stop(self.now(), f"The supervisor is ending: {reason}")

    def is_safe(self) -> bool:
        return self._supervisor.status.state != "braking"

    def _command(self) -> None:
        now, supervisor, drivers = self.now(), self._supervisor, self._drivers
        self._read_sensors()
        output = supervisor.step(now)
        if output.target:
            target = to_pose_stamped(*output.target, header(now, topics.BASE_FRAME))
            if drivers:
                drivers.send_target(target)
            self._targets.publish(target)
        if output.grasp is not None:
            self._grasps.publish(Bool(data=output.grasp))
            if drivers:
                drivers.send_gripper(
                    output.grasp, lambda error: supervisor.gripper_finished(self.now(), error)
                )
            else:
                supervisor.gripper_finished(now, None)
        if output.recover and drivers:
            drivers.recover(lambda error: supervisor.recovery_finished(self.now(), error))

    def _read_sensors(self) -> None:
        watch, (joints, fingers, driver) = self._supervisor.watch, self._sensors
        try:
            watch.joints, watch.fingers, watch.driver = joints(), fingers(), driver()
            watch.unreadable = None
        except OnlookerError as error:
            watch.unreadable = str(error)

    def _on_goal(self, message: String) -> None:
        try:
            self._supervisor.receive(decode_goal(message.data), self.now())
        except OnlookerError as error:
            self._supervisor.stop(self.now(), str(error))

    def _on_button(self, message: Bool) -> None:
        self._supervisor.press_stop(self.now(), message.data)

    def _arm(self, now: float) -> None:
        self._check_ready()
        if self._drivers:
            self._drivers.check_gripper()
        self._supervisor.arm(now)

    def _recover(self, now: float) -> None:
        self._check_ready()
        if not self._drivers:
            raise OnlookerError("A dry run sends nothing to the robot. Start without --dry-run.")
        self._drivers.check_recovery()
        self._supervisor.recover(now)

    def _check_ready(self) -> None:
        if self._ending:
            raise OnlookerError("The supervisor is ending. Start it again.")
        self._read_sensors()
        if self._drivers:
            self._drivers.check_arm()

    def _serve(self, name: str, action: Callable[[float], None]) -> None:
        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                action(self.now())
                response.success, response.message = True, self._supervisor.status.state
            except OnlookerError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, answer)

    def _report(self, status: Status) -> None:
        self._statuses.publish(json_message(status._asdict()))
        self.get_logger().info(f"{status.state}: {status.reason}")


def main() -> None:
    run(SupervisorNode)


if __name__ == "__main__":
    main()
