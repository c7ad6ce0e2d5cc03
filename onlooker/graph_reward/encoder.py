"""The graph transformer that embeds each stage's part of a scene."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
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
    (K, M), and give embeddings (K, B, D). A node of weight zero is padding, and sends no messages.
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
        """The torch-geometric pass, over sparse graphs. Also gives node states (K, B, M, W)."""
        stages, batch, slots, _ = boxes.shape
        present = (weights > 0)[:, None]
        linked = (present[..., None] & present[..., None, :]).expand(-1, batch, -1, -1)
        graph, target, source = linked.flatten(0, 1).nonzero(as_tuple=True)
        edge_index = torch.stack([source, target]) + graph * slots
        nodes = self.embed_box(boxes.flatten(1, 2)).unflatten(1, (batch, slots))
        nodes = silu(nodes + self.identity).flatten(0, 2)
        nodes = silu(nodes + self.attention(nodes, edge_index, edges[linked]))
        owner = torch.arange(len(nodes), device=nodes.device) // slots
        share = weights[:, None].expand(-1, batch, -1).reshape(-1, 1)
        pooled = global_add_pool(nodes * share, owner, stages * batch)
        return self.head(pooled.view(stages, batch, -1)), nodes.view(stages, batch, slots, -1)

    def dense(self, boxes: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
        """The same embeddings from fixed shapes, for control loops and ONNX.

        The batch axis goes last, where short sums over slots and channels vectorise.
        """
        conv, slots = self.attention, boxes.shape[2]
        edges = edges.permute(0, 4, 2, 3, 1)[:, None]  # (K, 1, E, target, source, B)
        inputs = boxes.permute(0, 3, 2, 1).flatten(2)
        nodes = (self.embed_box.weight.mT @ inputs).unflatten(2, (slots, -1))
        nodes = silu(nodes + (self.identity + self.embed_box.bias[:, None]).permute(0, 3, 2, 1))

        def project(layer: nn.Module) -> Tensor:
            weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
            return torch.baddbmm(bias[:, None], weight.expand(len(nodes), -1, -1), nodes.flatten(2))

        def by_head(values: Tensor) -> Tensor:
            return values.unflatten(1, (HEADS, -1))

        def by_slot(values: Tensor) -> Tensor:
            return values.unflatten(-1, (slots, -1))

        # Edge terms stay in the few dimensions of the edge features, and are projected once.
        edge_weight = conv.lin_edge.weight.unflatten(0, (HEADS, -1))
        query = by_head(project(conv.lin_query))
        key, value = (by_slot(by_head(project(layer))) for layer in (conv.lin_key, conv.lin_value))
        scores = (by_slot(query)[..., None, :] * key[:, :, :, None]).sum(2)
        scores = scores + (by_slot(edge_weight.mT @ query)[..., None, :] * edges).sum(2)
        padding = 1e9 * (weights == 0)[:, None, None, :, None]
        shares = (scores / math.sqrt(WIDTH // HEADS) - padding).softmax(3)[:, :, None]
        messages = by_slot(edge_weight @ (shares * edges).sum(4).flatten(3))
        for source in range(slots):
            messages = messages.addcmul(shares[..., source, :], value[..., source, None, :])
        nodes = silu(nodes + messages.flatten(1, 2) + by_slot(project(conv.lin_skip)))
        return self.head((nodes * weights[:, None, :, None]).sum(2).mT)
