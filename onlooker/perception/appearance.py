"""An object's colours, which tell it from its surroundings and from a hand that covers it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.perception.boxes import Box, crop, scaled_box

# Lightness is coarse because shadows change it.
_BINS = (8, 32, 32)
_BIN_COUNT = int(np.prod(_BINS))
_BLUR = cv2.getGaussianKernel(3, 0.5)
_EDGE = cv2.BORDER_REPLICATE
_SAME_PIXELS = 0.3
_NOISE = 2.0
_MAX_GAIN = 1.3


def colour_bins(image: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """The histogram bin of each pixel's CIELAB colour."""
    lab = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2Lab))
    lightness, a, b = (plane.astype(np.uint16) for plane in lab)
    return np.asarray((lightness >> 5 << 10) | (a >> 3 << 5) | (b >> 3), np.uint16)


@dataclass(frozen=True, eq=False)
class Appearance:
    histogram: NDArray[np.float64]
    belonging: NDArray[np.float64]
    """For each bin, the chance that a pixel of that colour is the object and not what is around."""

    @staticmethod
    def of(colours: NDArray[np.uint16], box: Box) -> Appearance:
        core = colour_shares(_counts(colours, scaled_box(box, 0.8)))
        around = colour_shares(_counts(colours, scaled_box(box, 2.0)) - _counts(colours, box))
        return Appearance(core, core / (core + 2 * around + 1e-4))

    def mixed_with(self, other: Appearance) -> Appearance:
        return Appearance(
            (self.histogram + other.histogram) / 2, (self.belonging + other.belonging) / 2
        )

    def likeness(
        self, colours: NDArray[np.uint16], box: Box, hidden: NDArray[np.bool_] | None = None
    ) -> float:
        """About 1 for the object in full view, 0.7 with half of it covered, and 0 for another.

        Pixels that are `hidden` count as covered, whatever their colour.
        """
        core = scaled_box(box, 0.8)
        pixels = crop(colours, core)
        shown = pixels if hidden is None else pixels[~crop(hidden, core)]
        seen = colour_shares(colour_counts(shown)) * (shown.size / pixels.size)
        shared = self.belonging @ np.sqrt(seen * self.histogram)
        return min(float(shared / (self.belonging @ self.histogram)), 1.0)


def same_pixels(first: NDArray[np.uint8], second: NDArray[np.uint8], box: Box) -> bool:
    """Whether two frames show the same at a box, so that what is there has not been touched.

    The difference is measured against the place's own contrast, or a pale thing that has left
    a pale table would pass.
    """
    patches = [crop(image, scaled_box(box, 1.2)).astype(np.float32) for image in (first, second)]
    contrast = sum(float(np.square(cv2.meanStdDev(patch)[1]).mean()) for patch in patches)
    # Light and shadow scale a patch.
    gain = np.clip(patches[0].mean() / max(patches[1].mean(), 1), 1 / _MAX_GAIN, _MAX_GAIN)
    difference = float(np.square(patches[0] - gain * patches[1]).mean())
    return difference < _SAME_PIXELS**2 * contrast + _NOISE**2


def colour_counts(colours: NDArray[np.uint16]) -> NDArray[np.int64]:
    return np.bincount(colours.ravel(), minlength=_BIN_COUNT)


def colour_shares(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    # Rows of one lightness run into the next, but only at colours that no camera gives.
    grid = counts.reshape(_BINS).astype(np.float32)
    planes = cv2.sepFilter2D(grid.reshape(-1, _BINS[2]), -1, _BLUR, _BLUR)
    blurred = cv2.sepFilter2D(planes.reshape(_BINS[0], -1), -1, np.ones(1), _BLUR, borderType=_EDGE)
    return np.asarray(blurred.ravel() / max(counts.sum(), 1), float)


def _counts(colours: NDArray[np.uint16], box: Box) -> NDArray[np.int64]:
    return colour_counts(crop(colours, box))
