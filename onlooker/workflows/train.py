"""`train`: a learned reward becomes a policy, with its evaluation and report."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from onlooker.core.errands import ERRANDS
from onlooker.core.errors import OnlookerError
from onlooker.core.files import copy_file, read_json, write_json
from onlooker.core.progress import Progress, silent
from onlooker.core.rig_file import read_rig
from onlooker.envs.tasks import MANISKILL, MUG, TRACK, WRITTEN, check_named, make_task
from onlooker.perception.store import Episode
from onlooker.workflows import reward_files
from onlooker.workflows.choices import checked_choices
from onlooker.workflows.errands.train import train_errands
from onlooker.workflows.judging import keep_examples
from onlooker.workflows.motion.train import train_track
from onlooker.workflows.mug.train import train_mug
from onlooker.workflows.reward import episodes_of
from onlooker.workflows.reward_files import REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS
from onlooker.workflows.run_folder import (
    CONFIG_JSON,
    DEMOS,
    FORMAT_VERSION,
    copy_episodes,
    counting_cost,
    open_run,
    without_defaults,
)
from onlooker.workflows.schooling import finish_run
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.teach import teach
from onlooker.workflows.training_result import TrainResult, check_budget
from onlooker.workflows.venues import venue_for, venue_of
from onlooker.workflows.venues.table import TableVenue, check_trainable

_WRITTEN = (Path("task"), Path("sparse"))


def train(
    task: str,
    *,
    reward: Path | None = None,
    rig: Path | None = None,
    motions: Sequence[Path] = (),
    clips: Path | None = None,
    model: str | None = None,
    base: str | Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    learner: str | None = None,
    steps: int | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Train a policy on the reward that `teach` or `reward` left in the run folder `reward`.

    In place of a folder, `task` is the hand-written reward and `sparse` is true success.
    """
    check_named(task)
    venue = None if task in WRITTEN else venue_for(task)
    check_flags(task, rig=rig, motions=motions, clips=clips, base=base)
    if model and task not in ERRANDS:
        raise OnlookerError(f"--model is for {', '.join(ERRANDS)}, and not for {task}. Drop it.")
    choices = checked_choices(learner=learner, steps=steps)
    if venue is None and reward not in (None, Path("task")):
        raise OnlookerError(f"{task} has its own written reward. Drop --reward.")
    if venue is None and (without_defaults(choices) or steps):
        raise OnlookerError(f"--learner and --steps are for taught tasks, and not for {task}.")
    if venue is None or (reward in _WRITTEN and not (reward / REWARD_JSON).exists()):
        if task.startswith(MANISKILL):
            raise OnlookerError(f"{task} takes only a learned reward. Give --reward RUN.")
        written: dict[str, Callable[..., TrainResult]]
        written = {MUG: train_mug, TRACK: partial(train_track, motions=motions)}
        written |= dict.fromkeys(ERRANDS, partial(train_errands, task, clips, model, base))
        baseline = partial(teach, task, method=str(reward), learner=learner, steps=steps)
        return written.get(task, baseline)(
            rig=rig,
            out=out,
            seed=seed,
            device=device,
            minutes=minutes,
            resume=resume,
            num_envs=num_envs,
            episodes=episodes,
            progress=progress,
        )
    started = time.monotonic()
    if reward is None:
        raise OnlookerError(
            f"{task} needs a learned reward. Give --reward RUN, or run `onlooker teach {task}`."
        )
    check_budget(minutes, episodes)
    shown = episodes_of(reward)
    if isinstance(venue, TableVenue):
        check_trainable(shown, make_task(task))
    elif others := {episode.task or "another task" for episode in shown} - {task}:
        raise OnlookerError(f"{reward} was learned from {', '.join(others)}, not {task}.")
    opened = open_run(
        task,
        out,
        resume,
        seed,
        device,
        num_envs,
        reward_from=reward,
        rig=read_rig(rig) if rig else None,
        steps=steps,
        inputs=choices | _variant_of(reward),
        worlds=venue.worlds,
    )
    with opened as (run, config), counting_cost(run):
        if not (run / REWARD_JSON).exists():
            _copy_reward(reward, shown, run)
        return finish_run(venue_of(config), run, config, started, minutes, episodes, progress)


def _variant_of(source: Path) -> dict[str, str]:
    """A policy practises in the variant that its reward was taught in."""
    if not (source / CONFIG_JSON).is_file():
        return {}
    variant = read_json(source / CONFIG_JSON, FORMAT_VERSION).get("inputs", {}).get("variant")
    return {"variant": variant} if variant else {}


def _copy_reward(source: Path, episodes: Sequence[Episode], run: Path) -> None:
    copy_episodes(episodes, run)
    keep_examples(episodes, run)
    for name in (REWARD_WEIGHTS, REWARD_ONNX):
        copy_file(source / name, run / name)
    description = read_json(source / REWARD_JSON, reward_files.FORMAT_VERSION)
    for entry, episode in zip(description["episodes"], episodes, strict=True):
        entry["path"] = f"{DEMOS}/{episode.name}"
    write_json(run / REWARD_JSON, description)
