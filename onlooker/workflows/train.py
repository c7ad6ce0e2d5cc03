"""`train`: a learned reward becomes a policy, with its evaluation and report."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, read_json, write_json
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import MUG, OWN, TRACK, make_task
from onlooker.perception.live.things import things_as_dict
from onlooker.perception.store import Episode, open_episodes
from onlooker.policies.evaluation import evaluate_policy
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.export import export_policy
from onlooker.policies.manipulation.guide import hand_of
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.seeds import training_seed
from onlooker.policies.training import Schedule, Trainer
from onlooker.runtime.policy import Policy
from onlooker.workflows import reward_files
from onlooker.workflows.motion.train import train_track
from onlooker.workflows.mug.train import train_mug
from onlooker.workflows.own_task.scene import SCENE_FILE, rig_shown, scene_task, things_of
from onlooker.workflows.own_task.sureness import judge_checks
from onlooker.workflows.report import write_report
from onlooker.workflows.reward import load_reward
from onlooker.workflows.reward_files import REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS
from onlooker.workflows.run_folder import (
    DEMOS,
    EVALUATION_JSON,
    FORMAT_VERSION,
    JUDGE_JSON,
    TRAINING_JSON,
    RunConfig,
    copy_episodes,
    open_run,
    write_result,
)
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.training_result import TrainResult, check_budget, seconds_left

_log = logging.getLogger(__name__)


def train(
    task: str,
    *,
    reward: Path | None = None,
    rig: Path | None = None,
    motions: Sequence[Path] = (),
    out: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    progress: Progress = silent,
) -> TrainResult:
    """Train a policy on the reward that `teach` or `reward` left in the run folder `reward`."""
    chosen = None if task in (MUG, TRACK) else make_task(task)
    check_flags(task, rig=rig, motions=motions)
    if chosen is None:
        if reward not in (None, Path("task")):
            raise OnlookerError(f"{task} has its own written reward. Drop --reward.")
        own = train_mug if task == MUG else partial(train_track, motions=motions)
        return own(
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
    shown = _episodes_of(reward)
    check_trainable(shown, chosen)
    given = read_rig(rig, Rig()) if rig else None
    opened = open_run(task, out, resume, seed, device, num_envs, reward_from=reward, rig=given)
    with opened as (run, config):
        if not (run / REWARD_JSON).exists():
            _copy_reward(reward, shown, run)
        return finish_run(run, config, started, minutes, episodes, progress)


def check_trainable(episodes: Sequence[Episode], task: Task) -> None:
    """A policy learns in the task's scene, so the demonstrations must show that scene's things."""
    known = [thing.name for thing in task.objects]
    for episode in episodes:
        graph = episode.graph()
        if graph is None:
            raise OnlookerError(f"{episode.path} has no scene graphs. Use `onlooker record`.")
        hand_of(graph)
        if strange := [name for name in graph.ids_with_role("object") if name not in known]:
            raise OnlookerError(
                f"{episode.path} shows {', '.join(strange)}, which {task.name} lacks. "
                f"Its objects are: {', '.join(known)}."
            )


def finish_run(
    run: Path,
    config: RunConfig,
    started: float,
    minutes: float | None,
    episodes: int,
    progress: Progress,
) -> TrainResult:
    """Train, export, evaluate and report, in a locked run that holds its reward."""
    learned = load_reward(run)
    for name, why in learned.left_out.items():
        _log.warning("%s is left out: %s.", name, why)
    for name, why in learned.audit.get("ignored_objects", {}).items():
        _log.warning("There is no stage for %s: %s.", name, why)
    episodes_shown = _episodes_of(run)
    graphs = [episode.graph() for episode in episodes_shown]
    demos = [(g, cuts) for g, cuts in zip(graphs, learned.segments, strict=True) if g and cuts]
    progress("train", 0.0, f"building {config.num_envs} worlds")
    seed, rig = training_seed(config.seed), rig_from_dict(config.rig or {})
    task: Task
    surroundings, checks = {}, []
    if config.task == OWN:
        rig = rig_shown(episodes_shown[0], rig)
        task = scene_task(run, learned.reward, demos, rig, config.inputs.get("scene"))
        things = [thing for thing in things_of(run) if thing.name in learned.reward.track_ids]
        surroundings = {"scene": task.as_dict(), "things": things_as_dict(things) if things else {}}
        checks = judge_checks(learned.reward, demos)
        write_json(
            run / JUDGE_JSON,
            {"format_version": FORMAT_VERSION, "checks": list(map(asdict, checks))},
        )
    else:
        task = make_task(config.task)
    simulation = Simulation(task, config.num_envs, seed=seed, device=config.device, rig=rig)
    policy = build_policy(learned.reward, demos, simulation.rig, seed)
    trainer = Trainer(Practice(policy, simulation), run, Schedule())
    trainer.train(seconds_left(started, minutes), progress)
    record = trainer.record
    write_result(run / TRAINING_JSON, record)

    progress("export", 0.0, POLICY_FILE)
    export_policy(
        policy, run / POLICY_FILE, config.task, config.source(run, record.steps), **surroundings
    )
    progress("export", 1.0, POLICY_FILE)
    found = evaluate_policy(Policy(run / POLICY_FILE), episodes, config.seed, progress=progress)
    write_result(run / EVALUATION_JSON, found)
    progress("report", 0.0, "drawing")
    report = write_report(run)
    progress("report", 1.0, report.name)
    return TrainResult(
        success_rate=found.success_rate,
        interval=found.interval,
        episodes=found.episodes,
        stages=policy.stages,
        milestones=found.milestones,
        steps=record.steps,
        seconds=time.monotonic() - started,
        policy=run / POLICY_FILE,
        report=report,
        judged_by=found.judged_by,
        judge_checks=checks,
        scene=run / SCENE_FILE if config.task == OWN else None,
    )


def _episodes_of(run: Path) -> list[Episode]:
    """The demonstrations that a run's reward was learned from, in its order."""
    if not (run / REWARD_JSON).is_file():
        raise OnlookerError(f"{run} holds no reward. Make one with `onlooker reward` or `teach`.")
    listed = read_json(run / REWARD_JSON, reward_files.FORMAT_VERSION)["episodes"]
    paths = [run / entry["path"] for entry in listed]
    stored = {episode.path: episode for episode in open_episodes(paths[0].parent)}
    if missing := [path for path in paths if path not in stored]:
        raise OnlookerError(
            f"{missing[0]}, which the reward was learned from, is gone. Restore it."
        )
    return [stored[path] for path in paths]


def _copy_reward(source: Path, episodes: Sequence[Episode], run: Path) -> None:
    copy_episodes(episodes, run)
    for name in (REWARD_WEIGHTS, REWARD_ONNX):
        with atomic_path(run / name) as temporary:
            shutil.copyfile(source / name, temporary)
    description = read_json(source / REWARD_JSON, reward_files.FORMAT_VERSION)
    for entry, episode in zip(description["episodes"], episodes, strict=True):
        entry["path"] = f"{DEMOS}/{episode.name}"
    write_json(run / REWARD_JSON, description)
