"""SB3's own PPO and SAC, run a rollout at a time, with all their state as plain tensors."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from torch import Tensor, nn

from onlooker.policies.sb3.lesson_env import LessonVecEnv
from onlooker.policies.training import Lesson

_ROLLOUT_STEPS, _LEARNING_RATE = 16, 1e-3
_LAYERS = [128, 128]
_REPLAYED = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class _Sb3Learner:
    rollout_steps = _ROLLOUT_STEPS

    def __init__(
        self, algorithm: type[PPO | SAC], env: LessonVecEnv, seed: int, **settings: Any
    ) -> None:
        self._env, self._worlds, self._rate = env, env.lesson.worlds, _LEARNING_RATE
        with _own_random_numbers(seed, self._worlds.device):
            self.model: BaseAlgorithm = algorithm(
                "MlpPolicy",
                env,
                learning_rate=lambda _: self._rate,
                gamma=env.discount,
                device=self._worlds.device,
                **settings,
            )
        self.model.set_logger(Logger(None, []))
        env.adopt(self.model)

    def iterate(self, rate_scale: float) -> Tensor:
        self._rate, worlds = _LEARNING_RATE * rate_scale, self._worlds
        # The worlds' generator is in the checkpoint, so a resumed run draws as an unbroken one.
        seed = torch.randint(2**31, (), generator=worlds.generator, device=worlds.device)
        with _own_random_numbers(int(seed), worlds.device):
            self.model.learn(self.rollout_steps * worlds.num_worlds)
        return self._env.mean_rewards()

    def optimizer_state(self) -> dict[str, Tensor]:
        states = self.model.get_parameters()
        tensors = {f"policy:{name}": value for name, value in states.pop("policy").items()}
        for owner, state in states.items():
            for at, moments in state["state"].items():
                tensors |= {f"{owner}:{at}:{name}": value for name, value in moments.items()}
        return tensors

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None:
        states: Any = self.model.get_parameters()
        for key, value in tensors.items():
            owner, *path = key.split(":")
            if owner == "policy":
                states[owner][path[0]] = value
            elif owner in states:
                states[owner]["state"].setdefault(int(path[0]), {})[path[1]] = value
        self.model.set_parameters(states)


class PpoLearner(_Sb3Learner):
    def __init__(self, lesson: Lesson, seed: int) -> None:
        super().__init__(
            PPO,
            LessonVecEnv(lesson, reviews=False),
            seed,
            n_steps=_ROLLOUT_STEPS,
            batch_size=2 * lesson.worlds.num_worlds,
            n_epochs=4,
            gae_lambda=0.9,
            policy_kwargs={
                "net_arch": _LAYERS,
                "activation_fn": nn.SiLU,
                "log_std_init": math.log(0.5),
            },
        )


class SacLearner(_Sb3Learner):
    model: SAC

    def __init__(self, lesson: Lesson, seed: int) -> None:
        super().__init__(
            SAC,
            LessonVecEnv(lesson, normalize=False, reviews=False),
            seed,
            buffer_size=200_000,
            learning_starts=0,
            gradient_steps=4,
            tau=0.02,
            ent_coef="auto_0.01",
            policy_kwargs={"net_arch": _LAYERS},
        )

    def optimizer_state(self) -> dict[str, Tensor]:
        replay, entropy = self.model.replay_buffer, self.model.log_ent_coef
        assert replay is not None and entropy is not None
        rows = {
            f"replay:{name}": torch.from_numpy(getattr(replay, name)[: replay.size()])
            for name in _REPLAYED
        }
        others = {"replay:next": torch.tensor(replay.pos), "log_ent_coef": entropy}
        return super().optimizer_state() | rows | others

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None:
        super().load_optimizer_state(tensors)
        replay, entropy = self.model.replay_buffer, self.model.log_ent_coef
        assert replay is not None and entropy is not None
        entropy.data.copy_(tensors["log_ent_coef"])
        filled = len(tensors["replay:rewards"])
        for name in _REPLAYED:
            getattr(replay, name)[:filled] = tensors[f"replay:{name}"].numpy()
        replay.pos, replay.full = int(tensors["replay:next"]), filled == replay.buffer_size


@contextmanager
def _own_random_numbers(seed: int, device: torch.device) -> Iterator[None]:
    """SB3 draws from the global generators of torch and numpy. The caller's stay put."""
    numpy_state = np.random.get_state()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
