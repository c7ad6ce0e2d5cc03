"""One example for the generator, and the split of many into training and test."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.policies.motion.human.body import Human

MIN_SECONDS, MAX_SECONDS = 0.5, 20
MAX_SIDE_PIXELS = 512
_ONE_IN = 5


class Origin(NamedTuple):
    """A stretch of a recording, which a later import of the same stretch replaces."""

    fingerprint: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Clip:
    human: Human
    sentence: str
    source: str
    """The recording's name. The clips of one source are never split between training and test."""
    image: np.ndarray | None = None
    """RGB, at the clip's start."""
    camera: Camera | None = None
    """Of `image`, in the frame of the floor under the person's pelvis, with x ahead."""
    origin: Origin | None = None


def split_clips(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Training and held-out clips. A source's name decides, so more clips move no others.

    Where the names of a few sources would leave either side bare, their order decides instead.
    """
    lots = {clip.source: _lot(clip.source) for clip in clips}
    drawn = sum(lot < 1 / _ONE_IN for lot in lots.values())
    count = min(max(drawn, 1), len(lots) // 2) if len(lots) >= _ONE_IN else 0
    held = set(sorted(lots, key=lots.__getitem__)[:count])
    return [c for c in clips if c.source not in held], [c for c in clips if c.source in held]


def pieces(start: float, end: float) -> list[tuple[float, float]]:
    """The fewest equal spans that are each short enough for a clip."""
    count = max(1, math.ceil((end - start) / MAX_SECONDS - 1e-9))
    return list(pairwise(np.linspace(start, end, count + 1).tolist()))


def excerpt(human: Human, start: float, end: float) -> Human:
    """From the frame nearest to `start`, and no longer than the span."""
    first = round(max(start, 0) * human.fps)
    steps = math.floor((end - max(start, 0)) * human.fps + 1e-6)
    return replace(human, positions=human.positions[first : first + steps + 1], warnings=())


def _lot(source: str) -> float:
    return int.from_bytes(hashlib.sha256(source.casefold().encode()).digest()[:4], "big") / 2**32
