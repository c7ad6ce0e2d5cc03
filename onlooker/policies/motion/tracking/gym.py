"""The tracker's practice as Gymnasium environments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.core.rig import Rig
from onlooker.envs.gym import SingleEnv, checked_actions, flags_as_info
from onlooker.envs.humanoid import G1Worlds
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.features import FULL_TORQUE_ACTION, JOINTS
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.variants import resampled
from onlooker.policies.networks import seeded
from onlooker.runtime.blending import between_stands

_Observation = dict[str, NDArray[np.float32]]
_Flags = NDArray[np.bool_]

_SYNTHESISED = 56
_MAX_FEATURE = 20.0


class TrackVectorEnv(VectorEnv):
    """A world whose episode has ended is reset by the next step.

    An action is an offset from the motion's next joint angles. At 1, it asks for full torque.
    """

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "render_fps": g1.RATE_HZ,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        motions: Sequence[Motion] = (),
        device: str = "cpu",
        rig: Rig | None = None,
    ) -> None:
        lessons = [between_stands(resampled(motion, g1.RATE_HZ))[0] for motion in motions]
        lessons = lessons or synthesise(_SYNTHESISED, seed=0)
        worlds = G1Worlds(num_envs, device=device, motors=rig.g1 if rig else None)
        with seeded(0):
            self._practice = TrackingPractice(lessons, [1] * len(lessons), worlds, difficulty=1)
        self.num_envs, self._ended = num_envs, np.zeros(num_envs, bool)
        self._last = self._practice.observe().features.cpu().numpy()
        features = Box(-_MAX_FEATURE, _MAX_FEATURE, self._last.shape[1:])
        self.single_observation_space = Dict({"features": features})
        self.single_action_space = Box(-1, 1, (JOINTS,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._practice.worlds.generator.manual_seed(int(self.np_random.integers(2**63)))
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        self._restart(mask)
        self._ended &= ~mask
        nothing = np.zeros(self.num_envs, bool)
        return self._observation(nothing), flags_as_info(nothing, nothing)

    def step(
        self, actions: ArrayLike
    ) -> tuple[_Observation, NDArray[np.float64], _Flags, _Flags, dict[str, Any]]:
        action = checked_actions(actions, self.action_space).to(self._practice.worlds.device)
        outcome = self._practice.advance(FULL_TORQUE_ACTION * action)
        reward, sound, failed, cut = (part.cpu().numpy() for part in outcome)
        on_course = ~self._practice.lost.cpu().numpy()
        self._restart(self._ended)
        acted = ~self._ended
        failed, cut, fault = failed & acted, cut & acted, ~sound & acted
        self._ended = failed | cut | fault
        reward = np.where(acted & sound, reward, 0).astype(float)
        info = flags_as_info(cut & on_course, fault)
        return self._observation(fault), reward, failed, cut | fault, info

    def _restart(self, mask: _Flags) -> None:
        chosen = torch.tensor(mask, device=self._practice.worlds.device)
        self._practice.restart(chosen, torch.zeros_like(chosen))

    def _observation(self, fault: _Flags) -> _Observation:
        """A world that has just gone wrong repeats its last sound observation."""
        seen = self._practice.observe().features.cpu().numpy()
        self._last = np.where(fault[:, None], self._last, seen).clip(-_MAX_FEATURE, _MAX_FEATURE)
        return {"features": self._last.copy()}


class TrackEnv(SingleEnv):
    metadata = {"render_modes": [], "render_fps": g1.RATE_HZ}  # noqa: RUF012

    def __init__(
        self, motions: Sequence[Motion] = (), device: str = "cpu", rig: Rig | None = None
    ) -> None:
        super().__init__(TrackVectorEnv(1, motions, device, rig))
