"""GraphIRL: an interaction network over all boxes, the robot's too, trained on cycles."""

import torch
from torch import Tensor, nn

from onlooker.core.progress import Progress
from onlooker.graph_reward.baselines.boxes import BOX_FEATURES, BoxFeatures, Frames, mlp
from onlooker.graph_reward.baselines.cycles import (
    EMBEDDING,
    CycleRecipe,
    GoalDistance,
    ends_of,
    fit_cycles,
    hold_back,
    order_of,
)

RECIPE = CycleRecipe(steps=1000, learning_rate=3e-3)
_WIDTH = 64


class _SkipMlp(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers, self.skip = mlp(inputs, _WIDTH, _WIDTH), nn.Linear(inputs, _WIDTH)

    def forward(self, values: Tensor) -> Tensor:
        return self.layers(values) + self.skip(values)


class GraphIrl(nn.Module):
    def __init__(self, frames: Frames) -> None:
        super().__init__()
        self.features, self.distance = BoxFeatures(frames), GoalDistance()
        width = BOX_FEATURES + len(frames.nodes)
        self.own, self.pair, self.mix = _SkipMlp(width), _SkipMlp(2 * width), _SkipMlp(_WIDTH)
        self.head = nn.Linear(_WIDTH, EMBEDDING)

    def embed(self, center: Tensor, size: Tensor) -> Tensor:
        boxes, edges = self.features(center, size)
        nodes = torch.cat([boxes, edges[..., -1]], -1)
        count = nodes.shape[1]
        own, other = (~torch.eye(count, dtype=torch.bool)).nonzero().T
        pairs = self.pair(torch.cat([nodes[:, own], nodes[:, other]], -1))
        messages = pairs.unflatten(1, (count, count - 1)).sum(2)
        return self.head(self.mix(self.own(nodes) + messages).mean(1))

    def forward(self, center: Tensor, size: Tensor) -> Tensor:
        """The reward: about -1 at the start, and 0 at the goal."""
        return -self.distance(self.embed(center, size))

    def fit(self, frames: Frames, progress: Progress, recipe: CycleRecipe = RECIPE) -> float:
        """Returns how well the reward follows time in held-back demonstrations."""

        def embed(rows: Tensor) -> tuple[Tensor, float]:
            return self.embed(frames.center[rows], frames.size[rows]), 0.0

        training, checking = hold_back(frames.clips)
        fit_cycles(embed, self.parameters(), training, recipe, progress)
        with torch.no_grad():
            self.distance.fit(*[embed(rows)[0] for rows in ends_of(training)])
            return order_of(self(frames.center, frames.size), checking)
