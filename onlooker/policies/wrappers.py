"""A learned reward in place of any Gymnasium environment's own. This needs no torch."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Space
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import SceneGraph
from onlooker.runtime.boxes import ObjectBox, graph_of_boxes
from onlooker.runtime.following import StageFollower, Standing

__all__ = ["LearnedReward", "ObjectBox", "VectorLearnedReward"]

Boxes = Callable[[Any], Mapping[str, ObjectBox] | SceneGraph[np.ndarray]]
_Info = dict[str, Any]
_STAGES_DONE = "stages_done"


class LearnedReward(gymnasium.Wrapper, RecordConstructorArgs):
    """`reward` is a run folder or its `reward.onnx`. `boxes` takes the environment's observation.

    `info` gains `stage`, `progress` and `finished`. `observe_stage` adds a flag for each stage
    that is done to the observation. `rate_hz` is the environment's `render_fps` by default, and
    the rest is as for `StageFollower`.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        reward: str | Path,
        boxes: Boxes,
        *,
        observe_stage: bool = False,
        rate_hz: float | None = None,
        discount: float = 0.99,
        reach: bool = True,
    ) -> None:
        if isinstance(env, VectorEnv):
            raise OnlookerError(f"{env} is a vector environment. Use VectorLearnedReward.")
        RecordConstructorArgs.__init__(
            self,
            reward=reward,
            boxes=boxes,
            observe_stage=observe_stage,
            rate_hz=rate_hz,
            discount=discount,
            reach=reach,
            _disable_deepcopy=True,
        )
        super().__init__(env)
        self._follower = StageFollower(reward, _rate(env, rate_hz), discount=discount, reach=reach)
        self._boxes, self._observe_stage = boxes, observe_stage
        if observe_stage:
            self.observation_space = _widened(env.observation_space, len(self._follower.stages))

    def reset(self, *, seed: int | None = None, options: _Info | None = None) -> tuple[Any, _Info]:
        seen, info = self.env.reset(seed=seed, options=options)
        return self._shown(seen, info, self._follower.reset(_scenes(self._boxes(seen), 1)))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, _Info]:
        seen, _, terminated, truncated, info = self.env.step(action)
        standing = self._follower.step(_scenes(self._boxes(seen), 1), terminated)
        seen, info = self._shown(seen, info, standing)
        return seen, standing.reward.item(), terminated, truncated, info

    def _shown(self, seen: Any, info: _Info, standing: Standing) -> tuple[Any, _Info]:
        info = info | {name: values.item() for name, values in _notes(standing).items()}
        return _with_stages(seen, standing.done[0]) if self._observe_stage else seen, info


class VectorLearnedReward(VectorWrapper):
    """`LearnedReward` for a vector environment, whose `boxes` have a row for each world.

    With same-step autoreset `boxes` is also asked about final observations, so it must read its
    argument and not the simulator, which has moved on.
    """

    def __init__(
        self,
        env: VectorEnv,
        reward: str | Path,
        boxes: Boxes,
        *,
        observe_stage: bool = False,
        rate_hz: float | None = None,
        discount: float = 0.99,
        reach: bool = True,
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise OnlookerError(f"{env} is no vector environment. Use LearnedReward.")
        super().__init__(env)
        self._follower = StageFollower(reward, _rate(env, rate_hz), discount=discount, reach=reach)
        self._boxes, self._observe_stage = boxes, observe_stage
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._restarting = np.zeros(env.num_envs, bool)
        if observe_stage:
            space = _widened(env.single_observation_space, len(self._follower.stages))
            self.single_observation_space = space
            self.observation_space = batch_space(space, env.num_envs)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Any, _Info]:
        # Gymnasium's own vector environments take the mask out of the options.
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        seen, info = self.env.reset(seed=seed, options=options)
        self._restarting &= ~mask
        standing = self._follower.reset(self._scenes(seen), mask)
        return self._shown(seen, standing), info | _masked(standing, mask)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, _Info]:
        seen, _, terminated, truncated, info = self.env.step(actions)
        ended = np.asarray(terminated | truncated)
        restarts_now = self._mode is AutoresetMode.SAME_STEP and ended.any()
        reached = self._last_of_episodes(seen, info["final_obs"], ended) if restarts_now else seen
        standing = self._follower.step(self._scenes(reached), terminated)
        reward = np.where(self._restarting, 0.0, standing.reward)
        if restarts_now:
            info = info | self._final(info, standing, ended)
        if (begins := ended if restarts_now else self._restarting).any():
            standing = self._follower.reset(self._scenes(seen), begins)
        self._restarting = ended & (self._mode is AutoresetMode.NEXT_STEP)
        info = info | _masked(standing, np.ones_like(ended))
        return self._shown(seen, standing), reward, terminated, truncated, info

    def _scenes(self, seen: Any) -> SceneGraph[np.ndarray]:
        return _scenes(self._boxes(seen), self.num_envs)

    def _shown(self, seen: Any, standing: Standing) -> Any:
        return _with_stages(seen, standing.done) if self._observe_stage else seen

    def _last_of_episodes(self, seen: Any, finals: Any, ended: np.ndarray) -> Any:
        space, rows = self.env.single_observation_space, iterate(self.env.observation_space, seen)
        last = [finals[world] if ended[world] else row for world, row in enumerate(rows)]
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, last, batch)

    def _final(self, info: _Info, standing: Standing, ended: np.ndarray) -> _Info:
        finals = np.full(self.num_envs, None)
        for world in np.flatnonzero(ended):
            last, done = info["final_obs"][world], standing.done[world]
            finals[world] = _with_stages(last, done) if self._observe_stage else last
        notes = info.get("final_info", {}) | _masked(standing, ended)
        return {"final_obs": finals, "final_info": notes, "_final_info": ended}


def _rate(env: gymnasium.Env | VectorEnv, rate_hz: float | None) -> float:
    rate = env.metadata.get("render_fps") if rate_hz is None else rate_hz
    if rate is None:
        raise OnlookerError(f"{env} has no render_fps. Give rate_hz, its steps in a second.")
    return float(rate)


def _scenes(
    boxes: Mapping[str, ObjectBox] | SceneGraph[np.ndarray], worlds: int
) -> SceneGraph[np.ndarray]:
    if not isinstance(boxes, SceneGraph):
        return graph_of_boxes(boxes, worlds)
    if boxes.times.shape != (worlds,):
        raise OnlookerError(
            f"The scene graph's leading shape is {tuple(boxes.times.shape)}. Give ({worlds},)."
        )
    return boxes.map(np.asarray)


def _notes(standing: Standing) -> dict[str, np.ndarray]:
    finished = np.asarray(standing.done.all(1))
    return {"stage": standing.stage, "progress": standing.progress, "finished": finished}


def _masked(standing: Standing, mask: np.ndarray) -> _Info:
    notes = _notes(standing)
    return notes | {f"_{name}": mask.copy() for name in notes}


def _widened(space: Space[Any], stages: int) -> Space[Any]:
    if isinstance(space, Dict):
        return Dict({**space.spaces, _STAGES_DONE: Box(0, 1, (stages,))})
    if not isinstance(space, Box) or len(space.shape) != 1:
        raise OnlookerError(
            f"observe_stage needs a Dict or a flat Box, and the observation is {space}. "
            "Wrap the environment in FlattenObservation first."
        )
    low, high = _with_stages(space.low, np.zeros(stages)), _with_stages(space.high, np.ones(stages))
    return Box(low, high, dtype=low.dtype.type)


def _with_stages(seen: Any, done: np.ndarray) -> Any:
    if isinstance(seen, Mapping):
        return {**seen, _STAGES_DONE: done.astype(np.float32)}
    values = np.asarray(seen)
    return np.concatenate([values, done.astype(values.dtype)], -1)
