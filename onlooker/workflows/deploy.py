"""`deploy`: a policy's ROS 2 nodes, on a robot or a simulated one. It runs without torch."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.core.files import default_run_folder, locked_output, plain_json, write_json
from onlooker.core.progress import Progress, silent
from onlooker.policies.library import find_generator, find_policy, task_of
from onlooker.policies.rates import Rate, check_episodes
from onlooker.policies.seeds import check_seed
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.environment import ros_python
from onlooker.sim2real.launching.runner import LOGS, run_launch
from onlooker.sim2real.recording.names import TRIALS
from onlooker.sim2real.recording.tally import read_trials

FORMAT_VERSION = 1
DEPLOYMENT = "deployment.json"
_MOTIONS = "motions"
_REHEARSED_EPISODES = 5
# The tasks' own package names these too, but it needs Gymnasium.
_SIMULATED_ONLY = ("maniskill:", "match-regions")
_ERRAND_PREFIX = "g1-"
_TAUGHT, _ERRANDS = ("panda", "panda_task"), ("g1", "g1_errands")
_ROBOT_AND_LAUNCH = {"mug": ("panda", "panda_mug"), "track": ("g1", "g1_track")}


@dataclass(frozen=True)
class DeployResult:
    success_rate: float | None
    """None if no trial was marked."""
    interval: tuple[float, float]
    episodes: int
    trials: list[dict[str, Any]]
    out: Path


def deploy(
    robot: str,
    policy: str | Path,
    *,
    sim: bool = False,
    episodes: int | None = None,
    dry_run: bool = False,
    rig: Path | None = None,
    params: Path | None = None,
    mugs: Sequence[Path] = (),
    motions: Sequence[Path] = (),
    text: str | None = None,
    out: Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> DeployResult:
    check_seed(seed)
    path = find_policy(policy)
    task = task_of(policy)
    launch = _launch(robot, task, policy)
    if mugs and not (sim and task == "mug"):
        raise OnlookerError("--mugs is for a mug policy with --sim. Drop it.")
    if motions and task != "track":
        raise OnlookerError(f"--motions is for track, and not for {task}. Drop it.")
    if text is not None and not task.startswith(_ERRAND_PREFIX):
        raise OnlookerError(f"--text is for the G1's errands, and not for {task}. Drop it.")
    out = out or default_run_folder(f"deploy-{task}")
    arguments = Arguments(
        out=out.resolve(),
        sim=sim,
        policy=path.resolve(),
        task=task,
        rig=rig and rig.resolve(),
        params=params,
        episodes=_episodes(episodes, sim),
        seed=seed,
        dry_run=dry_run,
        mugs=_mug_files(mugs) if mugs else (),
        text=text,
    )
    ros_python()
    if sim and task.startswith(_ERRAND_PREFIX):
        _fetch_models(path)
    with _new_folder(out):
        if motions:
            arguments = replace(arguments, motions=_motion_files(motions, arguments, progress))
        processes = launch(arguments)
        _write_record(robot, arguments)
        ending = run_launch(processes, arguments, lambda: _report(arguments, progress))
    _report(arguments, progress)
    trials = _trials(out)
    if ending.interrupted and len(trials) < arguments.episodes:
        raise KeyboardInterrupt
    rate = Rate.of(task, [trial["success"] for trial in trials])
    return DeployResult(rate.rate if trials else None, rate.interval, len(trials), trials, out)


def _fetch_models(policy: Path) -> None:
    """The nodes of a rehearsal cannot reach the network."""
    from onlooker.policies.motion.generation.generator import Generator

    Generator.load(find_generator(policy)).warm_up()


def _launch(robot: str, task: str, policy: str | Path) -> Callable[[Arguments], list[Process]]:
    if task.startswith(_SIMULATED_ONLY):
        raise OnlookerError(
            f"{policy} is a {task} policy, for that simulator's robot and no real one. Watch it "
            f"with `onlooker play {policy}`, or give another policy."
        )
    meant, name = _ROBOT_AND_LAUNCH.get(
        task, _ERRANDS if task.startswith(_ERRAND_PREFIX) else _TAUGHT
    )
    if robot != meant:
        raise OnlookerError(
            f"{policy} is a {task} policy, for the {meant} and not for the {robot}. "
            f"Run `onlooker deploy {meant} {policy}`, or give another policy."
        )
    launch: Callable[[Arguments], list[Process]]
    launch = resolve_name(f"onlooker.sim2real.{robot}.launch:{name}")
    return launch


def _episodes(episodes: int | None, sim: bool) -> int:
    if episodes is None:
        return _REHEARSED_EPISODES if sim else 0
    if not sim:
        raise OnlookerError("--episodes needs --sim: a real robot runs until you stop it. Drop it.")
    if episodes:
        check_episodes(episodes)
    return episodes


def _mug_files(paths: Sequence[Path]) -> tuple[Path, ...]:
    from onlooker.workflows.mug.inputs import mesh_files

    return tuple(file.resolve() for path in paths for file in mesh_files(path))


def _motion_files(
    paths: Sequence[Path], arguments: Arguments, progress: Progress
) -> tuple[Path, ...]:
    """A rehearsal takes what `eval` takes. A robot takes only files that are ready to follow."""
    if not arguments.sim:
        found = {path: sorted(path.glob("*.npz")) if path.is_dir() else [path] for path in paths}
        for path, files in found.items():
            if not (files and files[0].is_file() and files[0].suffix == ".npz"):
                raise OnlookerError(
                    f"{path} holds no G1 motion file. Make one with `onlooker retarget`."
                )
        return tuple(file.resolve() for files in found.values() for file in files)
    from onlooker.policies.motion.files.saving import save_motion
    from onlooker.workflows.motion.inputs import load_motions

    folder = arguments.out / _MOTIONS
    folder.mkdir()
    motions = {folder / f"{motion.name}.npz": motion for motion in load_motions(paths, progress)}
    for path, motion in motions.items():
        save_motion(path, motion)
    return tuple(motions)


@contextmanager
def _new_folder(out: Path) -> Iterator[None]:
    """A launch that is refused before any node has started leaves it free for the next try."""
    with locked_output(out):
        try:
            yield
        finally:
            if not (out / LOGS).exists():
                shutil.rmtree(out / _MOTIONS, ignore_errors=True)
                (out / DEPLOYMENT).unlink(missing_ok=True)


def _write_record(robot: str, arguments: Arguments) -> None:
    kept = ("task", "policy", "rig", "sim", "seed", "dry_run")
    record = {"robot": robot} | {name: getattr(arguments, name) for name in kept}
    write_json(arguments.out / DEPLOYMENT, {"format_version": FORMAT_VERSION, **plain_json(record)})


def _trials(out: Path) -> list[dict[str, Any]]:
    return read_trials(out / TRIALS) if (out / TRIALS).exists() else []


def _report(arguments: Arguments, progress: Progress) -> None:
    if arguments.episodes:
        outcomes = [trial["success"] for trial in _trials(arguments.out)]
        note = f"{sum(outcomes)} of {len(outcomes)} trials succeeded"
        progress("rehearse", min(len(outcomes) / arguments.episodes, 1.0), note)
