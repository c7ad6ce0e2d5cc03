"""One of GORDON's rewards: minus the distance to the goal, plus a classifier's bonus."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from onlooker.core.progress import Progress
from onlooker.graph_reward.baselines.boxes import Frames, mlp
from onlooker.graph_reward.baselines.cycles import (
    EMBEDDING,
    CycleRecipe,
    GoalDistance,
    ends_of,
    fit_cycles,
)
from onlooker.graph_reward.baselines.gordon_encoder import GordonEncoder

_RECONSTRUCTION = 0.003
# Whole scenes are shifted about the floor by this share of their spread, as XIRL crops its images.
_SHIFT = 0.3
_BONUS = 1.0
_CLASSIFIER_STEPS, _CLASSIFIER_BATCH = 400, 128


def latch(active: Tensor, center: Tensor, origin: Tensor, threshold: Tensor) -> Tensor:
    """An object is active, for good, once it has left the place where the episode found it."""
    return torch.maximum(active, ((center - origin).norm(dim=-1) > threshold).float())


def activity(frames: Frames, threshold: Tensor) -> Tensor:
    """The latch in every frame, (frames, objects)."""
    tracks = [frames.center[clip.start : clip.stop] for clip in frames.clips]
    moved = [latch(torch.zeros(()), track, track[0], threshold) for track in tracks]
    return torch.cat([each.cummax(0).values for each in moved])


class GordonReward(nn.Module):
    def __init__(self, frames: Frames) -> None:
        super().__init__()
        self.encoder, self.distance = GordonEncoder(frames), GoalDistance()
        self.classifier = mlp(EMBEDDING, 64, 1)

    def forward(self, center: Tensor, size: Tensor, active: Tensor) -> tuple[Tensor, Tensor]:
        """Minus the distance plus the bonus, scaled to run from 0 to 1, and whether it is paid."""
        embedding = self.encoder(center, size, active)
        chance = self._logit(embedding).sigmoid()
        return (1 - self.distance(embedding) + _BONUS * chance) / (1 + _BONUS), chance > 0.5

    def fit_distance(
        self,
        frames: Frames,
        active: Tensor,
        clips: Sequence[range],
        recipe: CycleRecipe,
        progress: Progress,
    ) -> Tensor:
        """Train the encoder, and return the distance of every frame."""

        def embed(rows: Tensor) -> tuple[Tensor, Tensor]:
            embedding, loss = self.encoder.with_reconstruction(*self._shifted(frames, active, rows))
            return embedding, _RECONSTRUCTION * loss

        fit_cycles(embed, self.encoder.parameters(), clips, recipe, progress)
        with torch.no_grad():
            embeddings = self.encoder(frames.center, frames.size, active)
        self.distance.fit(*[embeddings[rows] for rows in ends_of(clips)])
        return self.distance(embeddings)

    def fit_classifier(
        self, frames: Frames, active: Tensor, unfinished: Sequence[int], finished: Sequence[int]
    ) -> None:
        """On frozen embeddings, with each frame shifted in several ways."""
        with torch.no_grad():
            kinds = [
                self.encoder(*self._shifted(frames, active, torch.tensor(rows).repeat(4)))
                for rows in (unfinished, finished)
            ]
        labels = torch.arange(2.0).repeat_interleave(_CLASSIFIER_BATCH)
        optimiser = torch.optim.Adam(self.classifier.parameters(), 1e-2, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _CLASSIFIER_STEPS)
        for _ in range(_CLASSIFIER_STEPS):
            batch = torch.cat([k[torch.randint(len(k), (_CLASSIFIER_BATCH,))] for k in kinds])
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(self._logit(batch), labels).backward()
            optimiser.step()
            schedule.step()

    def _logit(self, embedding: Tensor) -> Tensor:
        offset = (embedding - self.distance.goal) * self.distance.scale
        return self.classifier(EMBEDDING**0.5 * offset)[:, 0]

    def _shifted(self, frames: Frames, active: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        shift = torch.randn(len(rows), 1, 3) * torch.tensor([1.0, 1.0, 0.0])
        center = frames.center[rows] + _SHIFT * self.encoder.features.spread * shift
        return center, frames.size[rows], active[rows]
