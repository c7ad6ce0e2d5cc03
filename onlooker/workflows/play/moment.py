"""What a film and the viewer show of a policy's episodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.envs.raster import PosedMesh
from onlooker.envs.worlds import Worlds

_OUTCOME_SECONDS = 1.5


@dataclass(frozen=True)
class Moment:
    geom_xpos: np.ndarray
    geom_xmat: np.ndarray
    graph: SceneGraph[np.ndarray]
    """The boxes that the policy sees."""
    stage: int
    progress: float
    """Of the stage, from 0 to 1."""
    caption: str
    mug: PosedMesh | None = None
    inset: np.ndarray | None = None
    """An RGB picture of what else the policy sees."""


class Rollout(ABC):
    """Episodes in one world."""

    def __init__(self, worlds: Worlds, stages: int, nodes: tuple[Node, ...]) -> None:
        self.worlds, self.stages, self.nodes = worlds, stages, nodes
        self.outcomes: list[bool] = []
        """True success of each episode that was played to its end."""

    @abstractmethod
    def _moments(self) -> Iterator[Moment]:
        """Set up a new episode, and play it to where it is judged."""

    def episode(self) -> Iterator[Moment]:
        """A new episode. Its last moment is held for a while, captioned with the outcome."""
        for moment in self._moments():
            yield moment
        success = bool(self.worlds.success() & ~self.worlds.spoiled)
        self.outcomes.append(success)
        last = replace(moment, caption="Success" if success else "No success")
        yield from [last] * round(_OUTCOME_SECONDS / self.worlds.period)

    def _geom_poses(self) -> tuple[np.ndarray, np.ndarray]:
        physics = self.worlds.physics
        return np.array(physics.geom_xpos[0].tolist()), np.array(physics.geom_xmat[0].tolist())
