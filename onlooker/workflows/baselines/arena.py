"""What the baselines ask of a venue, beyond what `teach` does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor

from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.envs.simulation import Simulation
from onlooker.graph_reward.baselines.gordon import Gordon
from onlooker.graph_reward.baselines.layout import Layout
from onlooker.policies.baselines.flat_practice import Pay
from onlooker.policies.manipulation.ledger import Demos, StageReward
from onlooker.workflows.venues.venue import Pupil, Venue


class Arena(ABC):
    venue: Venue
    worlds: Simulation | RegionsSimulation

    @abstractmethod
    def gordon(self, reward: Gordon, demos: Demos, hand_terms: bool) -> Pupil:
        """With `hand_terms` it is paid as ours is, with its reward in the place of ours."""

    @abstractmethod
    def written(self, layout: Layout) -> Pupil: ...

    @abstractmethod
    def flat(self, reward: StageReward, demos: Demos, pay: Pay | None) -> Pupil:
        """With no `pay`, it is paid as ours is, by `reward` and for the whole task."""

    @abstractmethod
    def camera(self, side: int) -> Callable[[], Tensor]:
        """Draws every world as it is now, in RGB bytes (worlds, height, width, 3)."""

    @abstractmethod
    def videos(self, side: int, frames: int) -> Iterator[Tensor]:
        """The run's scripted demonstrations again, each in so many of the camera's pictures."""


def spread_over(length: int, frames: int) -> list[int]:
    return list(np.linspace(0, length - 1, min(frames, length)).round().astype(int))
