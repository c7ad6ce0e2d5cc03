"""`bench gpu`: the three trainings, each from its first import and with nothing compiled yet."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.files import default_run_folder, locked_folder, read_json
from onlooker.core.progress import Progress
from onlooker.policies.devices import resolve_device
from onlooker.policies.seeds import check_seed
from onlooker.workflows.run_folder import (
    BENCH_JSON,
    DEFAULT_WORLDS,
    FORMAT_VERSION,
    TRAINING_JSON,
    require_no_run,
    write_result,
)
from onlooker.workflows.speed.maniskill import time_pick_cube
from onlooker.workflows.speed.teach import time_training
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_time
from onlooker.workflows.training_result import check_budget

GPU = "gpu"
_AIM_SECONDS = {"teach drawer": 60.0, "train mug": 180.0, "train track": 300.0}
_SUCCESS = 0.9
_CACHES = ("WARP_CACHE_PATH", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR")
_PEER_STEPS = 200

_log = logging.getLogger(__name__)


def bench_gpu(
    out: Path | None,
    minutes: float | None,
    episodes: int,
    seed: int,
    device: str,
    progress: Progress,
) -> SpeedBench:
    """The baseline is the sum of the aims. Only `--device cpu` makes it do without a GPU."""
    check_budget(minutes, episodes)
    check_seed(seed)
    device = resolve_device("cuda" if device == "auto" else device)
    folder = (out or default_run_folder(f"bench-{GPU}")).resolve()
    flags = ["--device", device, "--seed", str(seed), "--episodes", str(episodes)]
    flags += ["--minutes", str(minutes)] if minutes else []
    require_no_run(folder)
    with locked_folder(folder):
        peers, wholes, loops = _peers(device, seed, progress), [], []
        for command, aim in _AIM_SECONDS.items():
            run = folder / command.split()[1]
            with TemporaryDirectory() as empty:
                caches = {name: f"{empty}/{name}" for name in _CACHES}
                whole = time_training(command, command, flags, run, progress, variables=caches)
            wholes.append(replace(whole, name=f"{command}, which aims at {aim:.0f} s"))
            record = read_json(run / TRAINING_JSON, FORMAT_VERSION)
            loops.append(Timing(f"{command}, its loop alone", record["steps"], record["seconds"]))
        aims = Timing("the aims", seconds=sum(_AIM_SECONDS.values()), cpu_seconds=math.nan)
        result = by_time([_in_all(wholes), aims, *wholes, *loops, *peers], _SUCCESS)
        if device == "cuda":
            result = replace(result, machine=f"{torch.cuda.get_device_name()}, {result.machine}")
        write_result(folder / BENCH_JSON, result)
    return result


def _peers(device: str, seed: int, progress: Progress) -> list[Timing]:
    worlds = DEFAULT_WORLDS[device] if device == "cuda" else 1
    progress("ManiSkill", 0.0, "stepping")
    try:
        timing = time_pick_cube(_PEER_STEPS, seed, worlds, device)
    except OnlookerError as error:
        _log.warning("ManiSkill is left out. %s", error)
        return []
    finally:
        progress("ManiSkill", 1.0, "stepping")
    return [replace(timing, name=f"ManiSkill's {timing.name}, with no learning")]


def _in_all(timings: list[Timing]) -> Timing:
    return Timing(
        "all three, with the worst success",
        sum(timing.steps for timing in timings),
        sum(timing.seconds for timing in timings),
        sum(timing.cpu_seconds for timing in timings),
        min(timing.success_rate or 0.0 for timing in timings),
    )
