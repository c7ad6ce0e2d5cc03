"""Match-regions as Gymnasium environments, made by `gymnasium.make` and `gymnasium.make_vec`."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from onlooker.core.errors import OnlookerError
from onlooker.envs.gym import SingleEnv, boxes_in, check_render_mode, flags_as_info
from onlooker.envs.regions.model import RATE_HZ
from onlooker.envs.regions.picture import pictures
from onlooker.envs.regions.robot import ACTIONS
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.runtime.boxes import ObjectBox

_Observation = dict[str, np.ndarray]
_Info = dict[str, Any]
_BOUNDS = {"center": (-2, 2), "size": (0, 2), "quat_wxyz": (-1, 1), "confidence": (0, 1)}


class RegionsVectorEnv(VectorEnv):
    """An episode lasts 120 steps, and its last pays the score. The next step begins another."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": RATE_HZ,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        variant: str | None = None,
        render_mode: str | None = None,
        device: str = "cpu",
    ) -> None:
        check_render_mode(render_mode)
        self._arenas = RegionsSimulation(num_envs, variant=variant, device=device)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.track_ids = self._arenas.graph().track_ids
        self._ended = np.zeros(num_envs, bool)
        self.single_action_space = Discrete(ACTIONS)
        self.single_observation_space = Dict(
            {name: Box(*_BOUNDS[name], part.shape[1:]) for name, part in self._seen().items()}
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[_Observation, _Info]:
        super().reset(seed=seed)
        self._arenas.generator.manual_seed(int(self.np_random.integers(2**63)))
        self._restart(np.asarray((options or {}).get("reset_mask", [True] * self.num_envs), bool))
        return self._seen(), flags_as_info(*np.zeros((2, self.num_envs), bool))

    def step(
        self, actions: ArrayLike
    ) -> tuple[_Observation, np.ndarray, np.ndarray, np.ndarray, _Info]:
        arenas, chosen = self._arenas, np.asarray(actions)
        if chosen.shape != (self.num_envs,) or not np.isin(chosen, range(ACTIONS)).all():
            raise OnlookerError(
                f"An action is a whole number from 0 to {ACTIONS - 1}, for each of "
                f"{self.num_envs} worlds. Got {chosen}."
            )
        arenas.step(torch.tensor(chosen, dtype=torch.long, device=arenas.device))
        self._restart(self._ended.copy())
        fault = arenas.spoiled.cpu().numpy().copy()
        self._ended = fault | (arenas.steps >= arenas.step_limit).cpu().numpy()
        score = np.where(self._ended & ~fault, arenas.score().cpu().numpy(), 0.0).astype(float)
        never = np.zeros_like(fault)
        return self._seen(), score, never, self._ended.copy(), flags_as_info(score == 1, fault)

    def render(self) -> tuple[Any, ...] | None:
        return None if self.render_mode is None else tuple(pictures(self._arenas).numpy())

    def boxes(self, observation: _Observation) -> dict[str, ObjectBox]:
        """The boxes in an observation of one world or of all, for a learned reward."""
        return boxes_in(observation, self.track_ids)

    def _restart(self, mask: np.ndarray) -> None:
        if mask.any():
            self._arenas.reset(torch.tensor(mask, device=self._arenas.device))
            self._ended &= ~mask

    def _seen(self) -> _Observation:
        graph = self._arenas.graph()
        return {
            name: getattr(graph, name).nan_to_num().clamp(*bounds).cpu().numpy()
            for name, bounds in _BOUNDS.items()
        }


class RegionsEnv(SingleEnv):
    def __init__(
        self, variant: str | None = None, render_mode: str | None = None, device: str = "cpu"
    ) -> None:
        arenas = RegionsVectorEnv(1, variant, render_mode, device)
        self.track_ids, self.boxes = arenas.track_ids, arenas.boxes
        super().__init__(arenas)
