"""ROS messages to and from our conventions: seconds, metres, `_wxyz`, and joints by name."""

import array
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from numpy.typing import ArrayLike
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError


def to_stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def seconds_of(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def json_message(content: Mapping[str, Any]) -> String:
    return String(data=json.dumps(content))


def to_pose(position: ArrayLike, quat_wxyz: ArrayLike) -> Pose:
    px, py, pz = np.asarray(position, float).tolist()
    w, x, y, z = np.asarray(quat_wxyz, float).tolist()
    return Pose(position=Point(x=px, y=py, z=pz), orientation=Quaternion(x=x, y=y, z=z, w=w))


def to_pose_stamped(position: ArrayLike, quat_wxyz: ArrayLike, head: Header) -> PoseStamped:
    return PoseStamped(header=head, pose=to_pose(position, quat_wxyz))


def pose_of(pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """The position and `quat_wxyz`."""
    point, turn = pose.position, pose.orientation
    return np.array([point.x, point.y, point.z]), np.array([turn.w, turn.x, turn.y, turn.z])


def to_joint_state(
    names: Sequence[str], position: ArrayLike, head: Header, velocity: ArrayLike = ()
) -> JointState:
    position, velocity = (np.asarray(each, float).tolist() for each in (position, velocity))
    return JointState(header=head, name=list(names), position=position, velocity=velocity)


def joints_of(
    message: JointState,
    names: Sequence[str],
    field: Literal["position", "velocity", "effort"] = "position",
) -> np.ndarray:
    values = dict(zip(message.name, getattr(message, field), strict=False))
    if missing := [name for name in names if name not in values]:
        raise OnlookerError(
            f"The joint state has no {field} for {', '.join(missing)}. It names: "
            f"{', '.join(message.name) or 'nothing'}. Check the topic, and the driver's arm_id."
        )
    return np.array([values[name] for name in names], float)


def to_image(pixels: np.ndarray, head: Header) -> Image:
    """From RGB (H, W, 3) uint8, or depth (H, W) as uint16 millimetres or float32 metres."""
    encoding = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}[pixels.dtype.name]
    height, width = pixels.shape[:2]
    message = Image(header=head, height=height, width=width, encoding=encoding)
    message.step = pixels.nbytes // height
    message.data = array.array("B", pixels.tobytes())  # Plain bytes are checked one by one.
    return message


def to_camera_info(camera: Camera, head: Header) -> CameraInfo:
    k = camera.matrix
    return CameraInfo(
        header=head,
        height=camera.height,
        width=camera.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=k.ravel(),
        r=np.eye(3).ravel(),
        p=np.c_[k, np.zeros(3)].ravel(),
    )
