"""`bench scale`: all threads beside one, and what ten times the work costs."""

import json
import os
import subprocess
import sys

import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.graph_reward.training import one_thread
from onlooker.workflows.speed import growth
from onlooker.workflows.speed.subject import TASK, WORLDS, Stepper, Subject
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_rate

_STEPS, _TURN = 16_384, 8


def bench_scale(steps: int | None, seed: int, progress: Progress) -> SpeedBench:
    if sys.platform == "win32":
        raise OnlookerError("`bench scale` measures memory in forks. Run it on Linux, or in WSL.")
    progress("threads", 0.0, TASK)
    timings = time_threads(Subject.for_stepping(TASK, seed), steps or _STEPS)
    progress("threads", 1.0, TASK)
    progress("growth", 0.0, "worlds, demonstrations and frames")
    # A process that has used threads or a GPU cannot safely be forked.
    plain = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", growth.__name__, str(seed)]
    printed = subprocess.run(command, env=plain, stdout=subprocess.PIPE, check=True).stdout
    timings += [Timing(**fields) for fields in json.loads(printed)]
    progress("growth", 1.0, "worlds, demonstrations and frames")
    return by_rate(timings, baseline_copies=torch.get_num_threads())


def time_threads(subject: Subject, steps: int) -> list[Timing]:
    """Both take the very same steps, in turns."""
    every = Stepper(subject, WORLDS, "all threads")
    with one_thread():
        one = Stepper(subject, WORLDS, "one thread")
    while one.timing.steps < steps:
        for _ in range(_TURN):
            every.step()
        with one_thread():
            for _ in range(_TURN):
                one.step()
    return [every.timing, one.timing]
