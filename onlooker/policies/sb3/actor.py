"""An SB3 policy's deterministic action as a lesson's actor, with the very same weights."""

from typing import Any

import torch
from torch import Tensor, nn

from onlooker.core.errors import OnlookerError


def network_input(features: Tensor) -> Tensor:
    """One network serves all heads, so features (heads, batch, width) gain a flag for each."""
    flags = torch.eye(features.shape[0], device=features.device)[:, None]
    return torch.cat([features, flags.expand(-1, features.shape[1], -1)], -1)


class SharedActor(nn.Module):
    def __init__(self, policy: Any) -> None:
        from stable_baselines3.common.policies import ActorCriticPolicy
        from stable_baselines3.sac.policies import SACPolicy

        super().__init__()
        layers: list[nn.Module]
        if isinstance(policy, ActorCriticPolicy):
            layers = [policy.pi_features_extractor, policy.mlp_extractor.policy_net]
            layers.append(policy.action_net)
        elif isinstance(policy, SACPolicy):
            layers = [policy.actor.features_extractor, policy.actor.latent_pi, policy.actor.mu]
        else:
            raise OnlookerError(
                f"A {type(policy).__name__} cannot be exported. Train with PPO, A2C or SAC."
            )
        self.layers = nn.Sequential(*layers, nn.Tanh() if policy.squash_output else nn.Hardtanh())

    def forward(self, features: Tensor) -> Tensor:
        """(heads, batch, inputs) to (heads, batch, actions)."""
        actions = self.layers(network_input(features).flatten(0, 1))
        return actions.unflatten(0, (features.shape[0], -1))
