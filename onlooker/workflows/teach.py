"""`teach`: demonstrations become a reward, its stages, a policy and a report."""

from __future__ import annotations

import time
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.envs.tasks import TASKS, make_task
from onlooker.graph_reward.tracks import require_several
from onlooker.perception.store import Episode, open_episodes
from onlooker.workflows.record import record_episodes
from onlooker.workflows.reward import fit_reward
from onlooker.workflows.reward_files import REWARD_JSON
from onlooker.workflows.run_folder import DEMOS, copy_episodes, open_run
from onlooker.workflows.train import check_trainable, finish_run
from onlooker.workflows.training_result import TrainResult, check_budget

DEMONSTRATIONS = 25


def teach(
    task: str | None = None,
    *,
    demos: Path | None = None,
    rig: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    progress: Progress = silent,
) -> TrainResult:
    """Learn a task from the demonstrations in `demos`, or from scripted ones that it records.

    `minutes` bounds this call up to the end of training. `resume` continues the run in `out`.
    """
    started = time.monotonic()
    check_budget(minutes, episodes)
    given = None if demos is None else Path(demos)
    if given is not None:
        task = _task_shown(given, task)
    elif task is not None:
        make_task(task)
    elif not (resume and out):
        raise OnlookerError(f"Name a task ({', '.join(TASKS)}), or give --demos DIR.")
    set_up = read_rig(rig, Rig()) if rig else None
    opened = open_run(task, out, resume, seed, device, num_envs, demos_from=given, rig=set_up)
    with opened as (run, config):
        if config.reward_from is not None or config.task not in TASKS:
            raise OnlookerError(f"{run} was not begun by `teach`. Resume it as it was begun.")
        if not (run / REWARD_JSON).exists():
            if config.demos_from is None:
                # Only the report needs a video, and it needs only one.
                record_episodes(
                    make_task(config.task),
                    run / DEMOS,
                    count=DEMONSTRATIONS,
                    seed=config.seed,
                    videos=1,
                    progress=progress,
                )
            else:
                copy_episodes(open_episodes(Path(config.demos_from)), run)
            fit_reward(open_episodes(run / DEMOS), run, seed=config.seed, progress=progress)
        return finish_run(run, config, started, minutes, episodes, progress)


def _task_shown(folder: Path, task: str | None) -> str:
    episodes: list[Episode] = open_episodes(folder)
    require_several([str(episode.path) for episode in episodes])
    shown = {episode.task for episode in episodes} - {None}
    if task is not None and shown - {task}:
        raise OnlookerError(f"{folder} shows {', '.join(map(str, shown))}, not {task}.")
    task = task or (shown.pop() if len(shown) == 1 else None)
    if task is None:
        raise OnlookerError(
            f"{folder} does not name one simulated task to practise in. Name one of "
            f"{', '.join(TASKS)}, or learn the reward alone with `onlooker reward {folder}`."
        )
    check_trainable(episodes, make_task(task))
    return task
