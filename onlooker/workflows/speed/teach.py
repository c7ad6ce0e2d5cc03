"""`bench teach`: the whole of `teach drawer`, from its first import, beside another version's."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.policies.rates import check_episodes
from onlooker.workflows.speed.subject import TASK
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_time

_SUCCESS, _AIM_SECONDS = 0.99, 300.0
_THIS_VERSION = Path(__file__).parents[3]


def bench_teach(against: Path | None, episodes: int, seed: int, progress: Progress) -> SpeedBench:
    """With no other version, the baseline is the aim of five minutes."""
    check_episodes(episodes)
    if against is not None and not (against / "onlooker" / "__main__.py").is_file():
        raise OnlookerError(
            f"{against} is no checkout of Onlooker. Make one with `git worktree add DIR COMMIT`."
        )
    ours = _time_teaching("this version", _THIS_VERSION, episodes, seed, progress)
    baseline = (
        Timing("the aim", seconds=_AIM_SECONDS, cpu_seconds=math.nan)
        if against is None
        else _time_teaching(str(against), against.resolve(), episodes, seed, progress)
    )
    return by_time([ours, baseline], _SUCCESS)


def _time_teaching(name: str, root: Path, episodes: int, seed: int, progress: Progress) -> Timing:
    flags = ["--device", "cpu", "--seed", str(seed), "--episodes", str(episodes)]
    with TemporaryDirectory() as folder:
        return time_training(name, f"teach {TASK}", flags, Path(folder, "run"), progress, root)


def time_training(
    name: str,
    command: str,
    flags: Sequence[str],
    out: Path,
    progress: Progress,
    root: Path = _THIS_VERSION,
    variables: Mapping[str, str] | None = None,
) -> Timing:
    """In a process of its own, which runs the version in `root`."""
    progress(name, 0.0, command)
    line = [sys.executable, "-m", "onlooker", *command.split(), *flags, "--json", "--out", str(out)]
    environment = {**os.environ, **(variables or {})}
    wall, cpu = time.perf_counter(), _childrens_cpu_seconds()
    # `-m` looks in the working directory first.
    ended = subprocess.run(
        line, cwd=root, env=environment, capture_output=True, text=True, check=False
    )
    seconds, cpu_seconds = time.perf_counter() - wall, _childrens_cpu_seconds() - cpu
    if ended.returncode:
        last_words = " ".join(ended.stderr.strip().splitlines()[-3:])
        raise OnlookerError(f"`{command}` fails in {root}: {last_words} Run it there to see why.")
    result = json.loads(ended.stdout)
    progress(name, 1.0, f"{result['success_rate']:.1%} after {seconds:.0f} s")
    return Timing(name, result["steps"], seconds, cpu_seconds, result["success_rate"])


def _childrens_cpu_seconds() -> float:
    spent = os.times()
    return spent.children_user + spent.children_system
