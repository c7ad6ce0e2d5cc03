"""How much of a fixed camera's view an arm takes up, and how fast it goes. No detector is needed.

The arm is whatever differs from the scene's running median, which takes in what it puts down.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import cv2
import numpy as np

from onlooker.perception.video import Frame, Image

_RATE_HZ = 10
_LONGER_SIDE, _CELL = 160, 4
# The optical flow's patches need this many pixels.
_LEAST_SIDE = 32
# The median takes in this many seconds before a frame, and as many after.
_BACKGROUND_SECONDS = 5
_FOREGROUND_DISTANCE = 0.15


@dataclass(frozen=True)
class Activity:
    times: np.ndarray
    area: np.ndarray
    """The share of the image."""
    speed: np.ndarray
    """In lengths of the image's longer side a second."""


@dataclass(frozen=True)
class _Sample:
    """A frame's cells: (C, F) features and (C,) speeds."""

    time: float
    features: np.ndarray
    speed: np.ndarray


def measure_activity(frames: Iterable[Frame]) -> Activity:
    """Holds only some seconds of thumbnails at a time."""
    seconds = (list(group) for _, group in groupby(_samples(frames), lambda s: math.floor(s.time)))
    padding: list[list[_Sample]] = [[]] * _BACKGROUND_SECONDS
    window, rows = deque(padding, maxlen=2 * _BACKGROUND_SECONDS + 1), []
    for second in chain(seconds, padding):
        window.append(second)
        if len(window) < 2 * _BACKGROUND_SECONDS + 1 or not window[_BACKGROUND_SECONDS]:
            continue
        # Beyond the video's ends the scene is taken to stay as it was.
        filled = [slot for slot, group in enumerate(window) if group]
        slots = np.clip(range(len(window)), filled[0], filled[-1])
        background = np.median([window[slot][0].features for slot in slots], axis=0)
        for sample in window[_BACKGROUND_SECONDS]:
            arm = np.linalg.norm(sample.features - background, axis=-1) > _FOREGROUND_DISTANCE
            rows.append((sample.time, arm.mean(), np.median(sample.speed[arm]) if arm.any() else 0))
    return Activity(*np.array(rows, float).reshape(-1, 3).T)


def _samples(frames: Iterable[Frame]) -> Iterator[_Sample]:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(0)
    last: tuple[float, Image, np.ndarray] | None = None
    for time, image in frames:
        if last is not None and time - last[0] < 0.95 / _RATE_HZ:
            continue
        small = _thumbnail(image)
        gray = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        if last is not None:
            field = flow.calc(last[2], gray, None)  # type: ignore[call-overload]
            shift = _cells(field).mean(axis=1)
            # Most of the view stands still, so its shift is the camera's.
            shift = np.linalg.norm(shift - np.median(shift, axis=0), axis=-1)
            yield _Sample(last[0], _features(last[1]), shift / _LONGER_SIDE / (time - last[0]))
        last = (time, small, gray)


def _thumbnail(image: Image) -> Image:
    scale = _LONGER_SIDE / max(image.shape[:2])
    size = [max(_CELL * round(side * scale / _CELL), _LEAST_SIDE) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _features(image: Image) -> np.ndarray:
    """Detail and colour as ratios, which a soft shadow leaves alone, and a little brightness."""
    levels = np.log(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.7) + np.float32(20))
    red, green, blue = np.moveaxis(levels, -1, 0)
    light = levels.mean(axis=-1)
    detail = light - cv2.GaussianBlur(light, (0, 0), 2.5)
    cells = _cells(np.dstack([detail, (red - green) / 2, (blue - green) / 2, 0.15 * light]))
    return cells.reshape(len(cells), -1) / _CELL


def _cells(pixels: np.ndarray) -> np.ndarray:
    """(H, W, F) as (cells, pixels of a cell, F)."""
    height, width, depth = pixels.shape
    grid = pixels.reshape(height // _CELL, _CELL, width // _CELL, _CELL, depth)
    return grid.swapaxes(1, 2).reshape(-1, _CELL**2, depth)
