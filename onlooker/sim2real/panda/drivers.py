"""Commands in the words of multipanda_ros2, CRISP and the Franka gripper's node."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from franka_msgs.action import Grasp, Move
from franka_msgs.msg import GraspEpsilon
from franka_msgs.srv import ErrorRecovery
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from std_msgs.msg import Float64MultiArray

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import GripperControl
from onlooker.core.rotations import matrix_of
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.ros.messages import pose_of
from onlooker.sim2real.ros.node import Node

Controller = Literal["multipanda", "crisp"]
Answer = Callable[[str | None], None]
"""Is given the error, or None for success."""

NO_ERRORS = "No errors"
"""multipanda_ros2 reports this as a failure when there was nothing to recover from."""


def to_multipanda(target: Pose) -> Float64MultiArray:
    data = np.concatenate([target.position, matrix_of(target.quat_wxyz).ravel()])
    # A zero in the first or the last place makes the controller drop the position or the rotation.
    data[[0, -1]] = np.where(data[[0, -1]] == 0, 1e-12, data[[0, -1]])
    return Float64MultiArray(data=data.tolist())


class Drivers:
    def __init__(self, node: Node, controller: Controller, gripper: GripperControl) -> None:
        self._node, self._crisp, self._gripper = node, controller == "crisp", gripper
        if self._crisp:
            self._targets = node.create_publisher(PoseStamped, topics.CRISP_TARGET, 1)
        else:
            self._targets = node.create_publisher(Float64MultiArray, topics.MULTIPANDA_TARGET, 1)
        self._grasp = ActionClient(node, Grasp, topics.GRASP_ACTION)
        self._move = ActionClient(node, Move, topics.MOVE_ACTION)
        self._recovery = node.create_client(ErrorRecovery, topics.ERROR_RECOVERY)

    def check_arm(self) -> None:
        if self._node.count_publishers(topic := self._targets.topic_name) > 1:
            raise OnlookerError(f"Another node publishes on {topic}. Stop it first.")

    def check_gripper(self) -> None:
        if not (self._grasp.server_is_ready() and self._move.server_is_ready()):
            raise OnlookerError(
                f"Nothing serves {topics.GRASP_ACTION} and {topics.MOVE_ACTION}. Start the driver "
                "with load_gripper:=true."
            )

    def check_recovery(self) -> None:
        if not self._recovery.service_is_ready():
            raise OnlookerError(f"Nothing serves {topics.ERROR_RECOVERY}. Start the driver.")

    def send_target(self, target: PoseStamped) -> None:
        self._targets.publish(target if self._crisp else to_multipanda(Pose(*pose_of(target.pose))))

    def send_gripper(self, grasp: bool, answer: Answer) -> None:
        """It closes with `grasp`, since a `move` that meets an object may never return."""
        speed, widest = float(self._gripper.speed), panda.MAX_OPENING
        if grasp:
            any_width = GraspEpsilon(inner=widest, outer=widest)
            force = float(self._gripper.force)
            sent = self._grasp.send_goal_async(
                Grasp.Goal(width=0.0, epsilon=any_width, speed=speed, force=force)
            )
        else:
            sent = self._move.send_goal_async(Move.Goal(width=widest, speed=speed))

        def await_result(accepted: Any) -> None:
            if not accepted.result().accepted:
                answer("it refused the command")
                return
            result = accepted.result().get_result_async()
            result.add_done_callback(lambda done: answer(_error_of(done.result().result)))

        sent.add_done_callback(await_result)

    def recover(self, answer: Answer) -> None:
        called = self._recovery.call_async(ErrorRecovery.Request())
        called.add_done_callback(lambda done: answer(_error_of(done.result())))


def _error_of(result: Any) -> str | None:
    if result.success or result.error == NO_ERRORS:
        return None
    return str(result.error) or "it gave no reason"
