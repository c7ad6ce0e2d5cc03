"""ROS's image and camera info messages, whether rclpy or a bag gave them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError

IMAGE_MESSAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_COLOUR_CHANNELS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}


def colour_of(message: Any) -> np.ndarray:
    """RGB (H, W, 3) uint8."""
    channels, order = _layout(message, _COLOUR_CHANNELS, "colour")
    return np.ascontiguousarray(_pixels(message, "u1", channels)[..., order])


def depth_of(message: Any) -> np.ndarray:
    """(H, W) as ROS defines it: uint16 millimetres or float32 metres, and 0 for no reading."""
    kind = _layout(message, DEPTH_TYPES, "depth")
    depth = _pixels(message, kind, 1)[..., 0].astype(kind)
    return np.nan_to_num(depth, copy=False, nan=0, posinf=0, neginf=0)


def _layout(message: Any, layouts: Mapping[str, Any], purpose: str) -> Any:
    if message.encoding not in layouts:
        raise OnlookerError(
            f"The {purpose} image is encoded as {message.encoding!r}. Check the topic, or have "
            f"the camera send one of: {', '.join(layouts)}."
        )
    return layouts[message.encoding]


def _pixels(message: Any, kind: str, channels: int) -> np.ndarray:
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    height, width, data = message.height, message.width, np.frombuffer(message.data, np.uint8)
    row = width * channels * dtype.itemsize
    if not data.size or message.step < row or data.size != height * message.step:
        raise OnlookerError(
            f"A {width}x{height} {message.encoding} image came with {data.size} bytes, in rows of "
            f"{message.step}. Check the camera's driver."
        )
    return data.reshape(height, -1)[:, :row].view(dtype).reshape(height, width, channels)


def camera_of(message: Any, placed: Camera) -> Camera:
    """The message's size and intrinsics, at the pose of `placed`."""
    fx, _, cx, _, fy, cy = map(float, message.k[:6])
    if not (fx > 0 and fy > 0 and np.isfinite(message.k).all()):
        raise OnlookerError("The camera info has no focal length. Calibrate the camera.")
    return replace(placed, width=message.width, height=message.height, fx=fx, fy=fy, cx=cx, cy=cy)
