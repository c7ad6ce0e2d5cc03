"""Rotations in numpy, for computers that have neither torch nor scipy."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Angle = TypeVar("Angle", float, np.ndarray)


def matrix_of(quat_wxyz: ArrayLike) -> np.ndarray:
    w, x, y, z = np.asarray(quat_wxyz, float) / np.linalg.norm(np.asarray(quat_wxyz, float))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def quat_of(matrix: ArrayLike) -> np.ndarray:
    """The unit quaternion, w first, whose largest part is positive."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.asarray(matrix, float).tolist()
    # Each row is the quaternion times one of its own parts. The largest loses least precision.
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row = products[products.diagonal().argmax()]
    return np.asarray(row / np.linalg.norm(row))


def angle_between(first_wxyz: np.ndarray, second_wxyz: np.ndarray) -> float:
    """Of the shortest turn from one unit quaternion to the other."""
    dot = first_wxyz @ second_wxyz
    return 2 * float(np.arctan2(np.linalg.norm(second_wxyz - dot * first_wxyz), abs(dot)))


def turned_towards(start_wxyz: np.ndarray, goal_wxyz: np.ndarray, max_angle: float) -> np.ndarray:
    """Go the short way, by at most `max_angle`. The result has the sign nearer to `start_wxyz`."""
    goal = goal_wxyz if start_wxyz @ goal_wxyz >= 0 else -goal_wxyz
    angle = angle_between(start_wxyz, goal)
    if angle <= max_angle:
        return goal
    turned = start_wxyz * np.sin((angle - max_angle) / 2) + goal * np.sin(max_angle / 2)
    return np.asarray(turned / np.linalg.norm(turned))


def rotation_between(start_wxyz: np.ndarray, end_wxyz: np.ndarray) -> np.ndarray:
    """Axis times angle of the shortest turn from one to the other, in their common frame."""
    w, *axis = quat_of(matrix_of(end_wxyz) @ matrix_of(start_wxyz).T)
    half = np.arctan2(np.linalg.norm(axis), abs(w))
    return np.asarray(np.copysign(2, w) * np.array(axis) / np.sinc(half / np.pi))


def yaw_of(quat_wxyz: ArrayLike) -> np.ndarray:
    """The heading of the x axis, for quaternions (..., 4)."""
    w, x, y, z = np.moveaxis(np.asarray(quat_wxyz, float), -1, 0)
    return np.asarray(np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z))


def mean_turn(angles: ArrayLike, period: float = math.tau) -> float:
    """The mean of angles that are alike after each `period`."""
    phase = np.exp(1j * math.tau / period * np.asarray(angles)).mean()
    return float(np.angle(phase)) * period / math.tau


def wrapped(angle: Angle) -> Angle:
    """The equivalent angle nearest zero."""
    return (angle + math.pi) % math.tau - math.pi
