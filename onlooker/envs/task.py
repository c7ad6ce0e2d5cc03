"""What a manipulation task is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import Tensor

from onlooker.core.camera import Vector

if TYPE_CHECKING:
    import mujoco

    from onlooker.core.rig import Rig
    from onlooker.envs.expert import Script
    from onlooker.envs.scene import Scene


@dataclass(frozen=True)
class TaskObject:
    """A body that the camera reports, as an upright box centred on the body's origin."""

    name: str
    size: Vector


class Task(ABC):
    name: str
    description: str
    objects: tuple[TaskObject, ...]
    bodies: str
    """MJCF of all that stands on the table."""
    time_limit: float
    has_true_test = True

    def spec(self, rig: Rig) -> mujoco.MjSpec:
        from onlooker.envs.scene import table_spec

        return table_spec(rig, self.bodies)

    @abstractmethod
    def arrange(self, scene: Scene) -> None:
        """Place the objects at random, in every world."""

    @abstractmethod
    def success(self, scene: Scene) -> Tensor:
        """The true test, for evaluation only."""

    @abstractmethod
    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        """True tests of the steps on the way, in order, for evaluation only."""

    @abstractmethod
    def demonstrate(self, scene: Scene, script: Script) -> None:
        """Write the scripted expert's moves for the worlds as they now stand."""
