"""Trains until every part of a task is reliable or time is up, with checkpoints and a log."""

import math
import signal
import statistics
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.policies import team
from onlooker.policies.checkpoint import Parts, load_checkpoint, restoring, save_checkpoint
from onlooker.policies.networks import ActorCritic
from onlooker.policies.ppo import Environment, Ppo, PpoSettings
from onlooker.policies.seeds import follower_seed

CHECKPOINT_FILE = "checkpoint.safetensors"
_CHECKPOINT_SECONDS, _SHARE_FOR_SAVING = 15.0, 0.03
_PACED_AFTER = 5


class Batch(Protocol):
    num_worlds: int
    device: torch.device
    generator: torch.Generator


class Learner(Protocol):
    rollout_steps: int

    def iterate(self, rate_scale: float) -> Tensor:
        """Act for `rollout_steps` steps and learn. Returns each network's mean reward."""

    def optimizer_state(self) -> dict[str, Tensor]: ...

    def load_optimizer_state(self, tensors: dict[str, Tensor]) -> None: ...


class Lesson(Environment, Protocol):
    """A network and the worlds that it practises in. Parts are stages, or kinds of scene."""

    model: ActorCritic
    feature_layout: list[tuple[str, int]]
    parts: list[str]

    @property
    def worlds(self) -> Batch: ...

    @property
    def difficulty(self) -> float:
        """Up to 1, which is the whole task."""

    def review(self) -> tuple[list[int], list[int]]:
        """Between rollouts: how many attempts at each part were done, and how many ended.

        In a team, these are the sums over its processes.
        """

    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state: dict[str, Tensor]) -> None: ...


@dataclass(frozen=True)
class Schedule:
    """Learn at the full rate until every part is mastered, then let the rate fall to zero."""

    mastery: float = 0.92
    """Judged with exploration noise on, and with retries from spoilt scenes among the attempts."""
    attempts: int = 300
    """How many of each part's latest attempts are judged."""
    cool_down: int = 80
    max_iterations: int = 2000

    def rate_scale(self, made: int, left: int) -> float:
        """However short the budget, its first quarter is at the full rate."""
        return min(left / min(self.cool_down, 0.75 * (made + left)), 1.0)


@dataclass
class TrainingRecord:
    seconds: float = 0.0
    steps: int = 0
    mastered_at: int | None = None
    history: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    """Continues from the run's checkpoint where there is one. The learner is PPO by default.

    In a team, the leader's checkpoint serves all: the others' worlds start as copies of its own,
    and part from them by drawing other random numbers.
    """

    def __init__(
        self, lesson: Lesson, run: Path, schedule: Schedule, learner: Learner | None = None
    ) -> None:
        self._lesson, self._worlds, self._run, self._schedule = lesson, lesson.worlds, run, schedule
        # More worlds make each minibatch larger, and not the updates more.
        settings = PpoSettings(minibatch=self._worlds.num_worlds * 3 // 2)
        self._learner: Learner = learner or Ppo(
            lesson.model, lesson, settings, self._worlds.generator
        )
        self.record = TrainingRecord()
        if (run / CHECKPOINT_FILE).exists():
            self._load()
        self._line_up()

    @property
    def last_iteration(self) -> int:
        schedule, mastered_at = self._schedule, self.record.mastered_at
        if mastered_at is None:
            return schedule.max_iterations
        return min(mastered_at + schedule.cool_down, schedule.max_iterations)

    def train(self, seconds: float, progress: Progress) -> None:
        """Train for at most `seconds` more. A kill loses the work since the last save."""
        with interrupt_deferred() as caught:
            with self._open_log() as log:
                finished = self._train(seconds, progress, log, caught)
            self._save()
        if not finished:
            raise KeyboardInterrupt
        progress("train", 1.0, f"{self.record.steps:,} steps")

    def _train(
        self, seconds: float, progress: Progress, log: SummaryWriter | None, caught: list[int]
    ) -> bool:
        """False if any process of the team was interrupted. All stop at the same iteration."""
        record, started, interrupted = self.record, time.monotonic(), False
        earlier, next_save = record.seconds, started + _CHECKPOINT_SECONDS
        durations: deque[float] = deque(maxlen=100)
        while True:
            began, wanted = time.monotonic(), self.last_iteration - len(record.history)
            affordable = _affordable(wanted, started + seconds - began, durations)
            left, may_go_on = team.least(affordable, not (interrupted or caught))
            if left < 1 or not may_go_on:
                return bool(may_go_on)
            entry = self._iterate(self._schedule.rate_scale(len(record.history), left))
            record.seconds = entry["seconds"] = earlier + time.monotonic() - started
            if log:
                _log(log, entry, self._lesson.parts)
            try:
                self._report(progress, left)
            except KeyboardInterrupt:
                interrupted = True
            if log and (now := time.monotonic()) > next_save:
                log.flush()
                self._save()
                wait = (time.monotonic() - now) / _SHARE_FOR_SAVING
                next_save = now + max(wait, _CHECKPOINT_SECONDS)
            durations.append(time.monotonic() - began)

    def _open_log(self) -> SummaryWriter | nullcontext[None]:
        if not team.leads():
            return nullcontext()
        # Entries logged after the checkpoint, before a kill, are superseded.
        return SummaryWriter(str(self._run / "tensorboard"), purge_step=self.record.steps + 1)

    def _line_up(self) -> None:
        """Start every process of a team from the leader's networks, on its own random numbers."""
        team.summon(self._run)
        made, generator = len(self.record.history), self._worlds.generator
        fewest, minus_most = team.least(made, -made)
        if fewest != -minus_most:
            raise OnlookerError(
                f"The processes read different checkpoints from {self._run}. Put --out on a file "
                "system that the machines share."
            )
        team.copy_leaders(self._lesson.model.state_dict().values())
        if not team.leads():
            generator.manual_seed(follower_seed(generator.initial_seed(), team.rank(), made))

    def _iterate(self, rate_scale: float) -> dict[str, Any]:
        record = self.record
        reward, difficulty = self._learner.iterate(rate_scale).tolist(), self._lesson.difficulty
        done, ended = self._lesson.review()
        record.steps += team.size() * self._worlds.num_worlds * self._learner.rollout_steps
        entry = {
            "iteration": len(record.history) + 1,
            "steps": record.steps,
            "completion": [d / e if e else None for d, e in zip(done, ended, strict=True)],
            "attempts": ended,
            "reward": [None if math.isnan(mean) else mean for mean in reward],
            "difficulty": difficulty,
        }
        record.history.append(entry)
        if record.mastered_at is None and min(self._completion()) >= self._schedule.mastery:
            record.mastered_at = len(record.history)
        return entry

    def _completion(self) -> list[float]:
        """The share of each part's latest attempts that were done, times their difficulty."""
        rates = []
        for part in range(len(self._lesson.parts)):
            done = attempts = 0
            for entry in reversed(self.record.history):
                share = (entry["completion"][part] or 0) * entry["difficulty"]
                done += share * entry["attempts"][part]
                attempts += entry["attempts"][part]
                if attempts >= self._schedule.attempts:
                    break
            rates.append(done / max(attempts, self._schedule.attempts))
        return rates

    def _report(self, progress: Progress, at_most_left: float) -> None:
        rates, made = self._completion(), len(self.record.history)
        left = at_most_left
        if self.record.mastered_at is None and self._schedule.mastery <= 1:
            # A guess: the parts still to master will take as long as those before them.
            mastered = max(sum(rates) / len(rates), 0.1)
            left = min(left, max(made, 30) * (1 - mastered) / mastered + self._schedule.cool_down)
        speed = self.record.steps / self.record.seconds
        note = f"done {' '.join(f'{rate:.0%}' for rate in rates)}, {speed:,.0f} steps/s"
        progress("train", made / (made + left), note)

    def _save(self) -> None:
        if not team.leads():
            return
        parts = {
            "policy": self._lesson.model.state_dict(),
            "optimizer": self._learner.optimizer_state(),
            "practice": self._lesson.state_dict(),
            "random": {self._worlds.device.type: self._worlds.generator.get_state()},
        }
        notes = {"layout": self._lesson.feature_layout, "record": asdict(self.record)}
        save_checkpoint(self._run / CHECKPOINT_FILE, parts, notes)

    def _load(self) -> None:
        path = self._run / CHECKPOINT_FILE
        parts, notes = load_checkpoint(path, self._lesson.feature_layout)
        with restoring(path):
            self._restore(parts, notes)

    def _restore(self, parts: Parts, notes: dict[str, Any]) -> None:
        self._lesson.model.load_state_dict(parts["policy"])
        self._learner.load_optimizer_state(parts.get("optimizer", {}))
        practice = {name: part.to(self._worlds.device) for name, part in parts["practice"].items()}
        self._lesson.load_state_dict(practice)
        # One kind of device cannot continue another's random numbers.
        if (random := parts["random"].get(self._worlds.device.type)) is not None:
            self._worlds.generator.set_state(random)
        self.record = TrainingRecord(**notes["record"])


def _affordable(wanted: int, seconds: float, durations: Sequence[float]) -> int:
    """How many iterations fit. Those that compile say nothing of the pace, and one always runs."""
    if len(durations) < _PACED_AFTER:
        return wanted if seconds > 0 or not durations else 0
    return int(min(wanted, seconds / statistics.median(durations)))


@contextmanager
def interrupt_deferred() -> Iterator[list[int]]:
    """Hold Ctrl-C back until the block ends, so that no half-made iteration is ever saved.

    The list is empty until it has been pressed.
    """
    caught: list[int] = []
    ignored = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
    if ignored or threading.current_thread() is not threading.main_thread():
        yield caught
        return
    previous = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield caught
    finally:
        signal.signal(signal.SIGINT, previous)
    if caught:
        signal.raise_signal(signal.SIGINT)


def _log(log: SummaryWriter, entry: dict[str, Any], parts: list[str]) -> None:
    log.add_scalar("speed/steps_per_second", entry["steps"] / entry["seconds"], entry["steps"])
    log.add_scalar("difficulty", entry["difficulty"], entry["steps"])
    for name in ("completion", "reward", "attempts"):
        # One network may serve several parts, and then has one reward.
        count = len(entry[name])
        networks = [f"network_{n + 1}" for n in range(count)] if count > 1 else ["all"]
        names = parts if count == len(parts) else networks
        for part, value in zip(names, entry[name], strict=True):
            if value is not None:
                log.add_scalar(f"{name}/{part}", value, entry["steps"])
