"""The baselines on the wheeled robot."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor

from onlooker.envs.regions.camera import RIG
from onlooker.envs.regions.picture import pictures
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.regions.takes import takes
from onlooker.envs.simulation import ArmWorlds
from onlooker.graph_reward.baselines.gordon import Gordon
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout
from onlooker.policies.baselines.flat_policy import FlatPusher
from onlooker.policies.baselines.flat_practice import FlatPractice, Pay, whole_task_pay
from onlooker.policies.baselines.gordon import GordonPusher, gordon_pay
from onlooker.policies.baselines.written import WrittenPushingPay
from onlooker.policies.manipulation.ledger import Demos, StageReward
from onlooker.policies.manipulation.practice import Practice
from onlooker.policies.pushing.policy import PushingPolicy, build_pusher
from onlooker.policies.pushing.shaping import PushingPay
from onlooker.policies.seeds import training_seed
from onlooker.workflows.baselines.arena import Arena, spread_over
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.venues.regions import RegionsVenue
from onlooker.workflows.venues.venue import Pupil


class RegionsArena(Arena):
    venue: RegionsVenue
    worlds: RegionsSimulation

    def __init__(self, venue: RegionsVenue, config: RunConfig) -> None:
        self.venue, self.worlds = venue, venue.practice_worlds(config)
        self._config, self._seed = config, training_seed(config.seed)

    def gordon(self, reward: Gordon, demos: Demos, hand_terms: bool) -> Pupil:
        policy = build_pusher(reward, demos, RIG, self._seed, GordonPusher)
        pay = PushingPay(policy, demos) if hand_terms else gordon_pay
        return self._staged(policy, pay)

    def written(self, layout: Layout) -> Pupil:
        goals, demos = GoalBoxes(layout), layout.demos()
        policy = build_pusher(goals, demos, RIG, self._seed)
        return self._staged(
            policy, WrittenPushingPay(self.worlds, goals, PushingPay(policy, demos))
        )

    def flat(self, reward: StageReward, demos: Demos, pay: Pay | None) -> Pupil:
        policy = build_pusher(reward, demos, RIG, self._seed, FlatPusher)
        assert isinstance(policy, FlatPusher)
        pay = pay or whole_task_pay(policy, PushingPay(policy, demos))
        return Pupil(FlatPractice(policy, self.worlds, pay), 1, partial(self.venue.export, policy))

    def camera(self, side: int) -> Callable[[], Tensor]:
        return partial(pictures, self.worlds, side)

    def videos(self, side: int, frames: int) -> Iterator[Tensor]:
        for take in takes(self.worlds.variant, self._config.seed):
            video = np.stack(list(take.frames(side)))
            yield torch.from_numpy(video[spread_over(len(video), frames)])

    def _staged(self, policy: PushingPolicy, pay: Callable[..., Tensor]) -> Pupil:
        lesson = Practice(policy, cast(ArmWorlds, self.worlds), pay)
        return Pupil(lesson, policy.stages, partial(self.venue.export, policy))
