"""A taught task's practice, for a Stable-Baselines3 script of the user's own."""

from pathlib import Path
from typing import Any

from onlooker.envs.tasks import make_task
from onlooker.policies.devices import resolve_device
from onlooker.policies.sb3.batched import check_worlds
from onlooker.policies.sb3.lesson_env import LessonVecEnv
from onlooker.workflows.reward import episodes_of, load_reward
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.schooling import demos_of
from onlooker.workflows.venues.table import TableVenue, check_trainable


class PracticeVecEnv(LessonVecEnv):
    """What `teach` trains on, paid by the reward in the run folder `reward`."""

    def __init__(
        self,
        task: str,
        num_envs: int,
        reward: str | Path,
        *,
        seed: int = 0,
        device: str = "cpu",
        normalize: bool = True,
        discount: float = 0.95,
    ) -> None:
        check_worlds(num_envs)
        self._run = run = Path(reward)
        check_trainable(episodes_of(run), make_task(task))
        learned = load_reward(run)
        self._config = RunConfig(
            task, seed, resolve_device(device), num_envs, None, str(run), None, None, None
        )
        demos = demos_of(run, learned)
        self._pupil = TableVenue(task).pupil(run, self._config, learned.reward, demos, None)
        super().__init__(self._pupil.lesson, normalize=normalize, discount=discount)

    def export(self, model: Any, path: str | Path) -> Path:
        """Write an SB3 algorithm's network as a `policy.onnx`, with the planned moves around it."""
        self.adopt(model)
        self._pupil.export(Path(path), self._config.source(self._run, model.num_timesteps))
        return Path(path)
