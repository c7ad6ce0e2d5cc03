"""Batched PPO for several policies at once: each step belongs to one head, or to none.

Every tensor has a fixed shape and is updated in place, so a GPU can replay the work as graphs.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from onlooker.envs.physics.replay import Replay
from onlooker.policies import team
from onlooker.policies.checkpoint import load_optimizer_tensors, optimizer_tensors
from onlooker.policies.networks import ActorCritic

_MAX_EPOCHS = 10


class Observation(NamedTuple):
    features: Tensor  # (worlds, width)
    head: Tensor  # (worlds,) which policy acts


class Outcome(NamedTuple):
    reward: Tensor
    counts: Tensor
    """False where the action was not used or the world went wrong. Nothing is learned there."""
    terminated: Tensor
    truncated: Tensor


class Environment(Protocol):
    """Worlds that restart by themselves."""

    def observe(self) -> Observation: ...

    def step(self, action: Tensor) -> Outcome: ...


@dataclass(frozen=True)
class PpoSettings:
    rollout_steps: int = 16
    updates: int = 24
    minibatch: int = 384
    """Samples per head."""
    learning_rate: float = 1e-3
    discount: float = 0.95
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.002
    divergence: float = 0.5
    """Weight of the KL divergence from the policy that collected the rollout."""
    max_gradient_norm: float = 1.0
    action_range: float = 1.2


class _Rollout(NamedTuple):
    features: Tensor
    head: Tensor
    action: Tensor
    log_probability: Tensor
    reward: Tensor
    counts: Tensor
    terminated: Tensor
    truncated: Tensor


class Ppo:
    def __init__(
        self,
        model: ActorCritic,
        environment: Environment,
        settings: PpoSettings,
        generator: torch.Generator,
    ) -> None:
        self.model, self._environment, self.settings = model, environment, settings
        self._generator, self.rollout_steps = generator, settings.rollout_steps
        rate = torch.tensor(settings.learning_rate, device=generator.device)
        self._parameters = list(model.parameters())
        self.optimizer = torch.optim.Adam(
            self._parameters, rate, fused=True, capturable=rate.is_cuda
        )
        self._replay_step = Replay(self._step, generator)
        self._replay_improve = Replay(self._improve, generator)

    def iterate(self, rate_scale: float = 1.0) -> Tensor:
        """Collect one rollout and learn from it. Returns each head's mean reward, NaN if idle."""
        self.optimizer.param_groups[0]["lr"].fill_(self.settings.learning_rate * rate_scale)
        steps = [self._replay_step() for _ in range(self.settings.rollout_steps)]
        return self._replay_improve(*[torch.stack(part) for part in zip(*steps, strict=True)])[0]

    def _improve(self, *columns: Tensor) -> list[Tensor]:
        rollout = _Rollout(*columns)
        advantage, target = self._advantages(rollout)
        flat = _Rollout(*[column.flatten(0, 1) for column in rollout])
        heads = torch.arange(self.model.heads, device=flat.head.device)
        belongs = (flat.head == heads[:, None]) & flat.counts
        self._learn(flat, advantage.flatten(), target.flatten(), belongs)
        self.model.normalizer.update(flat.features, belongs)
        return [team.summed((belongs * flat.reward).sum(1)) / team.summed(belongs.sum(1))]

    def optimizer_state(self) -> dict[str, Tensor]:
        return optimizer_tensors(self.optimizer)

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None:
        load_optimizer_tensors(self.optimizer, tensors)

    @torch.no_grad()
    def _step(self) -> _Rollout:
        features, head = self._environment.observe()
        mean, log_std = self.model(features, head), self.model.log_std[head, 0]
        noise = torch.randn(mean.shape, generator=self._generator, device=mean.device)
        action = mean + log_std.exp() * noise
        outcome = self._environment.step(action)
        reward = torch.where(outcome.counts, outcome.reward, 0.0)
        log_probability = _log_probability(action, mean, log_std)
        return _Rollout(features, head, action, log_probability, reward, *outcome[1:])

    @torch.no_grad()
    def _advantages(self, rollout: _Rollout) -> tuple[Tensor, Tensor]:
        last = self._environment.observe()
        features = torch.cat([rollout.features.flatten(0, 1), last.features])
        head = torch.cat([rollout.head.flatten(), last.head])
        values = self.model.value(features, head).view(-1, len(last.head))
        # Rewards are scaled so that values stay near the size of one step's reward.
        discount = self.settings.discount
        reward = rollout.reward * (1 - discount)
        outcome = Outcome(reward, rollout.counts, rollout.terminated, rollout.truncated)
        advantage = generalized_advantages(outcome, values, discount, self.settings.gae_lambda)
        return advantage, advantage + values[:-1]

    def _learn(self, flat: _Rollout, advantage: Tensor, target: Tensor, belongs: Tensor) -> None:
        settings, model = self.settings, self.model
        count = belongs.sum(1, keepdim=True)
        in_all = team.summed(count).clamp(min=1)
        mean = team.summed((belongs * advantage).sum(1, keepdim=True)) / in_all
        squares = (belongs * (advantage - mean).square()).sum(1, keepdim=True)
        variance = team.summed(squares) / in_all
        # Each head goes round its own samples in a random order.
        keys = torch.rand(belongs.shape, generator=self._generator, device=belongs.device)
        order = (keys + ~belongs).argsort(1)
        turns = torch.arange(settings.updates * settings.minibatch, device=belongs.device)
        chosen = order.gather(1, turns % count.clamp(min=1))
        # A head sits out if it has very few samples, or once it has seen each several times.
        weights = ((turns < _MAX_EPOCHS * count) & (count >= settings.minibatch // 4)).float()

        columns = (
            model.normalizer(flat.features[chosen]),
            flat.action[chosen],
            flat.log_probability[chosen],
            (advantage[chosen] - mean) * torch.rsqrt(variance + 1e-8),
            target[chosen],
            weights,
        )
        for minibatch in zip(*[c.split(settings.minibatch, 1) for c in columns], strict=True):
            self._update(*minibatch)

    def _update(
        self,
        features: Tensor,
        action: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
        target: Tensor,
        weight: Tensor,
    ) -> None:
        model, settings = self.model, self.settings
        mean = model.actor(features)
        change = (_log_probability(action, mean, model.log_std) - old_log_probability).clamp(max=2)
        ratio = change.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * advantage, clipped * advantage)
        divergence = ratio - 1 - change
        # Past the action's range every mean acts alike, so nothing else would bring it back.
        excess = (mean.abs() - settings.action_range).clamp(min=0).square().sum(-1)
        value_error = (model.critic(features)[..., 0] - target).square()
        loss = value_error - gain + excess + settings.divergence * divergence
        loss = loss - settings.entropy * model.log_std.sum(-1)
        self.optimizer.zero_grad()
        (loss * weight).mean(1).sum().backward()
        team.average_in_place([p.grad for p in self._parameters if p.grad is not None])
        torch.nn.utils.clip_grad_norm_(self._parameters, settings.max_gradient_norm)
        self.optimizer.step()


def generalized_advantages(
    outcome: Outcome, values: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Advantages (steps, worlds), from values with one more step than the rewards.

    After a time-out the next observation is another episode's, so the step's own value stands in.
    """
    following = torch.where(outcome.truncated, values[:-1], values[1:]) * ~outcome.terminated
    error = (outcome.reward + discount * following - values[:-1]) * outcome.counts
    carries = discount * gae_lambda * (outcome.counts & ~outcome.terminated & ~outcome.truncated)
    advantage = error.clone()
    for step in reversed(range(len(error) - 1)):
        advantage[step] += carries[step] * advantage[step + 1]
    return advantage


def _log_probability(action: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    """Up to a constant."""
    return -(((action - mean) / log_std.exp()).square() / 2 + log_std).sum(-1)
