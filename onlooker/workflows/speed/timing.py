"""What the benchmarks of speed measure, and what they return."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from onlooker.workflows.doctor import describe_machine

STEP_RATE = "control steps a second"


@dataclass
class Timing:
    name: str
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Of all threads. Other programs change it far less than they change `seconds`."""
    success_rate: float | None = None
    added_mib: float | None = None
    """By how much the peak of memory rose."""

    @contextmanager
    def running(self, steps: int = 0) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.seconds += time.perf_counter() - wall
        self.cpu_seconds += time.process_time() - cpu
        self.steps += steps


@dataclass(frozen=True)
class SpeedBench:
    ours: float
    baseline: float
    ratio: float
    """How many times as fast ours is, by the wall clock."""
    cpu_ratio: float
    unit: str
    machine: str
    threads: int
    timings: list[Timing]
    """Ours, the baseline, and then any others."""


def by_rate(timings: Sequence[Timing], baseline_copies: int = 1) -> SpeedBench:
    """`baseline_copies` sets ours beside so many of the baseline, side by side."""
    ours, baseline = timings[:2]
    rates = ours.steps / ours.seconds, baseline_copies * baseline.steps / baseline.seconds
    cpu_ratio = _over(ours.steps * baseline.cpu_seconds, baseline.steps * ours.cpu_seconds)
    return SpeedBench(*rates, rates[0] / rates[1], cpu_ratio, STEP_RATE, *_machine(), list(timings))


def by_time(timings: Sequence[Timing], success: float) -> SpeedBench:
    """A run that fell short of `success` has no time, and then there is no ratio."""
    ours, baseline = (
        each.seconds if each.success_rate is None or each.success_rate >= success else math.nan
        for each in timings[:2]
    )
    ratio = baseline / ours
    cpu_ratio = ratio if math.isnan(ratio) else _over(*[timings[n].cpu_seconds for n in (1, 0)])
    unit = f"seconds to {success:.0%} success"
    return SpeedBench(ours, baseline, ratio, cpu_ratio, unit, *_machine(), list(timings))


def _over(above: float, below: float) -> float:
    return above / below if below else math.nan


def _machine() -> tuple[str, int]:
    return describe_machine(), torch.get_num_threads()
