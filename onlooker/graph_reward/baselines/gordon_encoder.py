"""GORDON's encoder: a graph transformer, pooled by which objects have moved."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot, silu

from onlooker.graph_reward.baselines.boxes import (
    BOX_FEATURES,
    EDGE_FEATURES,
    BoxFeatures,
    Frames,
    mlp,
)
from onlooker.graph_reward.baselines.cycles import EMBEDDING

_WIDTH, _HEADS, _LAYERS = 32, 2, 2
_STATIC_WEIGHT = 0.1


class _Attention(nn.Module):
    """The layer of Shi et al. (2021), with edge features in keys and values, over dense graphs."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(_WIDTH, 4 * _WIDTH)
        self.edge = nn.Parameter(torch.randn(_HEADS, EDGE_FEATURES, _WIDTH // _HEADS) / 2)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        *parts, skip = self.project(nodes).chunk(4, -1)
        query, key, value = (part.unflatten(-1, (_HEADS, -1)).transpose(1, 2) for part in parts)
        along_edges = (query @ self.edge.mT).transpose(1, 2) @ edges.mT
        scores = query @ key.mT + along_edges.transpose(1, 2)
        shares = (scores / math.sqrt(_WIDTH // _HEADS)).softmax(-1)
        messages = shares @ value + (shares.transpose(1, 2) @ edges).transpose(1, 2) @ self.edge
        return nodes + silu(messages.transpose(1, 2).flatten(2) + skip)


class GordonEncoder(nn.Module):
    """The robot is masked from messages as well as from the pool, so its box is no input."""

    classes: Tensor

    def __init__(self, frames: Frames) -> None:
        super().__init__()
        labels = sorted({node.label for node in frames.nodes})
        classes = torch.tensor([labels.index(node.label) for node in frames.nodes])
        self.register_buffer("classes", one_hot(classes).float())
        self.features = BoxFeatures(frames)
        self.embed_box = nn.Linear(BOX_FEATURES, _WIDTH)
        self.embed_class = nn.Linear(len(labels), _WIDTH, bias=False)
        self.layers = nn.ModuleList(_Attention() for _ in range(_LAYERS))
        self.head = mlp(_WIDTH, 2 * _WIDTH, EMBEDDING)
        self.decoder = nn.Linear(_WIDTH, BOX_FEATURES + len(labels))

    def forward(self, center: Tensor, size: Tensor, active: Tensor) -> Tensor:
        """Embeddings of boxes (B, objects, 3), with 1 in `active` for each that has moved."""
        return self._pool(self._encode(*self.features(center, size)), active)

    def with_reconstruction(
        self, center: Tensor, size: Tensor, active: Tensor
    ) -> tuple[Tensor, Tensor]:
        boxes, edges = self.features(center, size)
        nodes = self._encode(boxes, edges)
        decoded = self.decoder(nodes)
        classes = self.classes.repeat(len(nodes), 1)
        loss = (decoded[..., :BOX_FEATURES] - boxes).square().mean()
        loss = loss + cross_entropy(decoded[..., BOX_FEATURES:].flatten(0, 1), classes)
        return self._pool(nodes, active), loss

    def _encode(self, boxes: Tensor, edges: Tensor) -> Tensor:
        nodes = silu(self.embed_box(boxes) + self.embed_class(self.classes))
        for layer in self.layers:
            nodes = layer(nodes, edges)
        return nodes

    def _pool(self, nodes: Tensor, active: Tensor) -> Tensor:
        weights = (_STATIC_WEIGHT + (1 - _STATIC_WEIGHT) * active)[..., None]
        return self.head((nodes * weights).sum(1) / weights.sum(1))
