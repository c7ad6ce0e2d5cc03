"""What every training command takes as a budget, and gives back."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.policies.rates import TRUE_TEST, Rate, check_episodes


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
    judged_by: str = field(default=TRUE_TEST, kw_only=True)
    """Or `reward`, for a task that has no true test."""
    judge_checks: list[Rate] = field(default_factory=list, kw_only=True)
    """How often the reward's verdict is right where the answer is known, if it is the judge."""
    scene: Path | None = field(default=None, kw_only=True)
    """The MJCF file that it practised in, for a task without a file of its own."""
    mean_score: float | None = field(default=None, kw_only=True)
    """From 0 to 1, for a task that gives part marks."""


def check_budget(minutes: float | None, episodes: int) -> None:
    check_episodes(episodes)
    if minutes is not None and not minutes > 0:
        raise OnlookerError(f"--minutes is {minutes}. Give a time above zero.")


def check_steps(steps: int | None) -> None:
    if steps is not None and steps < 1:
        raise OnlookerError(f"--steps is {steps}. Give a number above zero.")


def seconds_left(started: float, minutes: float | None) -> float:
    return started + 60 * (minutes or math.inf) - time.monotonic()
