"""The new vocabulary: an entry for each value of each column, a start marker and an end marker."""

import math
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

_HEAD_WIDTH = 256
_INITIAL_SPREAD = 0.05
_LEADING_SHARE, _FADE = 1 / 3, 0.7
_LEAST_ODDS = 0.05
"""Against the likeliest value. A motion takes hundreds of draws, and one stray spoils it."""


class Vocabulary(nn.Module):
    """A step goes in as the sum of its entries, and comes out one column after another.

    The leading columns are drawn at random. The rest are details: each counts less than the one
    before, and takes its likeliest value.
    """

    offsets: Tensor
    weights: Tensor

    def __init__(self, sizes: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.end = sizes[0]
        """One more value of the first column."""
        self._leading = math.ceil(_LEADING_SHARE * len(sizes))
        weights = _FADE ** (torch.arange(len(sizes)) + 1 - self._leading).clamp(min=0)
        self.register_buffer("weights", weights, persistent=False)
        offsets = torch.tensor([0, *accumulate(sizes[:-1])])
        self.register_buffer("offsets", offsets, persistent=False)

        spreads = (weights / weights.norm()).repeat_interleave(torch.tensor(sizes))[:, None]
        self.start = nn.Parameter(_INITIAL_SPREAD * torch.randn(1, width))
        self.entries = nn.Embedding(sum(sizes), width)
        self.entries.weight.data *= _INITIAL_SPREAD * spreads

        self.inlet = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _HEAD_WIDTH))
        self.chosen = nn.Embedding(sum(sizes), _HEAD_WIDTH)
        self.chosen.weight.data *= _INITIAL_SPREAD
        self.mixer = nn.Sequential(
            nn.LayerNorm(_HEAD_WIDTH),
            nn.Linear(_HEAD_WIDTH, 3 * _HEAD_WIDTH),
            nn.GELU(),
            nn.Linear(3 * _HEAD_WIDTH, _HEAD_WIDTH),
        )
        self.outlets = nn.ModuleList(
            nn.Linear(_HEAD_WIDTH, size) for size in (sizes[0] + 1, *sizes[1:])
        )

    def embed(self, steps: Tensor) -> Tensor:
        """With a spread of about 1, like `opened`."""
        return self.entries(steps + self.offsets).sum(-2) / _INITIAL_SPREAD

    def opened(self, steps: Tensor) -> Tensor:
        """The start marker, then the steps."""
        return torch.cat([self.start / _INITIAL_SPREAD, self.embed(steps)])

    def loss(self, states: Tensor, steps: Tensor, last_states: Tensor) -> Tensor:
        """Each of `states` precedes one of `steps`, and each of `last_states` an end."""
        chosen = self.chosen(steps + self.offsets)
        mixed = self._mix(self.inlet(states)[:, None] + chosen.cumsum(1) - chosen)
        losses = [
            cross_entropy(outlet(inputs), values, reduction="sum")
            for outlet, inputs, values in zip(self.outlets, mixed.unbind(1), steps.T, strict=True)
        ]
        ending = self.outlets[0](self._mix(self.inlet(last_states)))
        ends = steps.new_full((len(ending),), self.end)
        total = torch.stack(losses).mul(self.weights).sum()
        total = total + cross_entropy(ending, ends, reduction="sum")
        return total / (len(steps) * self.weights.sum() + len(ends))

    def draw(
        self, states: Tensor, generator: torch.Generator, may_end: bool
    ) -> tuple[Tensor, Tensor]:
        """A step for each state, and whether the motion ended instead."""
        context, columns = self.inlet(states), []
        for column, outlet in enumerate(self.outlets):
            logits = outlet(self._mix(context))
            if column == 0 and not may_end:
                logits = logits[:, : self.end]
            values = _random(logits, generator) if column < self._leading else logits.argmax(1)
            if column == 0:
                ended = values == self.end
                values = values.masked_fill(ended, 0)
            columns.append(values)
            context = context + self.chosen(values + self.offsets[column])
        return torch.stack(columns, dim=1), ended

    def _mix(self, context: Tensor) -> Tensor:
        return context + self.mixer(context)


def _random(logits: Tensor, generator: torch.Generator) -> Tensor:
    odds = (logits - logits.amax(1, keepdim=True)).exp().to(generator.device)
    odds = odds * (odds >= _LEAST_ODDS)
    return torch.multinomial(odds, 1, generator=generator)[:, 0].to(logits.device)
