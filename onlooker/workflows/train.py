"""`train`: a learned reward becomes a policy, with its evaluation and report."""

from __future__ import annotations

import math
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, read_json, write_json
from onlooker.core.progress import Progress, silent
from onlooker.envs.simulation import Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import make_task
from onlooker.perception.store import Episode, open_episodes
from onlooker.policies.evaluation import Rate, check_episodes, evaluate_policy
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.manipulation.export import export_policy
from onlooker.policies.manipulation.guide import hand_of
from onlooker.policies.manipulation.training import Schedule, Trainer, build_policy, ppo_settings
from onlooker.policies.seeds import training_seed
from onlooker.runtime.policy import Policy
from onlooker.workflows import reward_files
from onlooker.workflows.report import write_report
from onlooker.workflows.reward import load_reward
from onlooker.workflows.reward_files import REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS
from onlooker.workflows.run_folder import (
    DEMOS,
    EVALUATION_JSON,
    FORMAT_VERSION,
    TRAINING_JSON,
    RunConfig,
    copy_episodes,
    open_run,
)


@dataclass(frozen=True)
class TrainResult:
    success_rate: float
    interval: tuple[float, float]
    episodes: int
    stages: int
    milestones: list[Rate]
    steps: int
    """Control steps of training, in all."""
    seconds: float
    """This call's, from start to report."""
    policy: Path
    report: Path


def train(
    task: str,
    *,
    reward: Path,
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
    started, reward = time.monotonic(), Path(reward)
    check_budget(minutes, episodes)
    shown = _episodes_of(reward)
    check_trainable(shown, make_task(task))
    with open_run(task, out, resume, seed, device, num_envs, reward_from=reward) as (run, config):
        if not (run / REWARD_JSON).exists():
            _copy_reward(reward, shown, run)
        return finish_run(run, config, started, minutes, episodes, progress)


def check_budget(minutes: float | None, episodes: int) -> None:
    check_episodes(episodes)
    if minutes is not None and not minutes > 0:
        raise OnlookerError(f"--minutes is {minutes}. Give a time above zero.")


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
    graphs = [episode.graph() for episode in _episodes_of(run)]
    demos = [(g, cuts) for g, cuts in zip(graphs, learned.segments, strict=True) if g and cuts]
    progress("train", 0.0, f"building {config.num_envs} worlds")
    task, seed = make_task(config.task), training_seed(config.seed)
    simulation = Simulation(task, config.num_envs, seed=seed, device=config.device)
    policy = build_policy(learned.reward, demos, simulation.rig, seed)
    trainer = Trainer(policy, simulation, run, ppo_settings(config.num_envs), Schedule())
    trainer.train(started + 60 * (minutes or math.inf) - time.monotonic(), progress)
    record = trainer.record
    write_json(run / TRAINING_JSON, {"format_version": FORMAT_VERSION, **asdict(record)})

    progress("export", 0.0, POLICY_FILE)
    source = {"run": run.resolve().name, "seed": config.seed, "steps": record.steps}
    export_policy(policy, run / POLICY_FILE, config.task, source | {"device": config.device})
    progress("export", 1.0, POLICY_FILE)
    found = evaluate_policy(Policy(run / POLICY_FILE), episodes, config.seed, progress=progress)
    write_json(run / EVALUATION_JSON, {"format_version": FORMAT_VERSION, **asdict(found)})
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
