"""Stable-Baselines3: our tasks as its `VecEnv`, and its algorithms as our learners."""

from importlib.util import find_spec

from onlooker.core.errors import OnlookerError


def check_installed() -> None:
    if find_spec("stable_baselines3") is None:
        raise OnlookerError(
            'Stable-Baselines3 needs the sb3 extra. Install it with: pip install ".[sb3]"'
        )
