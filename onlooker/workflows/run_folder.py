"""A training run's folder, and the settings that it was begun with."""

from __future__ import annotations

import platform
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from onlooker.core import files
from onlooker.core.errors import OnlookerError
from onlooker.core.files import (
    copy_file,
    default_run_folder,
    folder_contents,
    is_out_of_room,
    locked_folder,
    locked_output,
    plain_json,
    read_json,
    write_json,
)
from onlooker.core.parsing import MALFORMED
from onlooker.core.rig import Rig
from onlooker.core.rig_file import rig_from_dict
from onlooker.envs.tasks import MUG, TRACK, table_tasks
from onlooker.perception.live.things import OBJECTS_FILE
from onlooker.perception.store import Episode, copy_episode
from onlooker.policies import team
from onlooker.policies.devices import resolve_device
from onlooker.policies.seeds import check_seed

FORMAT_VERSION = 1
CONFIG_JSON = "config.json"
TRAINING_JSON = "training.json"
EVALUATION_JSON = "evaluation.json"
JUDGE_JSON = "judge.json"
COST_JSON = "cost.json"
BENCH_JSON = "bench.json"
DEMOS = "demos"

DEFAULT_WORLDS = {"cpu": 256, "cuda": 2048}
DEFAULT_CHOICES: dict[str, Any] = {
    "method": "ours",
    "learner": "ppo",
    "variant": "demo",
    "demonstrations": 25,
}
_MIN_WORLDS, _MAX_WORLDS = 16, 32768
_RECORDED_PACKAGES = ("onlooker", "torch", "torch-geometric", "mujoco", "mujoco-warp", "numpy")


@dataclass(frozen=True)
class OwnInputs:
    """What `teach` was given beside the recordings. Files are absolute paths."""

    objects: Sequence[str] = ()
    objects_file: str | None = None
    rig: str | None = None
    scene: str | None = None

    @staticmethod
    def among(inputs: Mapping[str, Any]) -> OwnInputs:
        return OwnInputs(
            **{key.name: inputs[key.name] for key in fields(OwnInputs) if key.name in inputs}
        )


@dataclass(frozen=True)
class RunConfig:
    task: str
    seed: int
    device: str
    num_envs: int
    demos_from: str | None
    """The folder that demonstrations are copied from, or None if the run records its own."""
    reward_from: str | None
    rig: dict[str, Any] | None
    steps: int | None
    """A budget of control steps."""
    motions: list[str] | None
    inputs: dict[str, Any] = field(default_factory=dict)
    """The fields of `OwnInputs` that were given, and the choices that are not the default."""

    def stored_rig(self) -> Rig:
        """The simulated one, if the run was begun with none."""
        return rig_from_dict(self.rig or {})

    def source(self, run: Path, steps: int) -> dict[str, Any]:
        """What a policy's metadata says of where it came from."""
        return {"run": run.resolve().name, "seed": self.seed, "steps": steps, "device": self.device}


@contextmanager
def open_run(
    task: str | None,
    out: Path | None,
    resume: bool,
    seed: int,
    device: str,
    num_envs: int | None,
    *,
    demos_from: Path | None = None,
    reward_from: Path | None = None,
    rig: Rig | None = None,
    default_rig: Rig | None = None,
    steps: int | None = None,
    motions: Sequence[Path] = (),
    inputs: Mapping[str, Any] | None = None,
    first_inputs: Mapping[str, Any] | None = None,
    worlds: Mapping[str, int] = DEFAULT_WORLDS,
) -> Iterator[tuple[Path, RunConfig]]:
    """Lock a run's folder: an empty one that is set up here, or with `resume` a begun one.

    A new run that is given no `rig` keeps `default_rig`. It keeps `first_inputs` beside `inputs`,
    and later calls need not agree with those.
    """
    check_seed(seed)
    if num_envs is not None and not _MIN_WORLDS <= num_envs <= _MAX_WORLDS:
        raise OnlookerError(f"--num-envs is {num_envs}. Choose {_MIN_WORLDS} to {_MAX_WORLDS}.")
    device = resolve_device(device)
    run = default_run_folder(str(task), resume) if out is None else Path(out)
    demos, reward = (str(path.resolve()) if path else None for path in (demos_from, reward_from))
    motion_files = [str(path.resolve()) for path in motions] or None

    # One that died before it had written its settings begins anew.
    if resume and (folder_contents(run) or not run.is_dir() or task is None):
        config = read_config(run)
        _require_shareable(config)
        # A seed of 0 is the default, and so says nothing.
        asked = {"task": task, "seed": seed or None, "num_envs": num_envs, "steps": steps}
        _require_same(run, config, asked | {"demos_from": demos, "reward_from": reward})
        for name, value in (inputs or {}).items():
            if name != "rig" and value != config.inputs.get(name, DEFAULT_CHOICES.get(name)):
                raise OnlookerError(
                    f"{run} was begun with another --{name.replace('_', '-')}. Drop it, or choose "
                    "another --out."
                )
        if motion_files not in (None, config.motions):
            raise OnlookerError(
                f"{run} was begun with other motions. Drop --motions, or choose another --out."
            )
        if rig is not None and rig != config.stored_rig():
            raise OnlookerError(
                f"{run} was begun with another rig. Drop --rig, or choose another --out."
            )
        with locked_folder(run):
            yield run, replace(config, device=device)
        return

    rig = rig or default_rig
    config = RunConfig(
        str(task),
        seed,
        device,
        num_envs or worlds[device],
        demos,
        reward,
        asdict(rig) if rig else None,
        steps,
        motion_files,
        without_defaults({**(inputs or {}), **(first_inputs or {})}),
    )
    _require_shareable(config)
    with locked_output(run, require_no_run):
        _write_config(run, config)
        try:
            yield run, config
        except OnlookerError as error:
            # Demonstrations that teach nothing leave only copies behind: free the folder.
            kept = {path.name for path in folder_contents(run)}
            if kept <= {CONFIG_JSON, DEMOS} and not is_out_of_room(error):
                shutil.rmtree(run / DEMOS, ignore_errors=True)
                (run / CONFIG_JSON).unlink()
            raise


def without_defaults(inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in inputs.items() if value != DEFAULT_CHOICES.get(name)}


@contextmanager
def counting_cost(run: Path) -> Iterator[None]:
    """Add this call's time to the run's, once it has finished or been interrupted."""
    began, path = (time.monotonic(), time.process_time()), run / COST_JSON
    before = read_json(path, FORMAT_VERSION) if path.exists() else {}

    def add_spent() -> None:
        spent = {
            "seconds": time.monotonic() - began[0],
            "cpu_seconds": time.process_time() - began[1],
        }
        total = {name: before.get(name, 0) + seconds for name, seconds in spent.items()}
        write_json(path, {"format_version": FORMAT_VERSION, **total})

    try:
        yield
    except KeyboardInterrupt:
        add_spent()
        raise
    add_spent()


def write_result(path: Path, result: Any) -> None:
    """Keep a dataclass as JSON."""
    write_json(path, {"format_version": FORMAT_VERSION, **plain_json(asdict(result))})


def copy_episodes(episodes: Sequence[Episode], run: Path) -> None:
    """A run keeps its own copy, so that it can be resumed or moved whatever happens to theirs."""
    for episode in episodes:
        copy_episode(episode, run / DEMOS)
    if (objects := episodes[0].path.parent / OBJECTS_FILE).is_file():
        copy_file(objects, run / DEMOS / OBJECTS_FILE)


def read_config(run: Path) -> RunConfig:
    if not (run / CONFIG_JSON).is_file():
        raise OnlookerError(
            f"{run} holds no run to resume. Name the run's folder with --out, or drop --resume."
        )
    saved = read_json(run / CONFIG_JSON, FORMAT_VERSION)
    saved.setdefault("inputs", {})
    try:
        config = RunConfig(**{key.name: saved[key.name] for key in fields(RunConfig)})
        config.stored_rig()
        needed = (config.task, config.seed, config.num_envs, config.inputs)
        if tuple(map(type, needed)) != (str, int, int, dict):
            raise TypeError("a setting is of the wrong kind")
    except MALFORMED as error:
        raise OnlookerError(f"{run / CONFIG_JSON} is damaged ({error!r}). Restore it.") from error
    return config


def _write_config(run: Path, config: RunConfig) -> None:
    installed = {package.name.replace("_", "-"): package.version for package in distributions()}
    versions = {name: installed[name] for name in _RECORDED_PACKAGES if name in installed}
    versions["python"] = platform.python_version()
    saved = {"format_version": FORMAT_VERSION, **asdict(config)}
    write_json(run / CONFIG_JSON, saved | {"demos": DEMOS, "versions": versions})


def _require_shareable(config: RunConfig) -> None:
    if team.size() == 1:
        return
    tasks = [*table_tasks(), MUG, TRACK]
    if config.task not in tasks:
        raise OnlookerError(
            f"{config.task} trains in one process. Run it without torchrun, which is for: "
            f"{', '.join(tasks)}."
        )
    for name in ("method", "learner"):
        if name in config.inputs:
            raise OnlookerError(
                f"The {name} {config.inputs[name]} trains in one process. Run it without torchrun."
            )


def _require_same(run: Path, config: RunConfig, asked: dict[str, object]) -> None:
    for name, value in asked.items():
        if value is not None and value != getattr(config, name):
            raise OnlookerError(
                f"{run} was begun with {name} {getattr(config, name)}, not {value}. "
                "Resume it as it was begun, or choose another --out."
            )


def require_no_run(run: Path) -> None:
    if (run / CONFIG_JSON).exists():
        raise OnlookerError(
            f"{run} already holds a run. Continue it with --resume, or choose another --out."
        )
    files.require_empty(run)
