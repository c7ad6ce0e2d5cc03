"""Small networks with one independent copy per head, evaluated in one batched product."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn

from onlooker.policies import team

# Inputs arrive roughly scaled. One that has hardly varied yet must not be blown up when it does.
_VARIANCE_FLOOR = 0.04


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Networks made inside depend on `seed` alone, and the caller's random numbers stay put."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


class HeadedMlp(nn.Module):
    def __init__(self, heads: int, widths: tuple[int, ...], output_gain: float) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        gains = [2**0.5] * (len(widths) - 2) + [output_gain]
        for (inputs, outputs), gain in zip(pairwise(widths), gains, strict=True):
            copies = [nn.init.orthogonal_(torch.empty(inputs, outputs), gain) for _ in range(heads)]
            self.weights.append(nn.Parameter(torch.stack(copies)))
            self.biases.append(nn.Parameter(torch.zeros(heads, 1, outputs)))

    def forward(self, values: Tensor) -> Tensor:
        """(heads, batch, inputs) to (heads, batch, outputs)."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, nn.functional.silu(values) if layer else values, weight)
        return values


class Normalizer(nn.Module):
    """Each head's running mean and variance of its inputs."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(heads, 1, width))
        self.register_buffer("variance", torch.ones(heads, 1, width))
        self.register_buffer("count", torch.zeros(heads, 1, 1))

    def forward(self, values: Tensor, columns: slice = slice(None)) -> Tensor:
        mean, variance = self.mean[..., columns], self.variance[..., columns]
        return ((values - mean) * torch.rsqrt(variance + _VARIANCE_FLOOR)).clamp(-6, 6)

    def update(self, values: Tensor, belongs: Tensor) -> None:
        """Take in samples (batch, width) for the heads that `belongs` (heads, batch) marks."""
        weights = belongs.float()[:, None]
        count = team.summed(weights.sum(-1, keepdim=True))
        shift = team.summed(weights @ values) / count.clamp(min=1) - self.mean
        spread = team.summed(weights @ (values - self.mean).square()) / count.clamp(min=1)
        share = count / (self.count + count).clamp(min=1)
        self.variance.lerp_(spread, share).sub_((share * shift).square())
        self.mean += share * shift
        self.count += count


class ActorCritic(nn.Module):
    def __init__(
        self,
        heads: int,
        inputs: int,
        actions: int,
        hidden: tuple[int, ...] = (128, 128),
        std: float = 0.5,
        actor: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.normalizer = Normalizer(heads, inputs)
        self.actor = actor or HeadedMlp(heads, (inputs, *hidden, actions), output_gain=0.01)
        self.critic = HeadedMlp(heads, (inputs, *hidden, 1), output_gain=0.1)
        self.log_std = nn.Parameter(torch.full((heads, 1, actions), std).log())

    def forward(self, observation: Tensor, head: Tensor) -> Tensor:
        """The mean action of each row's own head."""
        return _pick(self.actor(self.normalizer(observation)), head)

    def value(self, observation: Tensor, head: Tensor) -> Tensor:
        return _pick(self.critic(self.normalizer(observation)), head)[:, 0]


def _pick(per_head: Tensor, head: Tensor) -> Tensor:
    return per_head.gather(0, head[None, :, None].expand(1, -1, per_head.shape[-1]))[0]
