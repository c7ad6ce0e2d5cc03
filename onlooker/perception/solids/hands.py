"""The demonstrator's hand or gripper: whatever is above the table and is none of the objects."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from onlooker.perception.live.fitting import Placement, turn_of_sides
from onlooker.perception.live.heaps import ROBOT_BASE, heaps_of

# The tool point lies this far up from a Panda's fingertips.
FINGERTIP = 0.009
_LEAST_POINTS = 60
_FINGERS, _FINGER_LENGTH, _WIDEST_FINGERS = 0.03, 0.046, 0.14
_PALM_HEIGHT, _PALM_REACH = 0.06, 0.14


class Fingers(NamedTuple):
    position: np.ndarray
    yaw: float
    """The heading of a parallel gripper whose palm lies as this one does, up to half turns."""


def arm_among(points: np.ndarray) -> np.ndarray:
    """The largest heap of the points (3, N), less a robot's base."""
    points = points[:, np.hypot(*points[:2]) > ROBOT_BASE]
    if points.shape[1] < _LEAST_POINTS:
        return points[:, :0]
    heap = heaps_of(points)
    return points[:, heap == np.bincount(heap).argmax()]


def fingers_of(arm: np.ndarray) -> Fingers | None:
    """The hand is taken to point down, so that its fingers are the lowest part."""
    if arm.shape[1] < _LEAST_POINTS:
        return None
    lowest = np.partition(arm[2], 4)[4]
    tips = arm[:2, arm[2] < lowest + _FINGERS]
    middle = np.quantile(tips, (0.05, 0.95), axis=1).mean(0)
    # Seen end on, a palm hides its fingers, and is itself the lowest part.
    if np.linalg.norm(np.ptp(tips, axis=1)) > _WIDEST_FINGERS:
        lowest -= _FINGER_LENGTH
    above = (arm[2] > lowest + _FINGER_LENGTH) & (arm[2] < lowest + _FINGER_LENGTH + _PALM_HEIGHT)
    palm = arm[:2, above & (np.linalg.norm(arm[:2] - middle[:, None], axis=0) < _PALM_REACH)]
    yaw = 0.0
    if palm.shape[1] >= _LEAST_POINTS:
        yaw = turn_of_sides(palm)
        along, across = np.ptp(Placement(np.zeros(3), yaw).axes.T[:2, :2] @ palm, axis=1)
        yaw = math.remainder(yaw + (along > across) * math.pi / 2, math.pi)
    return Fingers(np.array([*middle, lowest + FINGERTIP]), yaw)
