"""The parameters of the generator node."""

from dataclasses import dataclass
from pathlib import Path

from onlooker.sim2real.g1.errands import topics
from onlooker.sim2real.g1.settings import check_ranges

_RANGES = {"picture_timeout": (0.05, 2), "plan_timeout": (1, 300), "samples": (2, 1024)}


@dataclass(frozen=True)
class Settings:
    """`launch/g1_errands.yaml` explains those that a launch does not set."""

    generator: Path
    out: Path
    rig: Path | None = None
    seed: int = 0
    text: str = ""
    colour_topic: str = topics.COLOUR
    info_topic: str = topics.INFO
    reliable: bool = True
    picture_timeout: float = 0.5
    plan_timeout: float = 30.0
    samples: int = 24
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_ranges(self, _RANGES)
