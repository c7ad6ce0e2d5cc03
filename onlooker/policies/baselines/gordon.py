"""Our staged policies, paid by GORDON's rewards."""

from dataclasses import dataclass

import torch
from torch import Tensor

from onlooker.graph_reward.baselines.gordon import Gordon
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.manipulation.targets import Target
from onlooker.policies.packed import Shapes
from onlooker.policies.pushing.policy import PushingPolicy


@dataclass
class LatchedMemory(Memory):
    """The new fields follow the inputs' order, which look-alikes do not change."""

    has_origins: Tensor
    origins: Tensor
    active: Tensor

    @staticmethod
    def shapes(objects: int = 0, stages: int = 0) -> Shapes:
        return Memory.shapes(objects, stages) | {"origins": (objects, 3), "active": (objects,)}


class GordonPolicy(StagedPolicy):
    memory_type = LatchedMemory
    reward: Gordon

    def judge(self, memory: Memory) -> tuple[Tensor, Tensor]:
        assert isinstance(memory, LatchedMemory)
        inputs = memory.places.long() + torch.arange(self.objects, device=memory.places.device)
        centers, sizes = (
            boxes.scatter(1, inputs[..., None].expand(-1, -1, 3), boxes)
            for boxes in (memory.centers, memory.sizes)
        )
        memory.origins = centers.lerp(memory.origins, memory.has_origins[:, None, None])
        memory.has_origins = torch.ones_like(memory.has_origins)
        progress, memory.active = self.reward.progress(
            centers, sizes, memory.origins, memory.active
        )
        return progress, super().judge(memory)[1]


class GordonPusher(GordonPolicy, PushingPolicy):
    """On the wheeled robot."""


def gordon_pay(before: Memory, after: Memory, target: Target) -> Tensor:
    """Shifted so that a finished stage, which is paid nothing, equals resting at its goal."""
    return after.progress.clamp(min=-1) - 1
