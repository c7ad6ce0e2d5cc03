"""What a `VecEnv` must answer when its worlds are one simulation and no separate environments."""

from abc import ABC
from typing import Any

import gymnasium
import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.policies.sb3 import check_installed

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices
except ImportError:
    check_installed()
    raise


def check_worlds(num_envs: int) -> None:
    if num_envs < 1:
        raise OnlookerError(f"num_envs is {num_envs}. Ask for at least 1.")


class BatchedVecEnv(VecEnv, ABC):
    """Attributes and methods are the batch's own. Episodes are summed up as `Monitor` does."""

    render_mode: str | None = None

    def __init__(
        self, worlds: int, observations: gymnasium.Space[Any], actions: gymnasium.Space[Any]
    ) -> None:
        super().__init__(worlds, observations, actions)
        self._returns, self._lengths = np.zeros(worlds), np.zeros(worlds, int)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        """The simulation holds nothing but memory."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        answer = getattr(self, method_name)(*args, **kwargs)
        return [answer for _ in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _begin(self) -> int | None:
        """Forget the episodes under way, and return the seed that was set for this reset."""
        seed = self._seeds[0]
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return seed

    def _sum_up(self, reward: np.ndarray, done: np.ndarray, infos: list[dict[str, Any]]) -> None:
        self._returns += reward
        self._lengths += 1
        for world in np.flatnonzero(done):
            infos[world]["episode"] = {"r": self._returns[world], "l": int(self._lengths[world])}
        self._returns[done], self._lengths[done] = 0, 0
