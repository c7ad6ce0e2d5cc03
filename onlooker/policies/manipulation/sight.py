"""Shows a policy in training the boxes of its worlds."""

from typing import Protocol

import torch
from torch import Tensor

from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.box_camera import HAND
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.staged_policy import StagedPolicy


class Watched(Protocol):
    device: torch.device

    def graph(self) -> SceneGraph[Tensor]: ...


class Sight:
    """Called with the policy's memory, it returns that memory with the present frame taken in."""

    def __init__(self, policy: StagedPolicy, worlds: Watched) -> None:
        self._policy, self._worlds = policy, worlds
        columns = map(worlds.graph().index, (*policy.reward.track_ids, HAND.track_id))
        self._columns = torch.tensor(list(columns), device=worlds.device)

    def __call__(self, memory: Memory) -> Memory:
        graph = self._worlds.graph()
        arrays = (graph.center, graph.size, graph.quat_wxyz, graph.state)
        center, size, quat, state = (array.index_select(1, self._columns) for array in arrays)
        return self._policy.observe(center, size, quat, state, memory)
