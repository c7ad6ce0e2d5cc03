"""Checks a benchmark's flags, and runs it."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import require_empty
from onlooker.core.progress import Progress
from onlooker.policies.seeds import check_seed
from onlooker.workflows.run_folder import BENCH_JSON, write_result
from onlooker.workflows.speed.maniskill import bench_maniskill
from onlooker.workflows.speed.sb3 import bench_sb3
from onlooker.workflows.speed.scale import bench_scale
from onlooker.workflows.speed.step import bench_step
from onlooker.workflows.speed.teach import bench_teach
from onlooker.workflows.speed.timing import SpeedBench
from onlooker.workflows.training_result import check_steps

_STEPPING = {"step": bench_step, "maniskill": bench_maniskill, "scale": bench_scale}
SPEEDS = (*_STEPPING, "sb3", "teach")


def refuse_flags(name: str, device: str = "cpu", **flags: object) -> None:
    if device not in ("auto", "cpu"):
        raise OnlookerError(f"`bench {name}` measures the CPU. Drop --device.")
    if given := [flag for flag, value in flags.items() if value is not None]:
        raise OnlookerError(f"--{given[0]} is not for `bench {name}`. Drop it.")


def bench_speed(
    name: str,
    out: Path | None,
    steps: int | None,
    against: Path | None,
    episodes: int,
    seed: int,
    progress: Progress,
) -> SpeedBench:
    check_seed(seed)
    check_steps(steps)
    if out is not None:
        require_empty(out)
        out.mkdir(parents=True, exist_ok=True)
    if name == "teach":
        refuse_flags(name, steps=steps)
        result = bench_teach(against, episodes, seed, progress)
    elif name == "sb3":
        result = bench_sb3(steps, episodes, seed, progress)
    else:
        result = _STEPPING[name](steps, seed, progress)
    if out is not None:
        write_result(out / BENCH_JSON, result)
    return result
