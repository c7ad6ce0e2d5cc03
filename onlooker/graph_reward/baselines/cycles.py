"""Temporal cycle consistency as XIRL defines it, and the reward that it leads to."""

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor, nn

from onlooker.core.progress import Progress

EMBEDDING = 32

ShownT = TypeVar("ShownT")


@dataclass(frozen=True)
class CycleRecipe:
    steps: int
    learning_rate: float
    temperature: float = 1.0
    videos: int = 4
    frames: int = 40
    weight_decay: float = 1e-4


def cycle_loss(embeddings: Tensor, phases: Tensor, temperature: float) -> Tensor:
    """For (videos, frames, D): how far in phase a frame lands, matched to a video and back."""

    def match(frames: Tensor, video: Tensor) -> Tensor:
        # A frame's own length is the same for all its matches, and so drops out of the softmax.
        similarity = 2 * frames @ video.mT - video.square().sum(-1)[:, None]
        return (similarity / (frames.shape[-1] * temperature)).softmax(-1)

    own, other = (~torch.eye(len(embeddings), dtype=torch.bool)).nonzero().T
    neighbours = match(embeddings[own], embeddings[other]) @ embeddings[other]
    landed = match(neighbours, embeddings[own]) @ phases[own, :, None]
    return (landed[..., 0] - phases[own]).square().mean()


def fit_cycles(
    embed: Callable[[Tensor], tuple[Tensor, Tensor | float]],
    parameters: Iterable[nn.Parameter],
    clips: Sequence[range],
    recipe: CycleRecipe,
    progress: Progress,
) -> None:
    """`clips` hold frame numbers. `embed` gives such frames' embeddings, and any other loss."""
    parameters = list(parameters)
    optimiser = torch.optim.AdamW(
        parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.steps)
    starts, lengths = torch.tensor([(clip.start, len(clip)) for clip in clips]).T[..., None]
    for step in range(recipe.steps):
        videos = torch.randperm(len(clips))[: recipe.videos]
        offsets = torch.rand(len(videos), recipe.frames)
        frames = ((torch.arange(recipe.frames) + offsets) / recipe.frames * lengths[videos]).long()
        frames = frames.minimum(lengths[videos] - 1)
        embeddings, other_loss = embed((starts[videos] + frames).flatten())
        phases = frames / lengths[videos]
        loss = cycle_loss(embeddings.unflatten(0, frames.shape), phases, recipe.temperature)
        optimiser.zero_grad()
        (loss + other_loss).backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        if step % 20 == 0:
            progress("reward", step / recipe.steps, f"cycle loss {loss.item():.4f}")


class GoalDistance(nn.Module):
    """An embedding's distance to the mean last frame's, scaled to be 1 at the first frames."""

    goal: Tensor
    scale: Tensor
    farthest_end: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("goal", torch.zeros(EMBEDDING))
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("farthest_end", torch.zeros(()))

    @torch.no_grad()
    def fit(self, first: Tensor, last: Tensor) -> None:
        self.goal.copy_(last.mean(0))
        self.scale.copy_(1 / (first - self.goal).norm(dim=-1).mean().clamp(min=1e-9))
        self.farthest_end.copy_(self(last).max())

    def forward(self, embedding: Tensor) -> Tensor:
        return self.scale * (embedding - self.goal).norm(dim=-1)


def clips_of(videos: Sequence[Sized]) -> list[range]:
    """Each video's frame numbers, were they all laid end to end."""
    return [range(*ends) for ends in pairwise(accumulate(map(len, videos), initial=0))]


def ends_of(clips: Sequence[range]) -> tuple[Tensor, Tensor]:
    """The numbers of the first frames, and of the last."""
    return torch.tensor([clip[0] for clip in clips]), torch.tensor([clip[-1] for clip in clips])


def hold_back(shown: Sequence[ShownT]) -> tuple[Sequence[ShownT], Sequence[ShownT]]:
    """Those to train on, and a fifth to check with, as for ours. A few must serve for both."""
    count = min(round(len(shown) / 5), len(shown) - 3)
    return (shown[:-count], shown[-count:]) if count > 0 else (shown, shown)


def order_of(reward: Tensor, clips: Sequence[range]) -> float:
    """The mean rank correlation of a reward, given for every frame, with time in each clip."""
    values = reward.detach().numpy()
    return float(np.mean([spearmanr(values[clip], clip).statistic for clip in clips]))
