"""What the demonstrations leave out of a goal should stay out of it."""

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.policies.manipulation.ledger import Demos, StageReward
from onlooker.runtime.reward import steady_boxes

_USUALLY = 0.9


class KeepOut(nn.Module):
    """Pairs each anchor with the objects that no stage moves and demonstrations leave off it."""

    barred: Tensor

    def __init__(self, reward: StageReward, demos: Demos) -> None:
        super().__init__()
        names = reward.track_ids
        ends = [steady_boxes(graph.select(names))[-1] for graph, _ in demos]
        center = torch.tensor(np.stack([end.center for end in ends]))
        size = torch.tensor(np.stack([end.size for end in ends]))
        outside = (_gaps(center, size) > 0).float().mean(0) >= _USUALLY
        anchors = torch.tensor([any(s.anchor == name for s in reward.stages) for name in names])
        movers = torch.tensor([any(s.mover == name for s in reward.stages) for name in names])
        self.register_buffer("barred", (outside & ~movers[:, None] & anchors).float())

    def forward(self, center: Tensor, size: Tensor) -> Tensor:
        """Per scene: 0 until a barred object touches its anchor, and 1 once its centre is on it."""
        nearness = (1 - _gaps(center, size)).clamp(0, 1)
        return (nearness * self.barred).flatten(1).amax(1)


def _gaps(center: Tensor, size: Tensor) -> Tensor:
    """(B, N, N): from each centre to each box's footprint, in half widths of the first."""
    beyond = (center[:, :, None, :2] - center[:, None, :, :2]).abs() - size[:, None, :, :2] / 2
    return beyond.amax(-1) / (size[:, :, None, 0] / 2).clamp(min=1e-6)
