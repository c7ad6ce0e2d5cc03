"""A point or a box on one frame, which stands in for a name, and its form as text."""

from __future__ import annotations

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.perception.boxes import Box
from onlooker.perception.names import tidy_name
from onlooker.perception.store import Episode

_MIN_SIDE_PIXELS = 3
_FORM = (
    "Write NAME@X,Y for a point or NAME@LEFT,TOP,RIGHT,BOTTOM for a box, in pixels from the top "
    "left, and add ,episode=N or ,time=SECONDS for any frame but the very first."
)


@dataclass(frozen=True)
class Prompt:
    name: str
    pixels: tuple[float, ...]
    """x and y, or left, top, right and bottom."""
    episode: int | None = None
    """The number in its folder's name. None is the first."""
    time: float = 0.0
    """Seconds after the episode's first frame."""

    @staticmethod
    def parse(text: str) -> Prompt:
        name, _, place = text.rpartition("@")
        parts = [part.strip() for part in place.split(",")]
        pairs = [part.partition("=") for part in parts if "=" in part]
        options = {key.strip(): value.strip() for key, _, value in pairs}
        try:
            pixels = tuple(float(part) for part in parts if "=" not in part)
            if not tidy_name(name) or len(pixels) not in (2, 4) or len(options) < len(pairs):
                raise ValueError(text)
            time = float(options.pop("time", 0))
            episode = options.pop("episode", None)
            if options or not all(map(math.isfinite, (*pixels, time))):
                raise ValueError(text)
            number = None if episode is None else int(episode.removeprefix("episode_"))
        except ValueError:
            raise OnlookerError(f"--prompt {text!r} cannot be read. {_FORM}") from None
        return Prompt(tidy_name(name), pixels, number, time)

    @staticmethod
    def of_box(name: str, box: Box, episode: Episode, time: float) -> Prompt:
        pixels = (box * ((episode.width, episode.height) * 2)).round()
        return Prompt(name, tuple(pixels.tolist()), episode_number(episode), round(time, 3))

    def __str__(self) -> str:
        parts = [f"{value:g}" for value in self.pixels]
        parts += [] if self.episode is None else [f"episode={self.episode}"]
        parts += [f"time={round(self.time, 3)}"] if self.time else []
        return f"{self.name}@{','.join(parts)}"

    @property
    def flag(self) -> str:
        return f"--prompt {shlex.quote(str(self))}"

    def episode_in(self, episodes: Sequence[Episode]) -> Episode:
        """The episode that it is on. It is an error if the prompt does not fit there."""
        episode = next((e for e in episodes if self.episode in (None, episode_number(e))), None)
        if episode is None:
            raise OnlookerError(
                f"{self.flag} is on an episode that {episodes[0].path.parent} lacks. It holds "
                f"{episodes[0].name} to {episodes[-1].name}: give one's number."
            )
        if not 0 <= self.time <= episode.seconds:
            raise OnlookerError(
                f"{self.flag} is outside {episode.name}. Give a time from 0 to "
                f"{episode.times[-1] - episode.times[0]:.2f} seconds."
            )
        place = self.place(episode)
        if ((place < 0) | (place > 1)).any():
            raise OnlookerError(
                f"{self.flag} is outside the picture. Give pixels within {episode.width} x "
                f"{episode.height}, from the top left."
            )
        if (
            len(place) == 4
            and np.subtract(self.pixels[2:], self.pixels[:2]).min() < _MIN_SIDE_PIXELS
        ):
            raise OnlookerError(
                f"{self.flag} is no box of at least {_MIN_SIDE_PIXELS} pixels a side. {_FORM}"
            )
        return episode

    def place(self, episode: Episode) -> np.ndarray:
        """`pixels` as fractions of the image."""
        return np.divide(self.pixels, np.resize((episode.width, episode.height), len(self.pixels)))


def episode_number(episode: Episode) -> int:
    return int(episode.name.removeprefix("episode_"))
