"""The robot's measures and its 18 actions. It faces along its own x axis."""

import math

import torch
from torch import Tensor

RADIUS = 0.2
FORWARD_SPEED, BACKWARD_SPEED, TURN_RATE = 0.8, 0.6, 2.5
FINGER_ROOT = (0.02, 0.09)
"""Of the left finger. The right one is its mirror image."""
FINGER_ELBOW, FINGER_TIP, FINGER_RADIUS = (0.225, 0.0), (0.331, -0.044), 0.025
FINGER_SWING = math.pi / 8
GRIP_AHEAD = 0.32
"""From the robot's centre to that of a block between its fingers."""

ACTIONS = 18
CONTROLS = 3
_DEAD_ZONE = 1 / 3


def discrete_action(controls: Tensor) -> Tensor:
    """MAGICAL's action number for (..., 3) numbers: drive, turn left, and close the fingers.

    Drive and turn act beyond a third either way. The fingers close above zero.
    """
    way = (controls[..., :2] > _DEAD_ZONE).long() + 2 * (controls[..., :2] < -_DEAD_ZONE).long()
    return way[..., 0] + 3 * way[..., 1] + 9 * (controls[..., 2] > 0).long()


def action_parts(action: Tensor) -> Tensor:
    """(..., 3): the drive and the turn as -1, 0 or 1, and the fingers as -1 (open) or 1."""
    way = torch.stack([action % 3, action // 3 % 3], -1)
    signs = (way == 1).float() - (way == 2).float()
    return torch.cat([signs, 2 * (action[..., None] >= 9).float() - 1], -1)


def motor_targets(action: Tensor) -> Tensor:
    """(worlds, 5): forward speed, sideways speed, rate of turn and each finger's angle."""
    drive, turn, fingers = action_parts(action).unbind(-1)
    speed = drive * torch.where(drive > 0, FORWARD_SPEED, BACKWARD_SPEED)
    swing = (fingers < 0) * FINGER_SWING
    return torch.stack([speed, torch.zeros_like(speed), turn * TURN_RATE, swing, swing], -1)


def opening(swings: Tensor) -> Tensor:
    """The gap between the fingertips, from both fingers' angles."""
    sideways = FINGER_ROOT[1] + FINGER_TIP[0] * swings.sin() + FINGER_TIP[1] * swings.cos()
    return (sideways - FINGER_RADIUS).sum(-1)
