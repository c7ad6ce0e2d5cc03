"""Practice of whole episodes of a fixed length, for a policy without stages."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.simulation import Simulation
from onlooker.policies.baselines.flat_policy import FlatPolicy
from onlooker.policies.manipulation.memory import Memory
from onlooker.policies.manipulation.sight import Sight
from onlooker.policies.manipulation.targets import Target
from onlooker.policies.ppo import Observation, Outcome

_STILL_GRASPING = 0.1


@dataclass(frozen=True)
class Pay:
    step: Callable[[Memory, Memory], Tensor]
    """Of the policy's memory before and after a step."""
    enough: float
    """An episode whose last step is paid this much counts as done."""


def whole_task_pay(policy: FlatPolicy, pay: Callable[[Memory, Memory, Target], Tensor]) -> Pay:
    """The pay of the stage at hand, less 1 for each stage to come, as a share of all."""

    def step(before: Memory, after: Memory) -> Tensor:
        own = pay(before, after, policy.targets(replace(after, stage=before.stage)))
        to_come, finished = policy.stages - 1 - before.stage, -_STILL_GRASPING * after.grasping
        return torch.where(to_come < 0, finished, own - to_come) / policy.stages

    return Pay(step, enough=0.0)


class FlatPractice:
    """Episodes end between rollouts, where the learner takes the value of what would follow."""

    difficulty = 1.0

    def __init__(
        self, policy: FlatPolicy, simulation: Simulation | RegionsSimulation, pay: Pay
    ) -> None:
        device, count = simulation.device, simulation.num_worlds
        self._policy, self.worlds, self._pay = policy.to(device), simulation, pay
        self.model, self.feature_layout, self.parts = policy.model, policy.feature_layout, ["task"]
        self._look = Sight(policy, simulation)
        self._blank = torch.zeros(count, policy.width, device=device)
        self._memory = self._look(policy.recall(self._blank)).pack()
        self._paid = torch.zeros(count, device=device)
        # First episodes are cut short, so that every rollout holds every part of an episode.
        simulation.steps.copy_(torch.arange(count) * simulation.step_limit // count)

    def state_dict(self) -> dict[str, Tensor]:
        return {"worlds": self.worlds.snapshot(), "memory": self._memory}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.worlds.restore(torch.ones_like(self.worlds.spoiled), state["worlds"])
        self._memory.copy_(state["memory"])

    def observe(self) -> Observation:
        features = self._policy.inputs(self._policy.recall(self._memory))
        return Observation(features.nan_to_num(), torch.zeros_like(self._paid).long())

    def step(self, action: Tensor) -> Outcome:
        before = self._policy.recall(self._memory.clone())
        command, acted = self._policy.command(before, action)
        self.worlds.step(command)
        after = self._look(acted)
        self._paid.copy_(self._pay.step(before, after))
        self._memory.copy_(after.pack())
        never = torch.zeros_like(self.worlds.spoiled)
        return Outcome(self._paid.clone(), ~self.worlds.spoiled, never, never)

    def review(self) -> tuple[list[int], list[int]]:
        worlds = self.worlds
        worlds.physics.check_capacity()
        ended = (worlds.steps >= worlds.step_limit) | worlds.spoiled
        done = ended & ~worlds.spoiled & (self._paid >= self._pay.enough)
        worlds.reset(ended)
        fresh = self._look(self._policy.recall(self._blank)).pack()
        self._memory.copy_(torch.where(ended[:, None], fresh, self._memory))
        return [int(done.sum())], [int(ended.sum())]
