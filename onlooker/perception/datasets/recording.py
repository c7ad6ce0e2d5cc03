"""What every format's reader is asked, and what it answers with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.perception.datasets.calibration import Calibration, RigCamera
from onlooker.perception.store import Origin
from onlooker.perception.video import Image

MAX_FPS = 1000
NO_DEPTH = "none"


@dataclass(frozen=True)
class Choices:
    """The flags of `import`."""

    fps: float | None = None
    camera: str | None = None
    depth: str | None = None
    depth_scale: float | None = None
    rig: RigCamera | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps <= MAX_FPS:
            raise OnlookerError(f"--fps is {self.fps}. Give a rate above 0 and up to {MAX_FPS}.")
        if self.depth_scale is not None and not 0 < self.depth_scale < math.inf:
            raise OnlookerError(
                f"--depth-scale is {self.depth_scale}. Give one unit of depth in metres, such as "
                "0.001."
            )


class Shot(NamedTuple):
    time: float
    """Seconds since the first."""
    image: Image
    depth: np.ndarray | None = None


@dataclass(frozen=True)
class Recording:
    """One episode-to-be. No image is read before `shots` is called."""

    path: Path
    name: str
    shots: Callable[[], Iterator[Shot]]
    calibration: Calibration | None = None
    depth_scale: float | None = None
    """One unit of depth in metres, where the recording states it."""
    origin: Origin | None = None
