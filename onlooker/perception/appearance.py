"""An object's colours, which tell it from its surroundings and from a hand that covers it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from onlooker.perception.boxes import Box, crop, scaled_box

# Lightness is coarse because shadows change it.
_BINS = (8, 32, 32)
_BIN_BLUR = 0.5


def colour_bins(image: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """The histogram bin of each pixel's CIELAB colour."""
    lightness, a, b = np.moveaxis(cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.uint16), 2, 0)
    return np.asarray((lightness >> 5 << 10) | (a >> 3 << 5) | (b >> 3), np.uint16)


@dataclass(frozen=True, eq=False)
class Appearance:
    histogram: NDArray[np.float64]
    belonging: NDArray[np.float64]
    """For each bin, the chance that a pixel of that colour is the object and not what is around."""

    @staticmethod
    def of(colours: NDArray[np.uint16], box: Box) -> Appearance:
        core = _shares(_counts(colours, scaled_box(box, 0.8)))
        around = _shares(_counts(colours, scaled_box(box, 2.0)) - _counts(colours, box))
        return Appearance(core, core / (core + 2 * around + 1e-4))

    def mixed_with(self, other: Appearance) -> Appearance:
        return Appearance(
            (self.histogram + other.histogram) / 2, (self.belonging + other.belonging) / 2
        )

    def likeness(self, colours: NDArray[np.uint16], box: Box) -> float:
        """About 1 for the object in full view, 0.7 with half of it covered, and 0 for another."""
        seen = _shares(_counts(colours, scaled_box(box, 0.8)))
        shared = self.belonging @ np.sqrt(seen * self.histogram)
        return min(float(shared / (self.belonging @ self.histogram)), 1.0)


def _counts(colours: NDArray[np.uint16], box: Box) -> NDArray[np.int64]:
    return np.bincount(crop(colours, box).ravel(), minlength=int(np.prod(_BINS)))


def _shares(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    blurred = gaussian_filter(counts.reshape(_BINS).astype(float), _BIN_BLUR, radius=1)
    return np.asarray(blurred.ravel() / max(counts.sum(), 1))
