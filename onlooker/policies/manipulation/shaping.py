"""What a stage's policy is paid: the learned progress, and being placed as the shown hand was.

The graph reward masks the robot, so it is flat until something moves. The hand's terms lead up to
that. Every step costs something and a finished stage costs nothing, so no loop or hover can pay.
Each term runs from 0 to 1, over a scale that is no finer than the demonstrations are alike.
"""

import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.policies.manipulation.ledger import DONE
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.targets import Target, pick_object

WEIGHTS = {
    "time": 0.3,
    "progress": 3.0,
    "reach": 1.0,
    "align": 0.3,
    "face": 0.3,
    "hold": 0.6,
    "empty grasp": 0.3,
    "jerk": 0.02,
}
_COARSE, _FINE, _TURN = 0.1, 0.02, 0.3
_SPREADS = 2.0
_CROWDING, _ROOM_IN_WIDTHS = 0.3, 1.5


def stage_reward(before: Memory, after: Memory, target: Target) -> Tensor:
    """The reward for one step, where `target` lays the stage that acted over the new scene."""
    distance = target.to_grip.norm(dim=-1)
    fine, turn, face = (_SPREADS * target.spreads).unbind(-1)
    fine, turn, face = fine.clamp(min=_FINE), turn.clamp(min=_TURN), face.clamp(min=_TURN)
    near = torch.exp(-(distance / fine).square())
    mismatch = (after.opening - target.opening).abs() / (panda.MAX_OPENING - target.opening + 0.01)
    shown_closed = (target.opening < 0.9 * panda.MAX_OPENING).float()
    command_agrees = 1 - (after.grasping - shown_closed).abs()
    askew = target.to_goal_yaw.abs()
    costs = {
        "time": torch.ones_like(distance),
        "progress": 1 - after.progress.clamp(min=-1),
        "reach": (torch.tanh(distance / _COARSE) + torch.tanh(distance / fine)) / 2,
        "align": torch.tanh(target.to_grip_yaw.abs() / turn),
        "face": (torch.tanh(askew / face) + torch.tanh(askew)) / 2,
        "hold": 1 - near * (command_agrees + (1 - mismatch).clamp(min=0)) / 2,
        "empty grasp": after.grasping * (1 - near),
        "jerk": (after.last_action - before.last_action).square().sum(-1),
    }
    total = torch.stack([WEIGHTS[name] * cost for name, cost in costs.items()]).sum(0)
    return -total / sum(WEIGHTS.values()) - _CROWDING * crowding(after, target)


def crowding(memory: Memory, target: Target) -> Tensor:
    """1 right above a look-alike that is done. They share a goal, and would be piled up in it."""
    mover = pick_object(memory.centers, target.mover)[:, None]
    apart = (memory.centers - mover)[..., :2].norm(dim=-1)
    room = _ROOM_IN_WIDTHS * memory.sizes[..., :2].amin(-1)
    closeness = (1 - apart / room).clamp(min=0)
    return torch.where(target.peers & (memory.record == DONE), closeness, 0.0).amax(1)
