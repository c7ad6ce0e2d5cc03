"""XIRL: a ResNet-18 on pixels, trained on cycles. It is shrunk so that a CPU can train it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import missing_extra
from onlooker.core.progress import Progress
from onlooker.graph_reward.baselines.cycles import (
    EMBEDDING,
    CycleRecipe,
    GoalDistance,
    clips_of,
    ends_of,
    fit_cycles,
    hold_back,
    order_of,
)

MODEL = "microsoft/resnet-18"
SIDE = 64
RECIPE = CycleRecipe(steps=300, learning_rate=2e-4, temperature=0.1, frames=20)
FRAMES_PER_VIDEO = 60
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH = 64


class Xirl(nn.Module):
    """Only the last of the four residual stages and the head are trained."""

    def __init__(self) -> None:
        super().__init__()
        resnet = _pretrained()
        *early, self.late = resnet.encoder.stages
        self.early = nn.Sequential(resnet.embedder, *early).requires_grad_(False)
        self.head = nn.Linear(resnet.config.hidden_sizes[-1], EMBEDDING)
        self.distance = GoalDistance()
        self.eval()

    @torch.no_grad()
    def forward(self, pictures: Tensor) -> Tensor:
        """The reward of RGB bytes (B, height, width, 3): about -1 at the start, 0 at the goal."""
        return -self.distance(self._embed(self._features(pictures)))

    def fit(
        self, videos: Sequence[Tensor], progress: Progress, recipe: CycleRecipe = RECIPE
    ) -> float:
        """Returns how well the reward follows time in held-back videos."""
        features = self._features(torch.cat(list(videos)))
        training, checking = hold_back(clips_of(videos))
        trained = [*self.late.parameters(), *self.head.parameters()]
        fit_cycles(
            lambda rows: (self._embed(features[rows]), 0.0), trained, training, recipe, progress
        )
        with torch.no_grad():
            embeddings = self._embed(features)
        self.distance.fit(*[embeddings[rows] for rows in ends_of(training)])
        return order_of(-self.distance(embeddings), checking)

    def _features(self, pictures: Tensor) -> Tensor:
        scaled = (pictures / 255 - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_STD)
        return torch.cat([self.early(part) for part in scaled.permute(0, 3, 1, 2).split(_BATCH)])

    def _embed(self, features: Tensor) -> Tensor:
        return self.head(self.late(features).mean((2, 3)))


def _pretrained() -> Any:
    try:
        from transformers import ResNetForImageClassification
    except ImportError as error:
        raise missing_extra("--method xirl", "vision", error) from error
    try:
        return ResNetForImageClassification.from_pretrained(MODEL, use_safetensors=True).resnet
    except OSError as error:
        raise OnlookerError(
            f"{MODEL} cannot be loaded ({error}). Its first use needs the network."
        ) from error
