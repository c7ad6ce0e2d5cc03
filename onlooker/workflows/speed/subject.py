"""What is timed: a task's practice as `teach` sets it up, with no files."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import islice
from typing import cast

import numpy as np
import torch

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.expert import demonstrate
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.look_alikes import named_as_stages
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.training import Recipe
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.manipulation.staged_policy import ACTIONS, StagedPolicy
from onlooker.policies.ppo import PpoSettings
from onlooker.policies.seeds import training_seed
from onlooker.workflows.run_folder import DEFAULT_CHOICES, DEFAULT_WORLDS
from onlooker.workflows.speed.timing import Timing

TASK, WORLDS = "drawer", DEFAULT_WORLDS["cpu"]
BRIEF = Recipe(steps=40)
"""A reward costs the same to run however well it is fitted."""
_FEW_DEMONSTRATIONS = 6
_ACTION_NOISE = 0.5


def scripted(task: str, count: int, seed: int) -> list[SceneGraph[np.ndarray]]:
    return [shown.graph for shown in islice(demonstrate(make_task(task), seed), count)]


class Subject:
    def __init__(
        self, task: str, graphs: Sequence[SceneGraph[np.ndarray]], recipe: Recipe, seed: int
    ) -> None:
        learned = learn_reward(graphs, seed=seed, _recipe=recipe)
        self.task, self.reward, self._seed = make_task(task), learned.reward, seed
        self._demos = [
            (named_as_stages(graph, self.reward.look_alikes, self.reward.stages, cuts), cuts)
            for graph, cuts in zip(graphs, learned.segments, strict=True)
            if cuts
        ]
        self._untrained = build_policy(self.reward, self._demos, Rig(), training_seed(seed))

    @classmethod
    def for_stepping(cls, task: str, seed: int) -> "Subject":
        return cls(task, scripted(task, _FEW_DEMONSTRATIONS, seed), BRIEF, seed)

    @classmethod
    def for_learning(cls, task: str, seed: int) -> "Subject":
        return cls(task, scripted(task, DEFAULT_CHOICES["demonstrations"], seed), Recipe(), seed)

    def begin(self, worlds: int, probed: bool = False) -> tuple[Practice, Simulation, StagedPolicy]:
        """Each call begins alike."""
        policy = deepcopy(self._untrained)
        simulation = Simulation(self.task, worlds, seed=training_seed(self._seed))
        reward = cast(GraphReward, policy.reward)
        probe = Probe(reward, self._demos, self._seed) if probed else None
        return Practice(policy, simulation, probe=probe), simulation, policy


class Stepper:
    """Practises with an untrained policy's noise. All is timed but the network and its learning."""

    def __init__(self, subject: Subject, worlds: int, name: str) -> None:
        self._practice, self.simulation, _ = subject.begin(worlds)
        self.timing, self._count = Timing(name), 0

    def step(self) -> None:
        worlds, generator = self.simulation.num_worlds, self.simulation.generator
        action = _ACTION_NOISE * torch.randn(worlds, ACTIONS, generator=generator)
        self._count += 1
        with self.timing.running(worlds):
            self._practice.observe()
            self._practice.step(action)
            if self._count % PpoSettings.rollout_steps == 0:
                self._practice.review()
