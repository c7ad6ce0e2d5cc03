"""GORDON: a reward for the whole task gives the cuts, and each stage then gets its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.graph_reward.baselines.boxes import Frames
from onlooker.graph_reward.baselines.cycles import CycleRecipe, hold_back, order_of
from onlooker.graph_reward.baselines.gordon_reward import GordonReward, activity, latch
from onlooker.graph_reward.baselines.gradient_cuts import find_stairs
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout

RECIPE = CycleRecipe(steps=600, learning_rate=2e-3, temperature=0.1)
_TRIES = 2
_ACTIVE_BEYOND_JITTERS = 8
# Smoothing spreads a stair, so the frames just below its top could be finished or not.
_UNSURE_SECONDS = 0.6


@dataclass(frozen=True)
class StageCheck:
    """On held-back demonstrations."""

    stage: int
    """Which of the layout's stages the stair lies in."""
    order: float
    accuracy: float
    """Of the classifier, as the mean over finished and unfinished frames."""


class _Shown(NamedTuple):
    """One stage's frames in one demonstration."""

    clip: range
    stair: range
    unfinished: range
    finished: range


class Gordon(GoalBoxes):
    """Our goal boxes end its stages, since policies learn to fool its classifiers."""

    threshold: Tensor

    def __init__(self, layout: Layout, frames: Frames, stages: Sequence[int]) -> None:
        super().__init__(layout, stages)
        self.register_buffer("threshold", _threshold(layout))
        self.rewards = nn.ModuleList(GordonReward(frames) for _ in stages)

    def progress(
        self, center: Tensor, size: Tensor, origin: Tensor, active: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each stage's reward (B, K), and the latch."""
        active = latch(active, center, origin, self.threshold)
        return torch.stack([each(center, size, active)[0] for each in self.rewards], 1), active


def learn_gordon(
    layout: Layout, frames: Frames, progress: Progress, recipe: CycleRecipe = RECIPE
) -> tuple[Gordon, list[StageCheck]]:
    active = activity(frames, _threshold(layout))
    whole = GordonReward(frames)
    distance = whole.fit_distance(frames, active, frames.clips, recipe, progress).detach().numpy()
    stairs = find_stairs([-distance[clip] for clip in frames.clips], frames.period)
    cut = [(clip, found) for clip, found in zip(frames.clips, stairs, strict=True) if found]
    if len(cut) < 2:
        raise OnlookerError(
            "GORDON's reward has no stairs that two demonstrations share. Give more of them."
        )
    rewards, checks = [], []
    for number in range(len(cut[0][1])):
        shown = [_shown(clip, found, number, frames.period) for clip, found in cut]
        reward, order, accuracy = _learn_stage(frames, active, shown, recipe, progress)
        stage = layout.stage_during([found[number] if found else None for found in stairs])
        rewards.append(reward)
        checks.append(StageCheck(stage, order, accuracy))
    gordon = Gordon(layout, frames, [check.stage for check in checks])
    gordon.rewards = nn.ModuleList(rewards)
    return gordon, checks


def _learn_stage(
    frames: Frames, active: Tensor, shown: Sequence[_Shown], recipe: CycleRecipe, progress: Progress
) -> tuple[GordonReward, float, float]:
    """Of several fits, the one that rises most steadily in held-back demonstrations."""
    training, checking = hold_back(shown)
    tries = [GordonReward(frames) for _ in range(_TRIES)]
    clips = [each.clip for each in training]
    distances = [each.fit_distance(frames, active, clips, recipe, progress) for each in tries]
    orders = [order_of(-distance, [each.stair for each in checking]) for distance in distances]
    best = int(np.argmax(orders))
    tries[best].fit_classifier(frames, active, *_by_label(training))
    with torch.no_grad():
        done = tries[best](frames.center, frames.size, active)[1].float()
    unfinished, finished = _by_label(checking)
    return tries[best], orders[best], float(1 - done[unfinished].mean() + done[finished].mean()) / 2


def _shown(clip: range, stairs: Sequence[range], number: int, period: float) -> _Shown:
    """A stage runs from half way along the tread before its stair to the top of that."""
    stair = stairs[number]
    start = (stairs[number - 1].stop + stair.start) // 2 if number else 0
    top = min(stair.stop, len(clip) - 1)
    following = stairs[number + 1].start if number + 1 < len(stairs) else len(clip)
    sure = max(top - round(_UNSURE_SECONDS / period), start + 1)
    return _Shown(
        clip[start : top + 1], clip[stair.start : top + 1], clip[start:sure], clip[top:following]
    )


def _by_label(shown: Sequence[_Shown]) -> tuple[list[int], list[int]]:
    unfinished = [frame for each in shown for frame in each.unfinished]
    return unfinished, [frame for each in shown for frame in each.finished]


def _threshold(layout: Layout) -> Tensor:
    return _ACTIVE_BEYOND_JITTERS * torch.tensor(layout.objects.jitter).float()
