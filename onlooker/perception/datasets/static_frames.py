"""A fixed camera's pose in the robot's base frame, from the transforms of `/tf_static`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rotations import matrix_of

# Franka's arms, and then ROS's custom.
_BASES = ("panda_link0", "fr3_link0", "fer_link0", "base_link")
# A camera's own description has a base_link too, which is its screw hole.
_LEAST_HEIGHT = 0.1


def placed_by_transforms(camera: Camera, frame: str, transforms: Iterable[Any]) -> Camera:
    """`camera` is left as it is, unless fixed links hold its optical `frame` over a base."""
    links = {each.child_frame_id.lstrip("/"): each for each in transforms}
    root, optical = _in_root(links, frame.lstrip("/"))
    for base_root, base in (_in_root(links, name) for name in _BASES):
        if base_root == root:
            pose = np.linalg.inv(base) @ optical
            if pose[2, 3] > _LEAST_HEIGHT and pose[2, 2] < 0:
                return camera.placed(pose[:3, :3], pose[:3, 3])
    return camera


def _in_root(links: dict[str, Any], frame: str) -> tuple[str, np.ndarray]:
    """The frame's topmost ancestor, and its pose there."""
    pose, left = np.eye(4), dict(links)
    while link := left.pop(frame, None):  # Each once, in case they form a loop.
        pose, frame = _matrix(link) @ pose, link.header.frame_id.lstrip("/")
    return frame, pose


def _matrix(link: Any) -> np.ndarray:
    shift, turn, matrix = link.transform.translation, link.transform.rotation, np.eye(4)
    matrix[:3, 3], quat_wxyz = (shift.x, shift.y, shift.z), (turn.w, turn.x, turn.y, turn.z)
    if not (abs(np.linalg.norm(quat_wxyz) - 1) < 0.01 and np.isfinite(matrix).all()):
        raise OnlookerError(
            f"The transform to {link.child_frame_id} is not valid. Give --rig the camera's pose."
        )
    matrix[:3, :3] = matrix_of(quat_wxyz)
    return matrix
