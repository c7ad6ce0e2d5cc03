"""The parameters of the G1's policy node and its supervisor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.g1.variants import MODELLED_MACHINE

_RANGES = {
    "workspace_radius": (0.5, math.inf),
    "pace": (0.1, 1),
    "ramp_seconds": (1, 60),
    "state_timeout": (0.05, 1),
    "heartbeat_timeout": (0.03, 1),
    "odometry_timeout": (0.02, 5),
    "parting_seconds": (0, 4),
}


@dataclass(frozen=True)
class Settings:
    """`launch/g1_track.yaml` explains each."""

    policy: Path
    motions: tuple[str, ...] = ()
    dry_run: bool = False
    machine: int = MODELLED_MACHINE
    release: bool = True
    check_load: bool = True
    workspace_radius: float = 5.0
    pace: float = 1.0
    ramp_seconds: float = 2.0
    state_timeout: float = 0.1
    heartbeat_timeout: float = 0.05
    odometry_topic: str = ""
    odometry_timeout: float = 0.3
    parting_seconds: float = 3.0

    def __post_init__(self) -> None:
        check_ranges(self, _RANGES)


def check_ranges(settings: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        if not low <= (value := getattr(settings, name)) <= high:
            raise OnlookerError(f"The parameter {name} is {value}. Set it from {low} to {high}.")
