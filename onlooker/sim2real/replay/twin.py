"""A simulated robot that is given a recorded one's commands, a short window at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.replay.series import Series

_LEAST_WINDOWS = 8


class Unknown(NamedTuple):
    start: float
    low: float
    high: float
    step: float
    """A change that is small, and yet shows above the solver's noise."""
    tolerance: float | None = None
    """The widest margin that counts as measured. None for what is fitted but is no rig setting."""


class Measure(NamedTuple):
    """Channels of one unit."""

    key: str
    unit: str
    channels: tuple[str, ...]
    resolution: float
    """No gap is trusted to be smaller."""


class Twin(ABC):
    robot: ClassVar[str]
    section: ClassVar[str]
    """Of the rig file."""
    measures: ClassVar[tuple[Measure, ...]]

    unknowns: dict[str, Unknown]
    times: np.ndarray
    """(windows, samples): when the two robots are compared."""
    recorded: np.ndarray
    """(windows, samples, channels), in the order of `measures`."""

    @abstractmethod
    def replay(self, values: Mapping[str, float]) -> np.ndarray:
        """As `recorded`. Each window starts in the state that the recorded robot was in."""

    def split(self, values: np.ndarray) -> list[tuple[Measure, np.ndarray]]:
        ends = np.cumsum([len(measure.channels) for measure in self.measures])
        return list(zip(self.measures, np.split(values, ends[:-1], axis=-1), strict=True))

    def gaps(self, replayed: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure's root mean square difference in each window."""
        parts = self.split(replayed - self.recorded)
        return {measure.key: np.sqrt(np.mean(part**2, (1, 2))) for measure, part in parts}


def liveliest_windows(
    commands: Series, seconds: float, most: int, usable: Callable[[float], bool]
) -> np.ndarray:
    """The starts, in order, of the usable windows in which the commands change most."""
    starts, free = [], -np.inf
    for time in commands.times:
        if time >= free - 1e-6:
            starts.append(time)
            free = time + seconds
    travel = [np.ptp(commands.around(t, t + seconds).values, axis=0).sum() for t in starts]
    ranked = (starts[index] for index in np.argsort(travel)[::-1] if travel[index] > 0)
    chosen = np.sort(list(islice(filter(usable, ranked), most)))
    if len(chosen) < _LEAST_WINDOWS:
        raise OnlookerError(
            f"the robot moves freely for {len(chosen) * seconds:.1f} s of it, and a fit needs "
            f"{_LEAST_WINDOWS * seconds:.1f} s. Deploy for longer: a Panda counts while its hand "
            "is empty, and a G1 while it stands on its own feet."
        )
    return chosen
