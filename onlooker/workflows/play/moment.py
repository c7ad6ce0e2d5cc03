"""What a film and the viewer show of a policy's episodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import SceneGraph
from onlooker.envs.raster import PosedMesh
from onlooker.envs.worlds import Worlds

_OUTCOME_SECONDS = 1.5


@dataclass(frozen=True)
class Moment:
    geom_xpos: np.ndarray
    geom_xmat: np.ndarray
    seconds: float
    progress: float
    """Of the stage, from 0 to 1."""
    caption: str
    stage: int = 0
    graph: SceneGraph[np.ndarray] | None = None
    """The boxes that the policy sees."""
    mug: PosedMesh | None = None
    inset: np.ndarray | None = None
    """An RGB picture of what else the policy sees."""
    shift: np.ndarray | float = 0.0
    """What a film adds to every position, so that its camera follows."""
    picture: np.ndarray | None = None
    """An RGB frame that the rollout drew itself, which is shown in place of a model."""

    @staticmethod
    def pictured(
        picture: np.ndarray, seconds: float, progress: float, caption: str, stage: int = 0
    ) -> Moment:
        no_geoms = np.zeros((0, 3)), np.zeros((0, 3, 3))
        return Moment(*no_geoms, seconds, progress, caption, stage, picture=picture)


class Rollout(ABC):
    """Episodes in one world. The model may change between them. Pictured ones need none."""

    camera = Camera.looking_at((1.25, -0.78, 0.72), (0.38, 0.05, 0.18), 640, 424, vertical_fov=0.55)
    floor_size = 3.0

    def __init__(self, model: mujoco.MjModel | None, period: float, stages: int) -> None:
        self.model, self.period, self.stages = model, period, stages
        self.outcomes: list[bool] = []
        """True success of each episode that was played to its end."""

    @abstractmethod
    def _moments(self) -> Iterator[Moment]:
        """Set up a new episode, and play it to where it is judged."""

    @abstractmethod
    def _succeeded(self) -> bool: ...

    def episode(self) -> Iterator[Moment]:
        """A new episode. Its last moment is held for a while, captioned with the outcome."""
        for moment in self._moments():
            yield moment
        self.outcomes.append(self._succeeded())
        last = replace(moment, caption="Success" if self.outcomes[-1] else "No success")
        yield from [last] * round(_OUTCOME_SECONDS / self.period)


class PandaRollout(Rollout):
    def __init__(self, worlds: Worlds, stages: int) -> None:
        super().__init__(worlds.model, worlds.period, stages)
        self.worlds = worlds

    def _succeeded(self) -> bool:
        return bool(self.worlds.success() & ~self.worlds.spoiled)

    def _poses_and_time(self) -> tuple[np.ndarray, np.ndarray, float]:
        physics, seconds = self.worlds.physics, float(self.worlds.steps) * self.period
        return (
            np.array(physics.geom_xpos[0].tolist()),
            np.array(physics.geom_xmat[0].tolist()),
            seconds,
        )
