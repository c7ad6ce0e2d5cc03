"""The newest states of the arm and the gripper."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from franka_msgs.msg import FrankaState
from rclpy.callback_groups import ReentrantCallbackGroup
from sensor_msgs.msg import JointState

from onlooker.core import panda
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.watch import DriverState, Mode, Reading
from onlooker.sim2real.ros.messages import joints_of, seconds_of
from onlooker.sim2real.ros.node import Node

Value = TypeVar("Value")

_MODES: dict[int, Mode] = {
    FrankaState.ROBOT_MODE_MOVE: "move",
    FrankaState.ROBOT_MODE_GUIDING: "guiding",
    FrankaState.ROBOT_MODE_REFLEX: "reflex",
    FrankaState.ROBOT_MODE_USER_STOPPED: "user_stopped",
}


class _NeverCalled(ReentrantCallbackGroup):
    def can_execute(self, _: Any) -> bool:
        return False


class Newest(Generic[Value]):
    """The arm sends a thousand states a second, so only those that are asked for are decoded."""

    def __init__(self, node: Node, kind: type, topic: str, read: Callable[[Any], Value]) -> None:
        self._kind, self._read, self._message = kind, read, None
        self._handle = node.create_subscription(
            kind, topic, read, 1, callback_group=_NeverCalled()
        ).handle

    def __call__(self) -> Value | None:
        if taken := self._handle.take_message(self._kind, False):
            self._message = taken[0]
        return None if self._message is None else self._read(self._message)


def newest_joints(node: Node) -> Newest[Reading]:
    def read(state: JointState) -> Reading:
        positions = joints_of(state, panda.JOINT_NAMES)
        speeds = joints_of(state, panda.JOINT_NAMES, "velocity")
        return Reading(seconds_of(state.header.stamp), positions, speeds)

    return Newest(node, JointState, topics.JOINT_STATES, read)


def newest_fingers(node: Node) -> Newest[Reading]:
    def read(state: JointState) -> Reading:
        positions = joints_of(state, panda.FINGER_JOINT_NAMES)
        return Reading(seconds_of(state.header.stamp), positions, np.zeros(2))

    return Newest(node, JointState, topics.FINGER_STATES, read)


def newest_driver_state(node: Node) -> Newest[DriverState]:
    def read(state: FrankaState) -> DriverState:
        mode, tool = _MODES.get(state.robot_mode, "idle"), np.reshape(state.o_t_ee, (4, 4), "F")
        return DriverState(seconds_of(state.header.stamp), mode, np.array(state.q), tool)

    return Newest(node, FrankaState, topics.ROBOT_STATE, read)
