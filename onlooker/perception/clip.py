"""A video's frames in any order, without holding them in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from tempfile import TemporaryFile, gettempdir
from typing import IO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.core.errors import OnlookerError
from onlooker.perception.appearance import colour_bins
from onlooker.perception.video import Frame, Image

_DETECTION_SIDE = 1024
_TRACKING_SIDE = 320
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
_CACHED_VIEWS = 128


class View(NamedTuple):
    """A frame as the tracker sees it, at one size whatever the video's resolution."""

    gray: NDArray[np.uint8]
    colours: NDArray[np.uint16]


class Clip:
    """Spools the frames into a scratch file, since seeking in a video is slow and inexact."""

    def __init__(self, frames: Iterable[Frame], scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._offsets = [0]
        times = []
        for time, image in frames:
            small = _resized(image, min(_DETECTION_SIDE, max(image.shape[:2])))
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), _JPEG)[1]
            self._offsets.append(self._offsets[-1] + scratch.write(jpeg.tobytes()))
            times.append(time)
        self.times: NDArray[np.float64] = np.array(times, float)
        self.view = lru_cache(_CACHED_VIEWS)(self._view)

    def __len__(self) -> int:
        return len(self.times)

    def image(self, index: int) -> Image:
        self._scratch.seek(self._offsets[index])
        jpeg = self._scratch.read(self._offsets[index + 1] - self._offsets[index])
        bgr = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    def _view(self, index: int) -> View:
        image = _resized(self.image(index), _TRACKING_SIDE)
        return View(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), colour_bins(image))


@contextmanager
def spooled_clip(frames: Iterable[Frame]) -> Iterator[Clip]:
    with TemporaryFile() as scratch:
        try:
            clip = Clip(frames, scratch)
        except OSError as error:
            raise OnlookerError(
                f"The video's frames cannot be kept in {gettempdir()} ({error.strerror}). "
                "Free some space there, or set TMPDIR to another folder."
            ) from error
        try:
            yield clip
        finally:
            # The cache refers back to the clip, so it would outlive many more clips.
            clip.view.cache_clear()


def _resized(image: Image, longer_side: int) -> Image:
    height, width = image.shape[:2]
    factor = longer_side / max(height, width)
    size = (max(round(width * factor), 1), max(round(height * factor), 1))
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method))
