"""The terms that the encoder is trained on."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss, softplus

_CYCLE_TEMPERATURE = 0.02
_RANKING_TEMPERATURE = 0.02


@dataclass(frozen=True)
class LossWeights:
    """Zero switches a term off. The last two add nothing that the ablation can measure."""

    cycle: float = 0.1
    reconstruction: float = 0.02
    route: float = 1.0
    displaced: float = 1.0
    ranking: float = 0.0
    stalled: float = 0.0


def cycle_loss(clips: Tensor) -> Tensor:
    """Temporal cycle consistency of embeddings (K, clips, T, D): to the next clip and back."""

    def match(frames: Tensor, clip: Tensor) -> Tensor:
        apart = (frames[..., :, None, :] - clip[..., None, :, :]).square().sum(-1)
        return (-apart / _CYCLE_TEMPERATURE).softmax(-1)

    other = clips.roll(1, dims=1)
    phase = torch.linspace(0, 1, clips.shape[2], device=clips.device)
    return (match(match(clips, other) @ other, clips) @ phase - phase).square().mean()


def distance_loss(distance: Tensor, label: Tensor) -> Tensor:
    """Errors count for more near the goal, where a policy must be precise."""
    return (smooth_l1_loss(distance, label, reduction="none", beta=0.03) / (0.5 + label)).mean()


def ranking_loss(distance: Tensor, label: Tensor) -> Tensor:
    """Each clip (K, clips, T) must beat its own reversal, pair by pair. Idle pairs stay tied."""
    moved = label[..., :, None] - label[..., None, :] > _RANKING_TEMPERATURE
    gain = distance[..., :, None] - distance[..., None, :]
    ordered = moved.triu(1)
    return (softplus(-gain / _RANKING_TEMPERATURE) * ordered).sum() / ordered.sum().clamp_min(1)
