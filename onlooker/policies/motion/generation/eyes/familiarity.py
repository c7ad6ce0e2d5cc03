"""Tells pictures like those of training from others, in which the eyes see what is not there."""

import torch
from torch import Tensor, nn

from onlooker.policies.motion.generation.eyes.features import COARSE, PER_UNIT

_SHRINKAGE, _FAMILIAR_SHARE, _MARGIN = 0.05, 0.99, 1.2


class Familiarity(nn.Module):
    """A Mahalanobis distance of the mean coarse features. Until it is fitted, all is familiar."""

    mean: Tensor
    whitening: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(COARSE))
        self.register_buffer("whitening", torch.zeros(COARSE, COARSE))

    def forward(self, coarse: Tensor) -> Tensor:
        """(B,) for maps (B, COARSE, H, W). Above 1 is strange."""
        return ((_pooled(coarse) - self.mean) @ self.whitening).norm(dim=1)  # type: ignore[no-any-return]

    def fit(self, coarse: Tensor) -> None:
        """A quarter of the pictures is kept back, to set the limit."""
        limiting, fitted = coarse.tensor_split([len(coarse) // 4])
        spread = torch.cov(_pooled(fitted).T)
        sizes, axes = torch.linalg.eigh(spread)
        self.mean.copy_(_pooled(fitted).mean(0))
        self.whitening.copy_(axes / (sizes + _SHRINKAGE * sizes.mean()).sqrt())
        self.whitening /= _MARGIN * self(limiting).quantile(_FAMILIAR_SHARE)


def _pooled(coarse: Tensor) -> Tensor:
    return coarse.mean((2, 3), dtype=torch.float) / PER_UNIT
