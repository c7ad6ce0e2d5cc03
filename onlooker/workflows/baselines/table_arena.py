"""The baselines on the Panda."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from onlooker.envs.expert import demonstrate
from onlooker.envs.rendering import Renderer
from onlooker.envs.simulation import Simulation
from onlooker.graph_reward.baselines.gordon import Gordon
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout
from onlooker.policies.baselines.flat_policy import FlatPolicy
from onlooker.policies.baselines.flat_practice import FlatPractice, Pay, whole_task_pay
from onlooker.policies.baselines.gordon import GordonPolicy, gordon_pay
from onlooker.policies.baselines.written import WrittenPay, WrittenPolicy
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.ledger import Demos, StageReward
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.manipulation.shaping import stage_reward
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.seeds import training_seed
from onlooker.policies.training import Lesson
from onlooker.workflows.baselines.arena import Arena, spread_over
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.venues.table import TableVenue
from onlooker.workflows.venues.venue import Pupil


class TableArena(Arena):
    venue: TableVenue
    worlds: Simulation

    def __init__(self, venue: TableVenue, config: RunConfig) -> None:
        self.venue, self.worlds = venue, venue.practice_worlds(config)
        self._config, self._seed, self._rig = config, training_seed(config.seed), self.worlds.rig

    def gordon(self, reward: Gordon, demos: Demos, hand_terms: bool) -> Pupil:
        policy = build_policy(reward, demos, self._rig, self._seed, GordonPolicy)
        pay = stage_reward if hand_terms else gordon_pay
        return self._pupil(policy, Practice(policy, self.worlds, pay))

    def written(self, layout: Layout) -> Pupil:
        goals = GoalBoxes(layout)
        policy = build_policy(goals, layout.demos(), self._rig, self._seed, WrittenPolicy)
        return self._pupil(policy, Practice(policy, self.worlds, WrittenPay(self.worlds, goals)))

    def flat(self, reward: StageReward, demos: Demos, pay: Pay | None) -> Pupil:
        policy = build_policy(reward, demos, self._rig, self._seed, FlatPolicy)
        assert isinstance(policy, FlatPolicy)
        pay = pay or whole_task_pay(policy, stage_reward)
        return self._pupil(policy, FlatPractice(policy, self.worlds, pay))

    def camera(self, side: int) -> Callable[[], Tensor]:
        draw, physics = self._painter(side), self.worlds.physics
        return lambda: draw(physics.geom_xpos.float().numpy(), physics.geom_xmat.float().numpy())

    def videos(self, side: int, frames: int) -> Iterator[Tensor]:
        draw = self._painter(side)
        for shown in demonstrate(self.worlds.task, self._config.seed, self._rig):
            kept = spread_over(len(shown.graph), frames)
            yield draw(shown.geom_xpos[kept], shown.geom_xmat[kept])

    def _painter(self, side: int) -> Callable[[np.ndarray, np.ndarray], Tensor]:
        """The middle square of the rig's camera."""
        camera = self._rig.camera.scaled(side / self._rig.camera.height)
        square = replace(camera, width=side, cx=camera.cx - (camera.width - side) / 2)
        renderer = Renderer(self.worlds.model, square)
        return lambda *poses: torch.from_numpy(np.stack(list(map(renderer.render, *poses))))

    def _pupil(self, policy: StagedPolicy, lesson: Lesson) -> Pupil:
        stages = 1 if isinstance(policy, FlatPolicy) else policy.stages
        return Pupil(lesson, stages, partial(self.venue.export, policy))
