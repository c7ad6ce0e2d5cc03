"""The latest simulated steps, from which the world model learns and imagined seconds start."""

from typing import NamedTuple

import torch
from torch import Tensor

from onlooker.policies.motion.tracking.practice import TrackingPractice

_FORESIGHT, _CANDIDATES, _STILL_SOUND = 30, 4, 0.15


class Steps(NamedTuple):
    """(steps, worlds, ...), from the state before each."""

    qpos: Tensor
    qvel: Tensor
    dynamics: Tensor
    last_target: Tensor
    last_action: Tensor
    has_odometry: Tensor
    frame: Tensor
    target: Tensor
    reward: Tensor
    disturbed: Tensor
    """Whether the next step does not start from where this one led."""


class Memory:
    def __init__(self, practice: TrackingPractice, length: int) -> None:
        self._practice, self._worlds, self._length = practice, practice.worlds, length
        reward = practice.has_odometry[:, 0]
        row = (*self._before_step(), self._worlds.target, reward, practice.disturbed)
        self.steps = Steps(*(part.new_zeros(length, *part.shape) for part in row))
        self.written = 0

    def take_step(self, action: Tensor) -> Steps:
        """Step the practice, and return what happened for `keep`."""
        practice, before = self._practice, [part.clone() for part in self._before_step()]
        outcome = practice.step(action)
        reward = torch.where(outcome.counts, outcome.reward, 0)
        return Steps._make([*before, self._worlds.target, reward, practice.disturbed])

    def keep(self, step: Steps) -> None:
        for column, values in zip(self.steps, step, strict=True):
            column[self.written % self._length] = values
        self.written += 1

    def runs(self, count: int, steps: int) -> Steps:
        slots, world = self._draw(count, steps, self._length)
        return Steps(*(column[slots, world] for column in self.steps))

    def starts(self, count: int) -> Steps:
        """Recent states, drawn towards those that were still sound but soon went badly."""
        foresight = min(_FORESIGHT, self.written)
        slots, world = self._draw(_CANDIDATES * count, foresight, self._length // 3 + foresight)
        rewards = self.steps.reward[slots, world]
        weights = (1 - rewards.amin(0)).clamp(0, 1) * (rewards[0] > _STILL_SOUND) + 1e-3
        chosen = torch.multinomial(weights, count, generator=self._worlds.generator)
        return Steps(*(column[slots[0, chosen], world[chosen]] for column in self.steps))

    def _draw(self, count: int, steps: int, newest: int) -> tuple[Tensor, Tensor]:
        """The slots and worlds of runs of `steps` steps that begin among the newest ones."""
        worlds, written = self._worlds, self.written
        first, world = (
            torch.randint(low, high, (count,), generator=worlds.generator, device=worlds.device)
            for low, high in (
                (max(written - newest, 0), written - steps + 1),
                (0, worlds.num_worlds),
            )
        )
        return (first + torch.arange(steps, device=worlds.device)[:, None]) % self._length, world

    def _before_step(self) -> tuple[Tensor, ...]:
        practice, worlds = self._practice, self._worlds
        state = (worlds.qpos.float(), worlds.qvel.float(), worlds.dynamics)
        return *state, worlds.target, practice.last_action, practice.has_odometry, practice.frame
