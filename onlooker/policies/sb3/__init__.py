"""Stable-Baselines3: our tasks as its `VecEnv`, and its algorithms as our learners."""

from importlib.util import find_spec

from onlooker.core.extras import missing_extra


def check_installed() -> None:
    if find_spec("stable_baselines3") is None:
        raise missing_extra("Stable-Baselines3", "sb3")
