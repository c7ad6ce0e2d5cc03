"""Carries a box from one frame to the next with optical flow."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.perception.appearance import Appearance
from onlooker.perception.boxes import Box, box_center, box_size, crop, scaled_box
from onlooker.perception.clip import View

_GRID = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 9)] * 2), axis=-1).reshape(-1, 2)
_WINDOW_PIXELS = (11, 11)
_MAX_ROUND_TRIP_PIXELS = 1.0
_MIN_POINTS = 5
_MAX_ZOOM = 1.05
_SEARCH_SCALE = 4.0
# A search by colour is coarse, so it has to beat the flow clearly.
_SEARCH_MARGIN = 0.15

Hidden = tuple[NDArray[np.bool_], NDArray[np.bool_]]
"""The pixels that hands cover, before and after."""


def carry(
    box: Box, before: View, after: View, appearance: Appearance, hidden: Hidden
) -> tuple[Box, float]:
    """Where the box is in the next frame, and how much it looks like the object there."""
    flowed = _by_flow(box, before, after, appearance, hidden)
    likeness = appearance.likeness(after.colours, flowed, hidden[1])
    if likeness < appearance.likeness(before.colours, box, hidden[0]) - _SEARCH_MARGIN:
        found = _by_colour(box, after, appearance, hidden[1])
        found_likeness = appearance.likeness(after.colours, found, hidden[1])
        # Colours that were there already belong to something else.
        already = appearance.likeness(before.colours, found)
        if found_likeness > max(likeness, already) + _SEARCH_MARGIN:
            return found, found_likeness
    return flowed, likeness


def _by_flow(box: Box, before: View, after: View, appearance: Appearance, hidden: Hidden) -> Box:
    extent = np.array(before.gray.shape[::-1])
    visible = box.clip(0, 1)
    start = ((visible[:2] + _GRID * box_size(visible)) * extent - 0.5).clip(0, extent - 1)
    end = _lucas_kanade(before, after, start)
    round_trip = np.linalg.norm(_lucas_kanade(after, before, end) - start, axis=1)
    kept = (round_trip < _MAX_ROUND_TRIP_PIXELS) & ((end >= 0) & (end <= extent - 1)).all(axis=1)
    start, end = start[kept], end[kept]
    # Points on a hand, or on the table behind, must not drag the box along.
    weights = _belonging(appearance, before, start, hidden[0])
    weights *= _belonging(appearance, after, end, hidden[1])
    kept = weights > 0.25 * appearance.belonging.max() ** 2
    if kept.sum() < _MIN_POINTS:
        return box
    start, end = start[kept], end[kept]
    first, second = np.triu_indices(len(start), 1)
    spans = [np.linalg.norm(points[first] - points[second], axis=1) for points in (start, end)]
    long = spans[0] >= max(np.median(spans[0]), 1e-6)
    zoom = float(np.median(spans[1][long] / spans[0][long])) if long.any() else 1.0
    zoom = min(max(zoom, 1 / _MAX_ZOOM), _MAX_ZOOM)
    center = box_center(box) * extent - 0.5
    shift = np.median(end - center - zoom * (start - center), axis=0) / extent
    return np.asarray(scaled_box(box, zoom) + np.tile(shift, 2))


def _lucas_kanade(before: View, after: View, points: np.ndarray) -> NDArray[np.float64]:
    """Where the points went. Those that were lost are put far outside the image."""
    guess = points.astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before.gray, after.gray, guess, guess.copy(), winSize=_WINDOW_PIXELS, maxLevel=2
    )
    return np.where(found.reshape(-1, 1), moved, -1e3).astype(float)


def _belonging(
    appearance: Appearance, view: View, points: np.ndarray, hidden: NDArray[np.bool_]
) -> NDArray[np.float64]:
    x, y = np.rint(points).astype(int).T
    return np.asarray(appearance.belonging[view.colours[y, x]] * ~hidden[y, x])


def _by_colour(box: Box, view: View, appearance: Appearance, hidden: NDArray[np.bool_]) -> Box:
    """The nearby place richest in the object's colours, for jumps too long for optical flow."""
    height, width = view.gray.shape
    window = crop(view.gray, box).shape[::-1]
    belonging = appearance.belonging.astype(np.float32)[view.colours] * ~hidden
    richness = cv2.blur(belonging, window, borderType=cv2.BORDER_CONSTANT)
    reach = box_size(box).max() * _SEARCH_SCALE
    x, y = (np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height
    dx, dy = x - box_center(box)[0], y - box_center(box)[1]
    nearness = np.outer(np.exp(-((dy / reach) ** 2)), np.exp(-((dx / reach) ** 2)))
    row, column = np.unravel_index(np.argmax(richness * nearness), richness.shape)
    return np.asarray(box + np.tile([dx[column], dy[row]], 2))
