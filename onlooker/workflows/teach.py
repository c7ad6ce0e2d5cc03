"""`teach`: demonstrations become a reward, its stages, a policy and a report."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig_file import read_rig
from onlooker.envs.tasks import MANISKILL, OWN, REGIONS, TASKS, WRITTEN, check_named
from onlooker.graph_reward.tracks import require_several
from onlooker.perception.live.things import read_things
from onlooker.perception.names import nodes_for
from onlooker.perception.store import is_demonstrations, open_episodes
from onlooker.policies.training import CHECKPOINT_FILE
from onlooker.workflows.choices import checked_choices
from onlooker.workflows.own_task.gathering import rig_beside
from onlooker.workflows.own_task.scene import read_scene
from onlooker.workflows.reward import fit_reward
from onlooker.workflows.reward_files import REWARD_JSON
from onlooker.workflows.run_folder import (
    DEFAULT_CHOICES,
    DEFAULT_WORLDS,
    DEMOS,
    RunConfig,
    counting_cost,
    open_run,
    without_defaults,
)
from onlooker.workflows.schooling import finish_run
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.training_result import TrainResult, check_budget
from onlooker.workflows.venues import venue_for, venue_of
from onlooker.workflows.venues.venue import Filming, Venue


def teach(
    task: str | None = None,
    *,
    demos: Path | None = None,
    objects: Sequence[str] = (),
    objects_file: Path | None = None,
    scene: Path | None = None,
    rig: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    method: str | None = None,
    learner: str | None = None,
    variant: str | None = None,
    demonstrations: int | None = None,
    steps: int | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Learn a task from the demonstrations in `demos`, or from scripted ones that it records.

    `minutes` bounds this call up to the end of training. `resume` continues the run in `out`.
    """
    started = time.monotonic()
    check_budget(minutes, episodes)
    choices = checked_choices(method, learner, variant, demonstrations, steps)
    check_named(task)
    given = None if demos is None else Path(demos)
    if given is not None:
        if demonstrations is not None:
            raise OnlookerError("--demonstrations counts scripted ones. Drop it, or drop --demos.")
        task = _task_shown(given, task, scene is not None)
    elif (objects or objects_file or scene) and not resume:
        raise OnlookerError("--objects, --objects-file and --scene go with --demos DIR. Add that.")
    elif task is None and not (resume and out):
        names = ", ".join([*TASKS, REGIONS, f"{MANISKILL}ID"])
        raise OnlookerError(f"Name a task ({names}), or give --demos DIR.")
    worlds: Mapping[str, int] = DEFAULT_WORLDS
    if task is not None:
        venue = venue_for(task, variant)
        worlds = venue.worlds
        if given is not None and venue.takes_rig:
            rig = rig or rig_beside(given)
        check_flags(
            task, rig=rig, objects_file=objects_file, method=without_defaults(choices).get("method")
        )
    opened = open_run(
        task,
        out,
        resume,
        seed,
        device,
        num_envs,
        demos_from=given,
        rig=read_rig(rig) if rig else None,
        steps=steps,
        inputs=_checked_inputs(objects, objects_file, scene, rig if given else None) | choices,
        worlds=worlds,
    )
    with opened as (run, config), counting_cost(run):
        if config.reward_from is not None or config.task in WRITTEN:
            raise OnlookerError(f"{run} was not begun by `teach`. Resume it as it was begun.")
        venue = venue_of(config)  # A resumed run has its own task and variant.
        if "method" in config.inputs:
            from onlooker.workflows.baselines.training import finish_baseline

            if not (run / CHECKPOINT_FILE).exists():
                _bring_demonstrations(venue, run, config, progress)
            return finish_baseline(venue, run, config, started, minutes, episodes, progress)
        if not (run / REWARD_JSON).exists():
            _bring_demonstrations(venue, run, config, progress)
            names = config.inputs.get("objects", ())
            fit_reward(
                open_episodes(run / DEMOS), run, objects=names, seed=config.seed, progress=progress
            )
        return finish_run(venue, run, config, started, minutes, episodes, progress)


def _bring_demonstrations(venue: Venue, run: Path, config: RunConfig, progress: Progress) -> None:
    venue.start(config.device)
    if config.demos_from is not None:
        venue.gather(run, config, progress)
        return
    count = (DEFAULT_CHOICES | config.inputs)["demonstrations"]
    # Only the report needs a video, and it needs only one.
    filming = Filming(videos=1, rig=config.stored_rig())
    venue.record(run / DEMOS, count, config.seed, filming, progress)


def _task_shown(folder: Path, task: str | None, has_scene: bool) -> str:
    """The simulated task to practise in, or `OWN` for a scene that is rebuilt or given."""
    if task is not None:
        venue_for(task)
        if has_scene:
            raise OnlookerError(f"{task} has a scene of its own. Drop it, or drop --scene.")
    if not folder.exists():
        raise OnlookerError(f"{folder} does not exist. Give --demos a folder of recordings.")
    if not is_demonstrations(folder):
        return task or OWN
    episodes = open_episodes(folder)
    require_several([str(episode.path) for episode in episodes])
    shown = {episode.task for episode in episodes if episode.task}
    if task is not None and shown - {task}:
        raise OnlookerError(f"{folder} shows {', '.join(shown)}, not {task}.")
    return task or (shown.pop() if len(shown) == 1 and not has_scene else OWN)


def _checked_inputs(
    objects: Sequence[str], objects_file: Path | None, scene: Path | None, rig: Path | None
) -> dict[str, Any]:
    """A bad file is refused now, and not after minutes of work."""
    if objects_file:
        read_things(objects_file)
    if scene:
        read_scene(scene)
    files = {"objects_file": objects_file, "scene": scene, "rig": rig}
    names = (
        [node.track_id for node in nodes_for(objects) if node.role == "object"] if objects else []
    )
    given = {name: str(path.resolve()) for name, path in files.items() if path}
    return given | ({"objects": names} if names else {})
