"""Demonstrations as one run of frames, and their boxes as a graph network's input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.graph_reward.baselines.cycles import clips_of
from onlooker.runtime.reward import steady_boxes

BOX_FEATURES, EDGE_FEATURES = 6, 4


@dataclass(frozen=True)
class Frames:
    """Boxes under the same smoothing as our reward learns from."""

    nodes: tuple[Node, ...]
    center: Tensor  # (frames, N, 3)
    size: Tensor
    clips: list[range]
    """Each demonstration's frames."""
    period: float

    @staticmethod
    def of(demos: Sequence[SceneGraph[np.ndarray]], track_ids: Sequence[str]) -> "Frames":
        graphs = [steady_boxes(demo.select(track_ids)) for demo in demos]
        return Frames(
            graphs[0].nodes,
            torch.tensor(np.concatenate([graph.center for graph in graphs])).float(),
            torch.tensor(np.concatenate([graph.size for graph in graphs])).float(),
            clips_of(graphs),
            float(np.median(np.diff(graphs[0].times))),
        )


class BoxFeatures(nn.Module):
    """Boxes (B, N, 6) and the offsets between them (B, N, N, 4), in units of the scene's spread."""

    middle: Tensor
    spread: Tensor

    def __init__(self, frames: Frames) -> None:
        super().__init__()
        middle = frames.center.mean((0, 1))
        self.register_buffer("middle", middle)
        self.register_buffer("spread", (frames.center - middle).square().mean().sqrt())

    def forward(self, center: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        position = (center - self.middle) / self.spread
        apart = position[:, None] - position[:, :, None]
        edges = torch.cat([apart, apart.square().sum(-1, keepdim=True).sqrt()], -1)
        return torch.cat([position, size / self.spread], -1), edges


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))
