"""The simulated Panda behind the topics, actions and service of the real one's drivers."""

from collections import deque
from typing import Any

import numpy as np
from franka_msgs.action import Grasp, Move
from franka_msgs.msg import FrankaState
from franka_msgs.srv import ErrorRecovery
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray

from onlooker.core import panda
from onlooker.core.rotations import quat_of
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.drivers import NO_ERRORS
from onlooker.sim2real.panda.kinematics import Pose, hand_matrix
from onlooker.sim2real.panda.simulated import SimulatedPanda
from onlooker.sim2real.ros.messages import header, pose_of, to_camera_info, to_image, to_joint_state
from onlooker.sim2real.ros.node import Node

_AT_REST, _WIDTH_TOLERANCE, _START_SECONDS = 2e-4, 0.002, 0.1
_MODE_RATE_HZ = 30


class SimulatedArm:
    """It runs both Cartesian controllers, each with its own rules for dropping a target."""

    def __init__(self, node: Node, robot: SimulatedPanda) -> None:
        self._node, self._robot = node, robot
        self.states = node.create_publisher(JointState, topics.JOINT_STATES, 10)
        self._modes = node.create_publisher(FrankaState, topics.ROBOT_STATE, 1)
        self._mode, self._mode_due = FrankaState(), 0.0
        node.create_subscription(Float64MultiArray, topics.MULTIPANDA_TARGET, self._on_array, 1)
        node.create_subscription(PoseStamped, topics.CRISP_TARGET, self._on_pose, 1)
        node.create_service(ErrorRecovery, topics.ERROR_RECOVERY, self._recover)

    def state(self) -> JointState:
        robot = self._robot
        return to_joint_state(
            panda.JOINT_NAMES, robot.joints, header(robot.time), robot.joint_speeds
        )

    def publish_mode(self) -> None:
        robot, state = self._robot, self._mode
        if robot.time < self._mode_due:
            return
        self._mode_due = robot.time + 1 / _MODE_RATE_HZ
        state.header, state.q = header(robot.time), robot.joints
        state.o_t_ee = hand_matrix(state.q).ravel("F")
        state.robot_mode = FrankaState.ROBOT_MODE_MOVE
        if robot.user_stop:
            state.robot_mode = FrankaState.ROBOT_MODE_USER_STOPPED
        elif robot.reflex:
            state.robot_mode = FrankaState.ROBOT_MODE_REFLEX
        self._modes.publish(state)

    def _on_array(self, message: Float64MultiArray) -> None:
        data, kept = np.array(message.data), self._robot.target.quat_wxyz.copy()
        if data[0]:
            quat = quat_of(data[3:12].reshape(3, 3)) if data[11] else kept
            self._robot.send_target(Pose(data[:3], quat))

    def _on_pose(self, message: PoseStamped) -> None:
        if self._node.count_publishers(topics.CRISP_TARGET) <= 1:
            self._robot.send_target(Pose(*pose_of(message.pose)))

    def _recover(self, _: Any, response: ErrorRecovery.Response) -> ErrorRecovery.Response:
        response.success = self._robot.reflex
        response.error = "" if self._robot.reflex else NO_ERRORS
        self._robot.reflex = False
        return response


class SimulatedGripper:
    """It opens fully or grasps, one command after the other, and answers once it is at rest."""

    def __init__(self, node: Node, robot: SimulatedPanda) -> None:
        self._robot = robot
        self.states = node.create_publisher(JointState, topics.FINGER_STATES, 1)
        self._queue: deque[Any] = deque()
        self._moves_from: float | None = None
        self._opening = robot.opening
        self._servers = [
            ActionServer(
                node,
                kind,
                name,
                self._result,
                handle_accepted_callback=self._queue.append,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )
            for kind, name in ((Grasp, topics.GRASP_ACTION), (Move, topics.MOVE_ACTION))
        ]

    def publish(self) -> None:
        robot, before, self._opening = self._robot, self._opening, self._robot.opening
        halves = [self._opening / 2] * 2
        self.states.publish(
            to_joint_state(panda.FINGER_JOINT_NAMES, halves, header(robot.time), (0, 0))
        )
        if not self._queue:
            return
        if self._queue[0].is_cancel_requested:
            robot.stop_gripper()
            self._answer()
        elif self._moves_from is None:
            goal = self._queue[0].request
            if _grasps(goal):
                robot.send_gripper(True, goal.force)
            else:
                robot.send_gripper(goal.width < self._opening - _WIDTH_TOLERANCE)
            self._moves_from = robot.time + robot.rig.gripper.delay + _START_SECONDS
        elif robot.time > self._moves_from and abs(self._opening - before) < _AT_REST:
            self._answer()

    def _answer(self) -> None:
        self._moves_from = None
        self._queue.popleft().execute()

    def _result(self, handle: Any) -> Any:
        goal, miss = handle.request, self._robot.opening - handle.request.width
        if _grasps(goal):
            result = Grasp.Result(success=-goal.epsilon.inner < miss < goal.epsilon.outer)
        else:
            result = Move.Result(success=abs(miss) < _WIDTH_TOLERANCE)
        if handle.is_cancel_requested:
            result.success = False
            handle.canceled()
        else:
            (handle.succeed if result.success else handle.abort)()
        return result


def _grasps(goal: Any) -> bool:
    return isinstance(goal, Grasp.Goal)


class SimulatedCamera:
    """A RealSense with aligned depth. As that does, it makes only the images that are wanted."""

    def __init__(self, node: Node, robot: SimulatedPanda, delay: float) -> None:
        self._robot, self._delay = robot, delay
        self._streams = [
            (
                render,
                node.create_publisher(Image, f"{stream}/image_raw", 2),
                node.create_publisher(CameraInfo, f"{stream}/camera_info", 10),
            )
            for stream, render in (
                (topics.COLOUR, robot.colour),
                (topics.ALIGNED_DEPTH, robot.depth),
            )
        ]
        self._on_the_way: deque[tuple[float, Any, Any]] = deque()

    def expose(self) -> None:
        robot = self._robot
        head, due = header(robot.time, topics.CAMERA_FRAME), robot.time + self._delay
        for render, images, infos in self._streams:
            self._on_the_way.append((due, infos, to_camera_info(robot.rig.camera, head)))
            if images.get_subscription_count():
                self._on_the_way.append((due, images, to_image(render(), head)))

    def deliver(self) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= self._robot.time + 1e-9:
            _, publisher, message = self._on_the_way.popleft()
            publisher.publish(message)
