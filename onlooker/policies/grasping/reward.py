"""The handle-aware reward, from the simulator's true state. It lies within about -0.2 to 1."""

import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.envs.mugs.worlds import MugState
from onlooker.policies.grasping.control import Belief, Memory, grip_axes, turn_to_grip

WEIGHTS = {
    "approach": 1.0,
    "alignment": 0.6,
    "opposing fingers": 0.8,
    "pinch": 0.3,
    "rise": 1.5,
    "lift": 1.0,
    "empty grasp": -0.25,
    "disturbance": -0.3,
    "effort": -0.015,
    "jerk": -0.02,
}
_GAINS = sum(weight for weight in WEIGHTS.values() if weight > 0)
_LIFT_GOAL = 0.15
# Straying from the line of approach counts double: there the hand would meet the mug's body.
_SIDEWAYS = 2.0


def grasp_reward(
    before: Memory, after: Memory, mug: MugState, pinched: Tensor, lift: Tensor
) -> Tensor:
    offset, approach = mug.grip - after.hand_position, grip_axes(mug.yaw, mug.lean)[1]
    along = (offset * approach).sum(-1, keepdim=True) * approach
    distance = (along + _SIDEWAYS * (offset - along)).norm(dim=-1)
    angle = turn_to_grip(after.hand_quat, mug.yaw, mug.lean).norm(dim=-1)
    near = torch.exp(-(offset.norm(dim=-1) / 0.018).square())
    straddles = (offset * mug.across).sum(-1).abs() < after.opening / 2
    closed = (after.grasping + 1 - after.opening / panda.MAX_OPENING) / 2
    held = pinched.float()
    drift = (mug.grip - Belief.unpack(after.belief).grip)[:, :2].norm(dim=-1)
    tilt = (1 - mug.uprightness.square()).clamp(min=0).sqrt()
    terms = {
        "approach": _closeness(distance, (0.4, 0.08, 0.015)),
        "alignment": _closeness(angle, (0.8, 0.15)),
        "opposing fingers": near * straddles * closed,
        "pinch": held,
        # The handle rises first, while the mug's far edge is still on the table.
        "rise": held * (1 - _closeness(mug.rise.clamp(min=0), (0.015, 0.08))),
        "lift": held * (1 - (lift / _LIFT_GOAL - 1).abs()).clamp(min=0),
        "empty grasp": after.grasping * (1 - near) * (1 - held),
        "disturbance": torch.tanh(drift / 0.05) / 2 + torch.tanh(tilt / 0.2) * (1 - 0.8 * held),
        "effort": after.last_action.square().sum(-1),
        "jerk": (after.last_action - before.last_action).square().sum(-1),
    }
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum(0) / _GAINS


def _closeness(error: Tensor, scales: tuple[float, ...]) -> Tensor:
    return 1 - torch.stack([torch.tanh(error / scale) for scale in scales]).mean(0)
