"""A video's frames in any order, without holding them in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from tempfile import TemporaryFile, gettempdir
from typing import IO

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.core.errors import OnlookerError
from onlooker.perception.appearance import colour_bins
from onlooker.perception.boxes import Box
from onlooker.perception.shake import Shake, measure_shake
from onlooker.perception.video import Frame, Image

TRACKING_SIDE = 320

_DETECTION_SIDE = 1024
# A little under a fifteenth, so that every second frame of 30 is kept though its time wavers.
_MIN_INTERVAL_SECONDS = 0.058
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
_CACHED_VIEWS = 64


class View:
    """A frame as the tracker sees it, at one size whatever the video's resolution."""

    def __init__(self, image: Image) -> None:
        self.image = image

    @cached_property
    def gray(self) -> NDArray[np.uint8]:
        return np.asarray(cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY))

    @cached_property
    def colours(self) -> NDArray[np.uint16]:
        return colour_bins(self.image)


class Clip:
    """Spools the frames into a scratch file, since seeking in a video is slow and inexact.

    It keeps about 15 a second: `times` are theirs, and `all_times` those of the video.
    """

    def __init__(self, frames: Iterable[Frame], scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._offsets = [0]
        self._side = 0
        self._view_size = (0, 0)
        every: list[float] = []
        kept: list[float] = []
        for time, image in frames:
            every.append(time)
            if not kept or time - kept[-1] >= _MIN_INTERVAL_SECONDS:
                kept.append(time)
                self._spool(image)
        if every and kept[-1] != every[-1]:
            kept.append(every[-1])
            self._spool(image)
        self.times: NDArray[np.float64] = np.array(kept, float)
        self.all_times: NDArray[np.float64] = np.array(every, float)
        self.shake = Shake.none(self.times)
        self.view = lru_cache(_CACHED_VIEWS)(self._view)

    def __len__(self) -> int:
        return len(self.times)

    def steady(self, moving: Sequence[Box]) -> None:
        """From now on, give views as the first one's camera would have seen them.

        `moving` are places in the first frame that are no background.
        """
        grays = (View(self._small(index)).gray for index in range(len(self)))
        self.shake = measure_shake(self.times, grays, moving)
        self.view.cache_clear()

    def image(self, index: int) -> Image:
        """The frame as it was filmed: steadying would blur what the detector sees."""
        return self._decoded(index, cv2.IMREAD_COLOR)

    def _spool(self, image: Image) -> None:
        self._side = min(_DETECTION_SIDE, max(image.shape[:2]))
        self._view_size = resized_size(image, TRACKING_SIDE)
        bgr = cv2.cvtColor(resized(image, self._side), cv2.COLOR_RGB2BGR)
        written = self._scratch.write(cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes())
        self._offsets.append(self._offsets[-1] + written)

    def _decoded(self, index: int, flags: int) -> Image:
        self._scratch.seek(self._offsets[index])
        jpeg = self._scratch.read(self._offsets[index + 1] - self._offsets[index])
        bgr = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags))
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    def _small(self, index: int) -> Image:
        can_halve = self._side >= 2 * TRACKING_SIDE
        flags = cv2.IMREAD_REDUCED_COLOR_2 if can_halve else cv2.IMREAD_COLOR
        return _to_size(self._decoded(index, flags), self._view_size)

    def _view(self, index: int) -> View:
        return View(self.shake.steady_image(index, self._small(index)))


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


def kept_frames(times: NDArray[np.float64]) -> list[int]:
    """The indices of the frames that a `Clip` keeps of a video with these times."""
    kept = [0]
    for index, time in enumerate(times.tolist()):
        if time - times[kept[-1]] >= _MIN_INTERVAL_SECONDS:
            kept.append(index)
    return sorted({*kept, len(times) - 1})


def resized(image: Image, longer_side: int) -> Image:
    return _to_size(image, resized_size(image, longer_side))


def resized_size(image: Image, longer_side: int) -> tuple[int, int]:
    height, width = image.shape[:2]
    factor = longer_side / max(height, width)
    return max(round(width * factor), 1), max(round(height * factor), 1)


def _to_size(image: Image, size: tuple[int, int]) -> Image:
    if size == image.shape[1::-1]:
        return image
    method = cv2.INTER_AREA if max(size) < max(image.shape[:2]) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method))
