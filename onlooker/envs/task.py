"""What a manipulation task is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import Tensor

from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError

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
    label: str | None = None
    """What it has in common with those that look like it. By default, its name."""


@dataclass(frozen=True)
class WrittenStep:
    """What a hand-written reward knows of one step, from the true state."""

    body: str
    grip: Tensor
    grip_yaw: Tensor
    grip_period: float
    """The turn of the hand after which the grip is the same."""
    left: Tensor
    """How far the body has still to go, by a way that is clear."""
    done: Tensor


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

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        """The steps in order, for the hand-written baseline only."""
        raise OnlookerError(f"{self.name} has no hand-written reward. Choose another --method.")
