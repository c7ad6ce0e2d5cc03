"""Which objects a pixel may belong to, by its colour in light or shade."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from onlooker.perception.live.things import Thing

# Distances are between colours' shares of red, green and blue, which shade leaves alone.
_NEAR = 0.1
_TIE = 0.012
_PALE = 0.04
# Grey levels by which a camera or a codec may tint something dark.
_TINT = 14
# Just enough to tell black from white.
_BRIGHTNESS_WEIGHT = 0.04
# A dark pixel's shares are mostly noise: this draws them towards grey.
_BLACK_LEVEL = 4


class Palette:
    def __init__(self, things: Sequence[Thing]) -> None:
        self._colours = colour_features(
            np.array([rgb for thing in things for rgb in thing.colours])
        )
        self._firsts = np.cumsum([0, *(len(thing.colours) for thing in things[:-1])])
        self._pale = is_pale(self._colours)
        self.has_pale = np.logical_or.reduceat(self._pale, self._firsts)
        """Which objects have a colour of the robot's."""

    def claims(self, pixels: np.ndarray, on_robot: np.ndarray) -> np.ndarray:
        """For RGB pixels (N, 3), which of them each object may own: (objects, N).

        The robot is white, grey and black, so only such colours are barred from near it. An
        object of another colour is still seen between the fingers.
        """
        features = colour_features(pixels)
        squares = (features[:, None] - self._colours[..., None]) ** 2
        distance = np.sqrt(squares.sum(0))
        not_grey = squares[:3].sum(0) < (features[:3] ** 2).sum(0)
        suits = (distance < _NEAR) & (distance < distance.min(0) + _TIE)
        suits &= np.where(self._pale[:, None], ~on_robot, not_grey)
        return np.asarray(np.logical_or.reduceat(suits, self._firsts))


def colour_features(pixels: np.ndarray) -> np.ndarray:
    """(4, N): how far each channel's share is from grey's, and the brightness."""
    channels = np.ascontiguousarray(pixels.T, np.float32) + _BLACK_LEVEL
    total = channels.sum(0)
    return np.vstack([channels / total - 1 / 3, _BRIGHTNESS_WEIGHT * np.log(total)])


def is_pale(features: np.ndarray) -> np.ndarray:
    """White, grey or black, as the robot is."""
    total = np.exp(features[3] / _BRIGHTNESS_WEIGHT)
    return np.asarray(np.linalg.norm(features[:3], axis=0) < np.maximum(_PALE, _TINT / total))
