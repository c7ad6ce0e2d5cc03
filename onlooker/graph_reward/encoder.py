"""The graph transformer that embeds each stage's part of a scene."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu
from torch_geometric.nn import TransformerConv, global_add_pool

WIDTH = 32
HEADS = 2
HEAD_WIDTH = 64
EMBEDDING = 16
BOX_FEATURES = 6
EDGE_FEATURES = 4


class StageLinear(nn.Module):
    """A linear layer with weights of its own for each stage: (K, B, in) to (K, B, out)."""

    def __init__(self, stages: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(stages, inputs, outputs) / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(stages, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return values @ self.weight + self.bias


class GraphEncoder(nn.Module):
    """Embeds B graphs for each of K stages, each padded to M nodes.

    Both passes take boxes (K, B, M, 6), edges (K, B, M target, M source, 4) and pooling weights
    (K, M), and give embeddings (K, B, D) and node states (K, B, M, W). A node of weight zero is
    padding and sends no messages.
    """

    def __init__(self, stages: int, slots: int) -> None:
        super().__init__()
        self.embed_box = StageLinear(stages, BOX_FEATURES, WIDTH)
        self.identity = nn.Parameter(0.5 * torch.randn(stages, 1, slots, WIDTH))
        self.attention = TransformerConv(WIDTH, WIDTH // HEADS, HEADS, edge_dim=EDGE_FEATURES)
        self.head = nn.Sequential(
            StageLinear(stages, WIDTH, HEAD_WIDTH),
            nn.SiLU(),
            StageLinear(stages, HEAD_WIDTH, HEAD_WIDTH),
            nn.SiLU(),
            StageLinear(stages, HEAD_WIDTH, EMBEDDING),
        )

    def forward(self, boxes: Tensor, edges: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The torch-geometric pass, over one batch of sparse graphs."""
        stages, batch, slots, _ = boxes.shape
        present = (weights > 0)[:, None]
        linked = (present[..., None] & present[..., None, :]).expand(-1, batch, -1, -1)
        graph, target, source = linked.flatten(0, 1).nonzero(as_tuple=True)
        edge_index = torch.stack([source, target]) + graph * slots
        nodes = self._nodes(boxes).flatten(0, 2)
        nodes = silu(nodes + self.attention(nodes, edge_index, edges[linked]))
        owner = torch.arange(len(nodes), device=nodes.device) // slots
        share = weights[:, None].expand(-1, batch, -1).reshape(-1, 1)
        pooled = global_add_pool(nodes * share, owner, stages * batch)
        return self.head(pooled.view(stages, batch, -1)), nodes.view(stages, batch, slots, -1)

    def dense(self, boxes: Tensor, edges: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The same function with fixed shapes, for control loops and ONNX."""
        conv, nodes = self.attention, self._nodes(boxes)
        relation = linear(edges, conv.lin_edge.weight)
        key = conv.lin_key(nodes)[:, :, None] + relation
        value = conv.lin_value(nodes)[:, :, None] + relation
        # Products with this matrix sum over each head's channels, and spread back over them.
        heads = torch.arange(WIDTH, device=nodes.device)[:, None] // (WIDTH // HEADS)
        channels = (heads == torch.arange(HEADS, device=nodes.device)).to(nodes.dtype)
        scores = (conv.lin_query(nodes)[:, :, :, None] * key) @ channels / math.sqrt(WIDTH // HEADS)
        scores = scores - 1e9 * (weights == 0)[:, None, None, :, None]
        # Softmax is slow along a short inner axis.
        shares = scores.permute(3, 0, 1, 2, 4).softmax(0).permute(1, 2, 3, 0, 4)
        messages = ((shares.contiguous() @ channels.T) * value).sum(3)
        nodes = silu(nodes + messages + conv.lin_skip(nodes))
        return self.head((nodes * weights[:, None, :, None]).sum(2)), nodes

    def _nodes(self, boxes: Tensor) -> Tensor:
        embedded = self.embed_box(boxes.flatten(1, 2)).unflatten(1, (-1, boxes.shape[2]))
        return silu(embedded + self.identity)
