"""Turns a prompt into an example: finds its frame, and the box of the thing under a point."""

from __future__ import annotations

from itertools import islice

import cv2
import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.perception.boxes import Box, Detector, RegionDetector, box_area, share_inside
from onlooker.perception.clip import TRACKING_SIDE, kept_frames, resized
from onlooker.perception.examples import Example
from onlooker.perception.prompts import Prompt
from onlooker.perception.store import Episode
from onlooker.perception.video import Image

_MAX_AREA = 0.4
_MIN_AREA = 1e-4
_MIN_OBJECTNESS = 0.01
_MIN_PATCH_INSIDE = 0.6
# Lightness, a and b. Faces of one thing differ mostly in lightness.
_TOLERANCE = (35, 12, 12)


def frame_at(episode: Episode, time: float) -> tuple[float, Image]:
    """Of the frames that are tracked, the nearest to `time` after the first, with its own time."""
    kept = np.array(kept_frames(episode.times))
    index = int(kept[np.abs(episode.times[kept] - episode.times[0] - time).argmin()])
    return float(episode.times[index]), next(islice(episode.frames(), index, None))


def example_of(
    track_id: str, prompt: Prompt, episode: Episode, detector: Detector
) -> tuple[Example, float]:
    """The example, and the time of its frame."""
    time, image = frame_at(episode, prompt.time)
    place = prompt.place(episode)
    box = place if len(place) == 4 else box_under(place, image, detector)
    if box is None:
        raise OnlookerError(
            f"{prompt.flag} is on nothing that stands out from its surroundings. Give a box round "
            "the thing, as NAME@LEFT,TOP,RIGHT,BOTTOM."
        )
    return Example.of(track_id, image, box, detector), time


def box_under(point: np.ndarray, image: Image, detector: Detector) -> Box | None:
    """The detector's box that best holds the patch of colour at a point, or else the patch's."""
    patch = _patch_of_colour(point, resized(image, TRACKING_SIDE))
    is_thing = _MIN_AREA <= box_area(patch) <= _MAX_AREA
    best, best_merit = patch if is_thing else None, 0.0
    if isinstance(detector, RegionDetector):
        regions = detector.regions(image)
        for box, objectness in zip(regions.boxes, regions.objectness, strict=True):
            holds_point = (box[:2] < point).all() and (point < box[2:]).all()
            if not holds_point or objectness < _MIN_OBJECTNESS or box_area(box) > _MAX_AREA:
                continue
            # A pale thing's patch runs out over a pale table, and then says nothing.
            inside = share_inside(patch, box) if is_thing else 1.0
            # What a small thing lies on holds the point too, and is plainer to the detector.
            merit = (
                objectness / np.sqrt(box_area(box)) * (1 if inside >= _MIN_PATCH_INSIDE else 0.3)
            )
            if merit > best_merit:
                best, best_merit = box, merit
    return best


def _patch_of_colour(point: np.ndarray, image: Image) -> Box:
    extent = np.array(image.shape[1::-1])
    seed = np.minimum(point * extent, extent - 1).astype(int).tolist()
    lab = cv2.cvtColor(cv2.medianBlur(image, 3), cv2.COLOR_RGB2Lab)
    mask = np.zeros((extent[1] + 2, extent[0] + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    *_, filled = cv2.floodFill(lab, mask, seed, (0, 0, 0), _TOLERANCE, _TOLERANCE, flags)
    x, y, width, height = filled
    return np.asarray(np.array([x, y, x + width, y + height]) / np.tile(extent, 2))
