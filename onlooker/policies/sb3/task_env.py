"""A whole task as a `VecEnv`, with the observations and actions of its Gymnasium form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import DictInfoToList

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import WRITTEN, table_tasks
from onlooker.policies.sb3.batched import BatchedVecEnv, check_worlds
from onlooker.policies.wrappers import VectorLearnedReward


class TaskVecEnv(BatchedVecEnv):
    """Pays the task's own reward, or the learned one in `reward`: a run folder or `reward.onnx`.

    With a learned reward the true test ends no episode, and is only reported, as `is_success`.
    `options` go to `gymnasium.make_vec`.
    """

    def __init__(
        self, task: str, num_envs: int, reward: str | Path | None = None, **options: Any
    ) -> None:
        check_worlds(num_envs)
        envs = _make(task, num_envs, reward, options)
        self._envs, self.render_mode = DictInfoToList(envs), envs.render_mode
        super().__init__(num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def reset(self) -> Any:
        seen, self.reset_infos = self._envs.reset(seed=self._begin())
        return seen

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        seen, reward, terminated, truncated, infos = self._envs.step(self._actions)
        done = terminated | truncated
        for world, info in enumerate(infos):
            info["TimeLimit.truncated"] = bool(truncated[world] and not terminated[world])
            if done[world]:
                info["is_success"] = bool(info["success"])
                info["terminal_observation"] = _row(seen, world)
        self._sum_up(reward, done, infos)
        if done.any():
            seen, begun = self._envs.reset(options={"reset_mask": done})
            for world in np.flatnonzero(done).tolist():
                self.reset_infos[world] = begun[world]
        return seen, reward.astype(np.float32), done, infos

    def get_images(self) -> Sequence[Any]:
        return self._envs.render() or [None] * self.num_envs


def _make(task: str, worlds: int, reward: str | Path | None, options: dict[str, Any]) -> VectorEnv:
    ours = {spec.name: spec for spec in gymnasium.registry.values() if spec.namespace == "onlooker"}
    if task not in ours:
        raise OnlookerError(f"There is no task {task!r}. Choose one of: {', '.join(ours)}.")
    if reward is None:
        return gymnasium.make_vec(ours[task], worlds, **options)
    if task in WRITTEN:
        raise OnlookerError(f"{task} has its own written reward, and no boxes. Give no reward.")
    endless: dict[str, Any] = {"ends_on_success": False} if task in table_tasks() else {}
    envs: Any = gymnasium.make_vec(ours[task], worlds, **options | endless)
    return VectorLearnedReward(envs, reward, envs.boxes, observe_stage=True)


def _row(seen: Any, world: int) -> Any:
    if isinstance(seen, dict):
        return {name: values[world].copy() for name, values in seen.items()}
    return seen[world].copy()
