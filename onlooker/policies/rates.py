"""A share of episodes, with its interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from onlooker.core.errors import OnlookerError

MAX_EPISODES = 100_000
TRUE_TEST = "true test"


@dataclass(frozen=True)
class Rate:
    name: str
    rate: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""

    @staticmethod
    def of(name: str, outcomes: ArrayLike) -> "Rate":
        """With no outcomes the rate is NaN."""
        successes, count = int(np.sum(outcomes)), int(np.size(outcomes))
        if not count:
            return Rate(name, float("nan"), (0.0, 1.0))
        low, high = binomtest(successes, count).proportion_ci(method="wilson")
        return Rate(name, successes / count, (float(low), float(high)))


def check_episodes(episodes: int) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise OnlookerError(f"--episodes is {episodes}. Choose from 1 to {MAX_EPISODES}.")
