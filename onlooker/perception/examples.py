"""What a thing that was pointed at looks like, so that it can be found in other frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.perception.appearance import Appearance, colour_bins
from onlooker.perception.boxes import (
    Box,
    Detection,
    Detector,
    RegionDetector,
    box_area,
    box_size,
    crop,
    overlap,
    scaled_box,
    without_repeats,
)
from onlooker.perception.clip import TRACKING_SIDE, resized
from onlooker.perception.colour_words import is_colourful
from onlooker.perception.video import Image

_SAME_REGION_OVERLAP = 0.4
_SAME_BOX_OVERLAP = 0.5
_REGIONS_TRIED = 16
_PEAKS_TRIED = 4
_SCALES = (0.8, 1.0, 1.25)
_CONTEXT = 1.2
_MIN_SCORE = 0.12
_MAX_CANDIDATES = 8
# What colours alone can say, against 1 for a perfect match of pixels or features.
_COLOUR_EVIDENCE = 0.4
_AREA_TOLERANCE = np.log(3.0)


@dataclass(frozen=True, eq=False)
class Example:
    track_id: str
    image: Image
    """The frame, at the size at which it is tracked."""
    box: Box
    features: NDArray[np.float32] | None
    """The detector's, if it has a region for the box."""

    @staticmethod
    def of(track_id: str, image: Image, box: Box, detector: Detector) -> Example:
        features = None
        if isinstance(detector, RegionDetector):
            regions = detector.regions(image)
            fits = np.array([overlap(box, region) for region in regions.boxes])
            # Regions that the model does not take for objects have boxes too, but no meaning.
            merit = (fits >= _SAME_REGION_OVERLAP) * fits**2 * regions.objectness
            features = regions.features[merit.argmax()] if merit.any() else None
        return Example(track_id, resized(image, TRACKING_SIDE), box, features)

    def candidates(self, image: Image, detector: Detector) -> list[Detection]:
        """Boxes that match by features, pixels or colours, weighed by their colours and size."""
        small = resized(image, TRACKING_SIDE)
        colours = colour_bins(small)
        found = []
        for box, evidence in (
            *self._by_features(image, detector),
            *self._by_pixels(small),
            *self._by_colours(colours),
        ):
            growth = np.log(max(box_area(box), 1e-9) / box_area(self.box)) / _AREA_TOLERANCE
            standing_out = min(self._contrast(colours, box) / self._own_contrast, 1)
            likeness = self._appearance.likeness(colours, box)
            score = evidence * likeness**2 * standing_out * np.exp(-(growth**2) / 2)
            found.append(Detection(box, float(score)))
        likely = [one for one in found if one.score >= _MIN_SCORE]
        return without_repeats(likely, _SAME_BOX_OVERLAP)[:_MAX_CANDIDATES]

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance.of(colour_bins(self.image), self.box)

    @cached_property
    def _is_colourful(self) -> bool:
        return is_colourful(self.image, self.box)

    @cached_property
    def _own_contrast(self) -> float:
        return max(self._contrast(colour_bins(self.image), self.box), 1e-3)

    def _contrast(self, colours: NDArray[np.uint16], box: Box) -> float:
        """How much more of the thing's colours is in a box than round it."""
        inner, outer = (
            self._appearance.belonging[crop(colours, scaled_box(box, s))] for s in (1, 1.6)
        )
        around = (outer.sum() - inner.sum()) / max(outer.size - inner.size, 1)
        return max(float(inner.mean() - around), 0.0)

    def _by_features(self, image: Image, detector: Detector) -> Iterator[tuple[Box, float]]:
        if self.features is None or not isinstance(detector, RegionDetector):
            return
        regions = detector.regions(image)
        if regions.features.shape[1] == len(self.features):
            closeness = regions.features @ self.features
            for index in np.argsort(-closeness)[:_REGIONS_TRIED]:
                yield regions.boxes[index], max(float(closeness[index]), 0.0)

    def _by_pixels(self, image: Image) -> Iterator[tuple[Box, float]]:
        around = scaled_box(self.box, _CONTEXT).clip(0, 1)
        patch, extent = crop(self.image, around), np.array(image.shape[1::-1])
        for scale in _SCALES:
            size = np.maximum(np.rint(np.array(patch.shape[1::-1]) * scale), 2).astype(int)
            if (size > extent).any():
                continue
            fit = cv2.matchTemplate(image, cv2.resize(patch, size.tolist()), cv2.TM_CCOEFF_NORMED)
            within = (self.box - np.tile(around[:2], 2)) / np.tile(box_size(around), 2)
            for corner, value in _peaks(np.nan_to_num(fit), size):
                yield (
                    (np.tile(corner, 2) + within * np.tile(size, 2)) / np.tile(extent, 2),
                    value**4,
                )

    def _by_colours(self, colours: NDArray[np.uint16]) -> Iterator[tuple[Box, float]]:
        if not self._is_colourful:  # Walls and shadows have every grey.
            return
        extent = np.array(colours.shape[::-1])
        size = np.maximum(np.rint(box_size(self.box) * extent), 1).astype(int)
        belonging = self._appearance.belonging.astype(np.float32)[colours]
        richness = cv2.blur(belonging, size.tolist(), borderType=cv2.BORDER_CONSTANT)
        for center, _ in _peaks(richness, size):
            box = np.concatenate([center - size / 2, center + size / 2]) / np.tile(extent, 2)
            yield box.clip(0, 1), _COLOUR_EVIDENCE


def _peaks(values: np.ndarray, size: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The highest places, at least half of `size` apart. It overwrites `values`."""
    reach_x, reach_y = size // 2 + 1
    for _ in range(_PEAKS_TRIED):
        _, best, _, (x, y) = cv2.minMaxLoc(values)
        if best <= 0:
            return
        yield np.array([x, y]), best
        values[max(y - reach_y, 0) : y + reach_y, max(x - reach_x, 0) : x + reach_x] = 0
