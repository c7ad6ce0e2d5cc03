"""Boxes in an image, and what a detector says about them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from onlooker.perception.video import Image

Box = NDArray[np.float64]
"""Left, top, right and bottom, as fractions of the image."""

_APART_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Detection:
    box: Box
    score: float
    """From 0 to 1. Below 0.03 a box can continue a track, but cannot start one."""


Detector = Callable[[Image, Sequence[str]], Mapping[str, Sequence[Detection]]]
"""Gives candidate boxes in an image for each name."""


class Regions(NamedTuple):
    """Every box that a detector considers in an image, whatever it is called."""

    boxes: NDArray[np.float64]
    features: NDArray[np.float32]
    """Unit vectors, which are close for things that look alike."""
    objectness: NDArray[np.float64]


@runtime_checkable
class RegionDetector(Protocol):
    """A detector that also finds things without a name."""

    def regions(self, image: Image) -> Regions: ...


def box_size(box: Box) -> NDArray[np.float64]:
    return np.maximum(box[..., 2:] - box[..., :2], 0)


def box_center(box: Box) -> NDArray[np.float64]:
    return (box[..., :2] + box[..., 2:]) / 2


def box_area(box: Box) -> float:
    left, top, right, bottom = box.tolist()
    return float(max(right - left, 0) * max(bottom - top, 0))


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = _shared_area(first, second)
    return shared / max(box_area(first) + box_area(second) - shared, 1e-12)


def share_inside(inner: Box, outer: Box) -> float:
    return _shared_area(inner, outer) / max(box_area(inner), 1e-12)


def are_apart(first: Box, second: Box) -> bool:
    """Whether two boxes hold two things, and not one thing or a thing and its part."""
    return max(share_inside(first, second), share_inside(second, first)) < _APART_SHARE


def distinct(detections: Sequence[Detection]) -> list[Detection]:
    """The best detection of each thing, best first."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        if all(are_apart(found.box, other.box) for other in kept):
            kept.append(found)
    return kept


def without_repeats(detections: Sequence[Detection], same_overlap: float) -> list[Detection]:
    """Best first, without boxes that are nearly a better one's. Parts and wholes both stay."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        if all(overlap(found.box, other.box) < same_overlap for other in kept):
            kept.append(found)
    return kept


def scaled_box(box: Box, factor: float) -> Box:
    center, half = box_center(box), box_size(box) * factor / 2
    return np.concatenate([center - half, center + half])


def crop(pixels: np.ndarray, box: Box) -> np.ndarray:
    """The pixels under a box: always at least one."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = (
        round(min(max(edge, 0), 1) * side)
        for edge, side in zip(box.tolist(), (width, height) * 2, strict=True)
    )
    left, top = min(left, width - 1), min(top, height - 1)
    return pixels[top : max(bottom, top + 1), left : max(right, left + 1)]


def _shared_area(first: Box, second: Box) -> float:
    low, high = np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])
    return box_area(np.concatenate([low, high]))
