"""Separate random streams from one seed, so that evaluation never meets a training scene."""

import numpy as np

from onlooker.core.errors import OnlookerError

_TRAINING, _EVALUATION = 1, 2


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise OnlookerError(f"--seed is {seed}. Choose one from 0 to {2**32 - 1}.")


def training_seed(seed: int) -> int:
    return _stream(seed, _TRAINING)


def evaluation_seed(seed: int) -> int:
    return _stream(seed, _EVALUATION)


def follower_seed(leaders: int, rank: int, iteration: int) -> int:
    """For a process that would otherwise repeat the leader's draws, or its own before a resume."""
    return int(np.random.SeedSequence([leaders, rank, iteration]).generate_state(1)[0])


def _stream(seed: int, purpose: int) -> int:
    check_seed(seed)
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1)[0])
