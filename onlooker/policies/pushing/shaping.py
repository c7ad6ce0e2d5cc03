"""What a stage's policy is paid: the Panda's terms and weights, at the scale of this scene."""

import math
import statistics

import numpy as np
import torch
from torch import Tensor

from onlooker.envs.regions import robot
from onlooker.policies.manipulation.guide import hand_of
from onlooker.policies.manipulation.ledger import Demos
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.shaping import WEIGHTS
from onlooker.policies.manipulation.targets import Target
from onlooker.policies.pushing.policy import PushingPolicy, bearing, half_width

_WEIGHTS = WEIGHTS | {"travel": WEIGHTS["reach"]}
_COARSER = 5.0
_WIDE_OPEN = float(robot.opening(torch.full((2,), robot.FINGER_SWING)))


class PushingPay:
    """`travel` pays for what the Panda's planned move does: the long way to the next object."""

    def __init__(self, policy: PushingPolicy, demos: Demos) -> None:
        self._keep_out = policy.keep_out
        self._approach = statistics.median(
            float(np.linalg.norm(np.ptp(pair.center[cut.start : cut.end], axis=1), axis=-1).max())
            for graph, cuts in demos
            for stage, cut in zip(policy.reward.stages, cuts, strict=True)
            for pair in [graph.select([hand_of(graph), stage.mover])]
        )

    def __call__(self, before: Memory, after: Memory, target: Target) -> Tensor:
        distance, fine = target.to_grip.norm(dim=-1), half_width(after, target)
        near = torch.exp(-(distance / fine).square())
        shown_closed = (target.opening < 0.9 * _WIDE_OPEN).float()
        # A barred object on the anchor undoes as much as the mover there achieves.
        progress = after.progress - self._keep_out(after.centers, after.sizes)
        costs = {
            "time": torch.ones_like(distance),
            "progress": 1 - progress.clamp(min=-1),
            "travel": distance / self._approach,
            "reach": (torch.tanh(distance / (_COARSER * fine)) + torch.tanh(distance / fine)) / 2,
            "align": bearing(after, target).abs() / math.pi,
            "hold": 1 - near * (1 - (after.grasping - shown_closed).abs()),
            "empty grasp": after.grasping * (1 - near),
            "jerk": (after.last_action - before.last_action).square().sum(-1),
        }
        total = torch.stack([_WEIGHTS[name] * cost for name, cost in costs.items()]).sum(0)
        return -total / sum(_WEIGHTS[name] for name in costs)
