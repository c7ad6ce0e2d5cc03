"""The record of which object is done, in hand or waiting, and which look-alike a stage takes."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.look_alikes import Groups, swaps
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.graph_reward.reward import box_tensors
from onlooker.runtime.reward import steady_boxes

WAITING, IN_HAND, DONE = 0, 1, 2
# A goal must be missed for about this many steps on end before its stage counts as undone.
_PATIENCE = 4
_LAST_FRAMES = 10

Demos = Sequence[tuple[SceneGraph[np.ndarray], Sequence[Segment]]]


class StageReward(Protocol):
    """A module without memory. Boxes are (B, N, 3 or 4), in the order of `track_ids`."""

    track_ids: tuple[str, ...]
    stages: tuple[Stage, ...]
    look_alikes: Groups

    def __call__(self, center: Tensor, size: Tensor, quat_wxyz: Tensor) -> tuple[Tensor, Tensor]:
        """Each stage's progress, and whether its goal holds, (B, K)."""

    def beyond_goals(self, center: Tensor, quat_wxyz: Tensor) -> Tensor:
        """How far each stage's mover is outside its goal, (B, K). Zeros never fall back."""


class Ledger(nn.Module):
    """Holds no state itself. `margin` is how far outside its goal an object is still done."""

    stands: Tensor
    moves: Tensor
    swaps: Tensor
    numbers: Tensor
    skill: Tensor
    """Each stage's network. Those that bring look-alikes to one anchor share one."""
    mover_first: Tensor
    """For each stage, the objects with its mover in the place of the first of its kind."""

    def __init__(self, reward: StageReward, demos: Demos, margin: float) -> None:
        super().__init__()
        names, self._margin = reward.track_ids, margin
        movers = torch.tensor([names.index(stage.mover) for stage in reward.stages])
        orders = [list(map(names.index, order)) for order in swaps(names, reward.look_alikes)]
        self.register_buffer("stands", _standing_goals(reward, demos, margin))
        self.register_buffer("moves", nn.functional.one_hot(movers, len(names)).float())
        self.register_buffer("swaps", torch.tensor(orders))
        self.register_buffer("numbers", torch.arange(len(movers)))
        kind = {name: group[0] for group in reward.look_alikes for name in group}
        skills = [
            (kind[stage.mover], stage.anchor) if stage.mover in kind else number
            for number, stage in enumerate(reward.stages)
        ]
        distinct = list(dict.fromkeys(skills))
        self.skills = len(distinct)
        self.register_buffer("skill", torch.tensor(list(map(distinct.index, skills))))
        pairs = [(stage.mover, kind.get(stage.mover, stage.mover)) for stage in reward.stages]
        rows = [[names.index({a: b, b: a}.get(name, name)) for name in names] for a, b in pairs]
        self.register_buffer("mover_first", torch.tensor(rows))

    def slipping(self, before: Tensor, beyond: Tensor, stage: Tensor) -> Tensor:
        """Per stage, from 0 to 1 for undone. `stage` is one past the last when all are done."""
        missed = (beyond > self._margin) & self.stands[stage.long()]
        return (before + 1 / _PATIENCE).clamp(max=1) * missed

    def first_undone(self, slipping: Tensor, stage: Tensor) -> Tensor:
        """The stage to be at: `stage` itself unless an earlier one is undone."""
        return torch.where(slipping > 0.99, self.numbers.float(), stage[:, None]).amin(1)

    def record(self, slipping: Tensor, stage: Tensor, holding: Tensor) -> Tensor:
        """`WAITING`, `IN_HAND` or `DONE` for each object."""
        done = ((self.numbers < stage[:, None]) & (slipping < 0.99)).float() @ self.moves
        current = (self.numbers == stage[:, None]).float() @ self.moves
        return torch.where(current > 0, IN_HAND * holding[:, None].float(), DONE * done.sign())

    def best_order(
        self, reward: StageReward, center: Tensor, quat_wxyz: Tensor, hand: Tensor, stage: Tensor
    ) -> Tensor:
        """Which object should take each place, (B, N). Goals are compared as sets: objects that
        are at one fill the earliest stages, and of the others the nearest to the hand is next."""
        count = len(self.swaps)
        center, quat_wxyz = center[:, self.swaps], quat_wxyz[:, self.swaps]
        beyond = reward.beyond_goals(center.flatten(0, 1), quat_wxyz.flatten(0, 1))
        beyond = beyond.unflatten(0, (-1, count)) / self._margin
        current = (self.numbers == stage[:, None]).float() @ self.moves
        away = ((center - hand[:, None, None]).norm(dim=-1) * current[:, None]).sum(-1)
        filled = ((beyond <= 1) * (len(self.numbers) - self.numbers)).sum(-1)
        outside = (beyond * (self.numbers < stage[:, None])[:, None]).sum(-1)
        # The order stays as it is unless another is clearly better.
        unchanged = torch.arange(count, device=center.device) == 0
        worth = 1000 * filled - 0.1 * outside - away / self._margin + unchanged
        return self.swaps[worth.argmax(1)]


def _standing_goals(reward: StageReward, demos: Demos, margin: float) -> Tensor:
    """(K + 1, K): which earlier goals most demonstrations still meet when each stage ends."""
    count, met = len(reward.stages), []
    for graph, segments in demos:
        ends = np.maximum.accumulate([segment.end for segment in segments])
        objects = graph.select(reward.track_ids)
        rows = []
        for end in [*ends, ends[-1]]:
            center, _, quat = box_tensors(steady_boxes(objects[max(end - _LAST_FRAMES, 0) : end]))
            rows.append(reward.beyond_goals(center, quat).median(0).values <= margin)
        met.append(torch.stack(rows))
    earlier = torch.arange(count) < torch.arange(count + 1)[:, None]
    return earlier & (torch.stack(met).float().mean(0) > 0.5)
