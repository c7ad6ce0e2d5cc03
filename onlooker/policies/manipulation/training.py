"""Trains a staged policy until its own reward finds every stage reliable, or time is up."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from onlooker.core.progress import Progress
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment
from onlooker.envs.simulation import Simulation
from onlooker.graph_reward.reward import GraphReward
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.manipulation.guide import find_guide, square_objects
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.ppo import Ppo, PpoSettings

CHECKPOINT_FILE = "checkpoint.safetensors"
_CHECKPOINT_SECONDS = 15.0


@dataclass(frozen=True)
class Schedule:
    """Learn at the full rate until every stage is mastered, then let the rate fall to zero."""

    mastery: float = 0.92
    """Judged with exploration noise on, and with retries from spoilt scenes among the attempts."""
    attempts: int = 300
    """How many of each stage's latest attempts are judged."""
    cool_down: int = 80
    max_iterations: int = 2000


@dataclass
class TrainingRecord:
    seconds: float = 0.0
    steps: int = 0
    mastered_at: int | None = None
    history: list[dict[str, Any]] = field(default_factory=list)


def ppo_settings(worlds: int) -> PpoSettings:
    """More worlds make each minibatch larger, and not the updates more."""
    return PpoSettings(minibatch=worlds * 3 // 2)


def build_policy(
    reward: GraphReward,
    demos: Sequence[tuple[SceneGraph[np.ndarray], Sequence[Segment]]],
    rig: Rig,
    seed: int,
) -> StagedPolicy:
    square = square_objects(demos[0][0], reward.track_ids)
    by_name = dict(zip(reward.track_ids, square, strict=True))
    guides = [
        find_guide(stage, [(graph, segments[number]) for graph, segments in demos], by_name)
        for number, stage in enumerate(reward.stages)
    ]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return StagedPolicy(reward, guides, square, rig)


class Trainer:
    """Continues from the run folder's checkpoint where there is one."""

    def __init__(
        self,
        policy: StagedPolicy,
        simulation: Simulation,
        run: Path,
        settings: PpoSettings,
        schedule: Schedule,
    ) -> None:
        self._policy, self._simulation = policy.to(simulation.device), simulation
        self._run, self._schedule = run, schedule
        self._practice = Practice(policy, simulation)
        self._ppo = Ppo(policy.model, self._practice, settings, simulation.generator)
        self.record = TrainingRecord()
        if (run / CHECKPOINT_FILE).exists():
            self._load()

    @property
    def last_iteration(self) -> int:
        schedule, mastered_at = self._schedule, self.record.mastered_at
        if mastered_at is None:
            return schedule.max_iterations
        return min(mastered_at + schedule.cool_down, schedule.max_iterations)

    def train(self, seconds: float, progress: Progress) -> None:
        """Train for at most `seconds` more. A kill loses the work since the last save."""
        record, started = self.record, time.monotonic()
        earlier, saved, first = record.seconds, started, len(record.history)
        # Entries logged after the checkpoint, before a kill, are superseded.
        with SummaryWriter(str(self._run / "tensorboard"), purge_step=record.steps + 1) as log:
            while (left := self.last_iteration - len(record.history)) > 0:
                if made := len(record.history) - first:
                    elapsed = time.monotonic() - started
                    left = int(min(left, (seconds - elapsed) * made / elapsed))
                    if left < 1:
                        break
                try:
                    with _interrupt_deferred():
                        entry = self._iterate(min(left / self._schedule.cool_down, 1.0))
                        record.seconds = entry["seconds"] = earlier + time.monotonic() - started
                        _log(log, entry)
                    self._report(progress, left)
                except KeyboardInterrupt:
                    self._save()
                    raise
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    log.flush()
                    self._save()
                    saved = time.monotonic()
        self._save()
        progress("train", 1.0, f"{record.steps:,} steps")

    def _iterate(self, rate_scale: float) -> dict[str, Any]:
        record = self.record
        reward = self._ppo.iterate(rate_scale).tolist()
        done, ended = self._practice.review()
        record.steps += self._simulation.num_worlds * self._ppo.settings.rollout_steps
        entry = {
            "iteration": len(record.history) + 1,
            "steps": record.steps,
            "completion": [d / e if e else None for d, e in zip(done, ended, strict=True)],
            "attempts": ended,
            "reward": reward,
        }
        record.history.append(entry)
        if record.mastered_at is None and min(self._completion()) >= self._schedule.mastery:
            record.mastered_at = len(record.history)
        return entry

    def _completion(self) -> list[float]:
        """The share of each stage's latest attempts that the reward judged done."""
        rates = []
        for stage in range(self._policy.stages):
            done = attempts = 0
            for entry in reversed(self.record.history):
                done += (entry["completion"][stage] or 0) * entry["attempts"][stage]
                attempts += entry["attempts"][stage]
                if attempts >= self._schedule.attempts:
                    break
            rates.append(done / max(attempts, self._schedule.attempts))
        return rates

    def _report(self, progress: Progress, at_most_left: float) -> None:
        rates, made = self._completion(), len(self.record.history)
        left = at_most_left
        if self.record.mastered_at is None:
            # A guess: the stages still to master will take as long as those before them.
            mastered = max(sum(rates) / len(rates), 0.1)
            left = min(left, max(made, 30) * (1 - mastered) / mastered + self._schedule.cool_down)
        speed = self.record.steps / self.record.seconds
        note = f"stages done {' '.join(f'{rate:.0%}' for rate in rates)}, {speed:,.0f} steps/s"
        progress("train", made / (made + left), note)

    def _save(self) -> None:
        parts = {
            "policy": self._policy.model.state_dict(),
            "optimizer": self._ppo.optimizer_state(),
            "practice": self._practice.state_dict(),
            "random": {self._simulation.device.type: self._simulation.generator.get_state()},
        }
        notes = {"layout": self._policy.feature_layout, "record": asdict(self.record)}
        save_checkpoint(self._run / CHECKPOINT_FILE, parts, notes)

    def _load(self) -> None:
        parts, notes = load_checkpoint(self._run / CHECKPOINT_FILE, self._policy.feature_layout)
        self._policy.model.load_state_dict(parts["policy"])
        self._ppo.load_optimizer_state(parts.get("optimizer", {}))
        self._practice.load_state_dict(parts["practice"])
        # One kind of device cannot continue another's random numbers.
        if (random := parts["random"].get(self._simulation.device.type)) is not None:
            self._simulation.generator.set_state(random)
        self.record = TrainingRecord(**notes["record"])


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that no half-made iteration is ever saved."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if caught:
        signal.raise_signal(signal.SIGINT)


def _log(log: SummaryWriter, entry: dict[str, Any]) -> None:
    log.add_scalar("speed/steps_per_second", entry["steps"] / entry["seconds"], entry["steps"])
    for name in ("completion", "reward", "attempts"):
        for stage, value in enumerate(entry[name], 1):
            if value is not None:
                log.add_scalar(f"{name}/stage_{stage}", value, entry["steps"])
