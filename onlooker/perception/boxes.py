"""Boxes in an image, and what a detector says about them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from onlooker.perception.video import Image

Box = NDArray[np.float64]
"""Left, top, right and bottom, as fractions of the image."""


@dataclass(frozen=True, eq=False)
class Detection:
    box: Box
    score: float
    """From 0 to 1. Below 0.03 a box can continue a track, but cannot start one."""


Detector = Callable[[Image, Sequence[str]], Mapping[str, Sequence[Detection]]]
"""Gives candidate boxes in an image for each name."""


def box_size(box: Box) -> NDArray[np.float64]:
    return np.maximum(box[..., 2:] - box[..., :2], 0)


def box_center(box: Box) -> NDArray[np.float64]:
    return (box[..., :2] + box[..., 2:]) / 2


def box_area(box: Box) -> float:
    return float(box_size(box).prod())


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = box_area(np.r_[np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])])
    return shared / max(box_area(first) + box_area(second) - shared, 1e-12)


def scaled_box(box: Box, factor: float) -> Box:
    half = box_size(box) * factor / 2
    return np.r_[box_center(box) - half, box_center(box) + half]


def crop(pixels: np.ndarray, box: Box) -> np.ndarray:
    """The pixels under a box: always at least one."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = np.rint(box.clip(0, 1) * (width, height, width, height)).astype(int)
    left, top = min(left, width - 1), min(top, height - 1)
    return pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
