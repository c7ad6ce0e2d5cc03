"""A dense reward written from the true state. Only the hand-written baseline may use it."""

import torch
from torch import Tensor

from onlooker.envs.regions.model import MATCHING
from onlooker.envs.regions.simulation import RegionsSimulation

_COARSE, _FINE, _CARRY = 1.0, 0.15, 1.0
_MARGIN = 0.1


def written_reward(simulation: RegionsSimulation) -> Tensor:
    """At most 1, which is every matching block well inside and no other.

    A block that is inside earns more than any that is not, so moving on to the next never costs.
    Those outside earn for their nearness to the region, and the nearest to the fingers for that.
    """
    blocks, region = simulation.blocks[:, :MATCHING, :2], simulation.region[:, None]
    inside = simulation.inside()
    placed = inside[:, :MATCHING]
    beyond = (blocks - region[..., :2]).abs() - (region[..., 2:] / 2 - _MARGIN)
    left = beyond.clamp(min=0).norm(dim=-1)
    carried = 0.5 * (1 - torch.tanh(left / _CARRY))
    per_block = torch.where(placed, 0.9 + 0.1 * (1 - left / _MARGIN).clamp(min=0), carried)

    distance = (blocks - simulation.grip[:, None]).norm(dim=-1)
    near = 1 - (torch.tanh(distance / _COARSE) + torch.tanh(distance / _FINE)) / 2
    reach = 0.3 * (near * ~placed).amax(1)
    intruders = 0.5 * inside[:, MATCHING:].sum(1)
    return (per_block.sum(1) + reach - intruders) / MATCHING
