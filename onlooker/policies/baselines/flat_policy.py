"""One network that drives a robot from start to end, with no planned move."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from onlooker.policies.manipulation.memory import LEARNED, TRAVEL, Memory
from onlooker.policies.manipulation.staged_policy import SETTLED, StagedPolicy
from onlooker.policies.manipulation.targets import Target
from onlooker.policies.pushing.policy import PushingPolicy

_PER_STAGE, _HIDDEN = ("to grip", "to goal", "headings"), ("settled", "record")


class FlatPolicy(StagedPolicy):
    """It sees every stage's grip and goal at once, and is never told which stage it is at."""

    def __init__(self, *staged: Any) -> None:
        super().__init__(*staged)
        self.model = self._new_model(1, self.model.log_std.shape[-1])

    def forward(
        self, center: Tensor, size: Tensor, quat_wxyz: Tensor, node_state: Tensor, state_in: Tensor
    ) -> tuple[Tensor, ...]:
        memory = self.observe(center, size, quat_wxyz, node_state, self.recall(state_in))
        head = torch.zeros_like(memory.stage).long()
        return self._outputs(*self.command(memory, self.model(self.inputs(memory), head)))

    def inputs(self, memory: Memory) -> Tensor:
        return self.features(memory, self._target(memory, 0))

    def command(self, memory: Memory, action: Tensor) -> tuple[Any, Memory]:
        acting = replace(memory, phase=torch.full_like(memory.phase, LEARNED))
        return self.act(acting, self._target(memory, 0), action)

    def _target(self, memory: Memory, stage: int) -> Target:
        return self.targets(replace(memory, stage=torch.full_like(memory.stage, stage)))

    def _choose_among_look_alikes(self, memory: Memory) -> Memory:
        """Whenever the hand is empty."""
        phase = TRAVEL + (LEARNED - TRAVEL) * memory.grasping
        return super()._choose_among_look_alikes(replace(memory, phase=phase))

    def _switch(self, memory: Memory, target: Target) -> Memory:
        done = (memory.settled > SETTLED) & (memory.stage < self.stages)
        stage = self.ledger.first_undone(memory.slipping, memory.stage + done.float())
        return replace(memory, stage=stage, settled=memory.settled * (stage == memory.stage))

    def _feature_terms(self, memory: Memory, target: Target) -> dict[str, Tensor]:
        terms = super()._feature_terms(memory, target)
        for stage in range(1, self.stages):
            later = self._target(memory, stage)._replace(frame_yaw=target.frame_yaw)
            seen = super()._feature_terms(memory, later)
            terms |= {f"{name} {stage + 1}": seen[name] for name in _PER_STAGE}
        return {name: term for name, term in terms.items() if name not in _HIDDEN}


class FlatPusher(FlatPolicy, PushingPolicy):
    """On the wheeled robot."""
