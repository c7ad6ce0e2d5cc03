"""The camera's own motion, measured on the background so that it can be taken out.

Every frame is matched to the first, not to the one before it, so errors do not add up.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from onlooker.perception.boxes import Box, box_center, box_size, crop
from onlooker.perception.video import Image

_CELLS = (9, 12)
_MIN_CORNER = 4e-5
_MIN_POINTS = 10
_WINDOW_PIXELS = (21, 21)
_SHADOW_PIXELS = (21, 21)
_LOOSE_PIXELS = 2.0
_TIGHT_PIXELS = 1.0
_MAX_MISMATCH = 14.0
# The points that agree must be a fair share of all, and wider spread than one moving thing.
_MIN_AGREEING = 0.12
_PLAINLY_AGREEING = 0.5
_MIN_SPREAD = 0.2
_STILL = 0.004
_MAX_SHAKE = 0.2
_MAX_LOST_SHARE = 0.5
_BORDER = 0.01
_PROBES = np.array(list(product((0.2, 0.8), repeat=2)))


@dataclass(frozen=True, eq=False)
class Shake:
    times: NDArray[np.float64]
    to_first: NDArray[np.float64] | None
    """For each time, the homography to the first frame in image fractions. None changes nothing."""
    size: float
    """The furthest that the picture strayed from the first frame, as a fraction of the image."""
    travels: bool = False
    """The camera moved too far for its motion to be taken out."""

    @staticmethod
    def none(times: NDArray[np.float64]) -> Shake:
        return Shake(times, None, 0.0)

    def steady_image(self, index: int, image: Image) -> Image:
        if self.to_first is None:
            return image
        height, width = image.shape[:2]
        to_pixels = _to_pixels(width, height)
        matrix = to_pixels @ self.to_first[index] @ np.linalg.inv(to_pixels)
        return np.asarray(
            cv2.warpPerspective(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        )

    def steady_box(self, index: int, box: Box) -> Box:
        return box if self.to_first is None else _moved(box, self.to_first[index])

    def filmed_box(self, index: int, box: Box) -> Box:
        """The inverse of `steady_box`."""
        return box if self.to_first is None else _moved(box, np.linalg.inv(self.to_first[index]))


def measure_shake(
    times: NDArray[np.float64], grays: Iterable[NDArray[np.uint8]], moving: Sequence[Box] = ()
) -> Shake:
    """`moving` are places in the first frame, such as hands, that are no background."""
    frames = iter(grays)
    first = _detail(next(frames))
    points = _spread_corners(first, moving)
    if len(points) < 3 * _MIN_POINTS:  # Hands that move will then be outvoted, or nothing is done.
        points = _spread_corners(first, ())
    if len(points) < _MIN_POINTS:
        return Shake.none(times)
    to_pixels = _to_pixels(*first.shape[::-1])
    from_first = np.tile(np.eye(3), (len(times), 1, 1))
    lost = 0
    for index, gray in enumerate(frames, 1):
        found = _match(first, _detail(gray), points, from_first[index - 1])
        from_first[index] = from_first[index - 1] if found is None else found
        lost += found is None
    to_first = np.linalg.inv(to_pixels) @ np.linalg.inv(from_first) @ to_pixels
    strays = [np.linalg.norm(_mapped(h, _PROBES) - _PROBES, axis=1).mean() for h in to_first]
    size = float(median_filter(strays, 5).max())
    travels = size > _MAX_SHAKE or lost > _MAX_LOST_SHARE * len(times)
    return Shake(times, None if travels or size < _STILL else to_first, size, travels)


def _detail(gray: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Without the slow changes of light, by which a passing shadow would seem to move things."""
    return np.asarray(cv2.addWeighted(gray, 1.5, cv2.blur(gray, _SHADOW_PIXELS), -1.5, 128))


def _spread_corners(gray: NDArray[np.uint8], moving: Sequence[Box]) -> NDArray[np.float32]:
    """The best corner of each cell of a grid, so that a plain table outvotes a detailed arm."""
    strength = cv2.cornerMinEigenVal(gray, 7)
    for box in moving:
        crop(strength, box)[:] = 0
    height, width = gray.shape
    margin = _WINDOW_PIXELS[0] // 2
    if min(height, width) < 2 * margin + max(_CELLS):
        return np.zeros((0, 2), np.float32)
    rows = np.linspace(margin, height - margin, _CELLS[0] + 1).astype(int)
    columns = np.linspace(margin, width - margin, _CELLS[1] + 1).astype(int)
    corners = []
    for row, column in np.ndindex(*_CELLS):
        cell = strength[rows[row] : rows[row + 1], columns[column] : columns[column + 1]]
        _, best, _, (x, y) = cv2.minMaxLoc(cell)
        if best > _MIN_CORNER:
            corners.append((columns[column] + x, rows[row] + y))
    return np.array(corners, np.float32).reshape(-1, 2)


def _match(
    first: NDArray[np.uint8], gray: NDArray[np.uint8], points: np.ndarray, guess: np.ndarray
) -> NDArray[np.float64] | None:
    """The homography from the first frame to this one, in pixels, if the background shows it."""
    best, most = guess, 0
    # Coarse levels reach far, but a passing arm spoils them, so they are the second try.
    for levels in (1, 3):
        moved, found, mismatch = cv2.calcOpticalFlowPyrLK(
            first,
            gray,
            points,
            _mapped(guess, points).astype(np.float32),
            winSize=_WINDOW_PIXELS,
            maxLevel=levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        kept = (found.ravel() > 0) & (mismatch.ravel() < _MAX_MISMATCH)
        matrix, agreeing = _fit(points[kept], moved[kept], gray.shape[::-1])
        if agreeing > most:
            best, most = matrix, agreeing
        if most >= _PLAINLY_AGREEING * len(points):
            break
    return best if most >= _MIN_AGREEING * len(points) else None


def _fit(start: np.ndarray, end: np.ndarray, extent: Sequence[int]) -> tuple[np.ndarray, int]:
    """A homography, and how many of the points agree with it."""
    none = (np.eye(3), 0)
    if len(start) < _MIN_POINTS:
        return none
    rigid, _ = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=1.0)
    if rigid is None:
        return none
    matrix = np.vstack([rigid, [0, 0, 1]])
    # These tie the perspective terms down where the background has no points.
    ties = _PROBES * extent
    tied = _mapped(matrix, ties)
    for tolerance in (_LOOSE_PIXELS, _TIGHT_PIXELS):
        agree = np.linalg.norm(_mapped(matrix, start) - end, axis=1) < tolerance
        if agree.sum() < _MIN_POINTS:
            return none
        matrix, _ = cv2.findHomography(
            np.vstack([start[agree], ties]), np.vstack([end[agree], tied])
        )
        if matrix is None:
            return none
    spread = np.linalg.norm((start[agree] / extent).std(axis=0))
    return (matrix, int(agree.sum())) if spread >= _MIN_SPREAD else none


def _moved(box: Box, matrix: np.ndarray) -> Box:
    center = _mapped(matrix, box_center(box)[None])[0]
    moved = np.concatenate([center - box_size(box) / 2, center + box_size(box) / 2]).clip(0, 1)
    # An edge that the border cuts is not where the thing ends, and has to stay known as such.
    return np.where(np.abs(box - 0.5) > 0.5 - _BORDER, box, moved)


def _mapped(matrix: np.ndarray, points: np.ndarray) -> NDArray[np.float64]:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(float), matrix)[0], float)


def _to_pixels(width: int, height: int) -> NDArray[np.float64]:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
