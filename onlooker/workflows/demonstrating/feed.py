"""What a live recording takes its frames from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.video import Image


@dataclass(frozen=True)
class View:
    """One instant. Its images are made only if they are needed, and on any thread."""

    stamp: float
    colour: Callable[[], Image]
    depth: Callable[[], np.ndarray] | None
    preview: Callable[[], Image]
    graph: SceneGraph[np.ndarray] | None = None
    note: str = ""


class Feed(ABC):
    source: str
    task: str | None = None
    table_height = 0.0
    keys: Mapping[str, str] = MappingProxyType({})
    """Its own, with what each does."""

    @abstractmethod
    def look(self, pressed: str) -> View:
        """Obey those of `keys` that were pressed, and wait for the next frame."""

    @abstractmethod
    def camera(self) -> Camera | None:
        """The calibration of an episode that starts now."""

    def set_up(self) -> None:
        """Put the scene back for an episode, where that is not left to the user."""
        return

    def doubt(self) -> str:
        """What speaks against the episode that ends now."""
        return ""
