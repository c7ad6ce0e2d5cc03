"""The pixels of hands and grippers, with their arms.

A detector sees them poorly: a gripper may score less as a hand than a pen does. But a hand is what
reaches in from the edge of the picture. So a pixel is masked if it differs from the background, is
joined to the edge or to a detected hand, and has one of the colours that such pixels usually have.
That leaves out what the hand carries, unless it is of the hand's colours.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from onlooker.perception.appearance import Appearance, colour_bins, colour_counts, colour_shares
from onlooker.perception.boxes import Box, Detection, crop, scaled_box, share_inside
from onlooker.perception.clip import View
from onlooker.perception.video import Image

HAND = "hand"

_SURE_HAND_SCORE = 0.1
_LIKELY_HAND_SCORE = 0.04
_POSSIBLE_HAND_SCORE = 0.02
_CHANGE = 14
_DEEPEST_SHADOW = 0.6
_UNIT_GAIN = 128  # Gains are bytes, for speed.
_MIN_AREA = 0.004
_ARM_AREA = 0.06
_MIN_COLOUR_SHARE = 0.0005
# Some of what a hand carries gets into its colours, where the detector missed the thing.
_CARRIED_SHARE = 0.25
_BACKGROUND_SHARE = 0.8
_MIN_GLIMPSES = 2
_MOSTLY = 0.6
_BORDER = 0.02
_REACHING_SHARE = 0.25
_SAME_COLOURS = 0.75
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)

Mask = NDArray[np.bool_]


class Glimpse(NamedTuple):
    view: View
    hands: Sequence[Detection]
    objects: Sequence[Box]


@dataclass(frozen=True, eq=False)
class Hands:
    backgrounds: tuple[Image, ...]
    """At half a view's size: the usual picture, and the first and last without their hands."""
    colours: NDArray[np.bool_]
    """For each colour bin, whether it is a hand's."""
    detected: tuple[Box, ...]
    """Where the detector was sure of a hand, which then need not reach the edge."""

    @staticmethod
    def learn(glimpses: Sequence[Glimpse], objects: Sequence[NDArray[np.float64]]) -> Hands:
        """From frames spread over a steady clip, and the histograms of the objects in it."""
        halves = [_halved(glimpse.view.image) for glimpse in glimpses]
        usual = _usual(halves, [glimpse.objects for glimpse in glimpses])
        sure = tuple(d.box for g in glimpses for d in g.hands if d.score >= _SURE_HAND_SCORE)
        backgrounds = [usual]
        for end in (0, -1):
            likely = [d.box for d in glimpses[end].hands if d.score >= _LIKELY_HAND_SCORE]
            reaching = _reaching(halves[end], [usual], likely, _ARM_AREA / 2)
            for box in glimpses[end].objects:
                crop(reaching, box)[:] = False
            backgrounds.append(np.where(reaching[..., None], usual, halves[end]))
        counts = colour_counts(np.zeros(0, np.uint16))
        for glimpse, half in zip(glimpses, halves, strict=True):
            mask = _enlarged(_reaching(half, backgrounds, sure), glimpse.view)
            for box in glimpse.objects:
                crop(mask, scaled_box(box, 1.1))[:] = False
            counts += colour_counts(glimpse.view.colours[mask])
        carried = _CARRIED_SHARE * np.max(objects, axis=0) if objects else 0
        # The table shows as a change too, where something lay on it for most of the clip.
        behind = _BACKGROUND_SHARE * colour_shares(colour_counts(colour_bins(usual)))
        colours = colour_shares(counts) > _MIN_COLOUR_SHARE + np.maximum(carried, behind)
        return Hands(tuple(backgrounds), colours, sure)

    @staticmethod
    def none() -> Hands:
        return Hands((), colour_counts(np.zeros(0, np.uint16)) > 0, ())

    def mask(self, view: View) -> Mask:
        if not self.colours.any():
            return np.zeros(view.image.shape[:2], bool)
        # An arm of the wall's colour does not link its gripper to the edge, so size counts too.
        reaching = _reaching(_halved(view.image), self.backgrounds, self.detected, _ARM_AREA)
        if not reaching.any():
            return _enlarged(reaching, view)
        return _enlarged(reaching, view) & self.colours.take(view.colours)


def is_masked(box: Box, view: View, mask: Mask) -> bool:
    """Whether most of what stands out in a box is a hand's. Fingers fill little of their box."""
    if not crop(mask, box).any():
        return False
    weights = Appearance.of(view.colours, box).belonging[crop(view.colours, box)] ** 2
    return bool((weights * crop(mask, box)).sum() >= _MOSTLY * weights.sum())


def is_detected_hand(found: Detection, view: View, hands: Sequence[Detection]) -> bool:
    """Whether a box is a detected hand or part of one. A hand at rest has no mask to tell by."""

    def shares(box: Box) -> NDArray[np.float64]:
        return colour_shares(colour_counts(crop(view.colours, scaled_box(box, 0.8))))

    for hand in hands:
        if hand.score < _POSSIBLE_HAND_SCORE or share_inside(found.box, hand.box) < _MOSTLY:
            continue
        # Almost anything gets some score as a hand, so one with no arm has to win outright.
        reaches_in = np.abs(hand.box - 0.5).max() > 0.5 - _BORDER
        if (
            hand.score > found.score * (_REACHING_SHARE if reaches_in else 1)
            and np.sqrt(shares(found.box) * shares(hand.box)).sum() >= _SAME_COLOURS
        ):
            return True
    return False


def _usual(images: Sequence[Image], objects: Sequence[Sequence[Box]]) -> Image:
    """The median picture, with what is behind the objects wherever that ever shows."""
    covered = np.zeros(np.shape(images), bool)
    for frame, boxes in zip(covered, objects, strict=True):
        for box in boxes:
            crop(frame, box)[:] = True
    covered &= (~covered).sum(axis=0) >= _MIN_GLIMPSES
    return np.asarray(np.ma.median(np.ma.array(images, mask=covered), axis=0), np.uint8)


def _reaching(
    image: Image, backgrounds: Sequence[Image], detected: Sequence[Box], large: float = 1.0
) -> Mask:
    """What differs from every background, and reaches the edge, fills a box or is large."""
    changed = np.logical_and.reduce([changed_pixels(image, other) for other in backgrounds])
    solid = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, _SPECK)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(solid, _GAP))
    height, width = parts.shape
    left, top, wide, high, area = stats.T
    is_hand = (left == 0) | (top == 0) | (left + wide == width) | (top + high == height)
    is_hand |= area > large * parts.size
    for box in detected:
        inside = crop(parts, box)
        is_hand |= np.bincount(inside.ravel(), minlength=len(area)) > inside.size / 2
    is_hand &= area >= _MIN_AREA * parts.size
    is_hand[0] = False
    return np.asarray(is_hand.take(parts) & (cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _GAP) > 0))


def changed_pixels(image: Image, background: Image) -> Mask:
    """Pixels that differ by more than a shadow, or a change of exposure, would make them."""
    now, usual = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (image, background))
    gain = cv2.divide(now, np.maximum(usual, 1), scale=_UNIT_GAIN)
    samples = gain[::8, ::8].ravel()
    exposure = int(np.partition(samples, samples.size // 2)[samples.size // 2])
    gain = gain.clip(int(_DEEPEST_SHADOW * exposure), min(int(1.1 * exposure), 255))
    lit = cv2.multiply(background, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), scale=1 / _UNIT_GAIN)
    red, green, blue = cv2.split(cv2.absdiff(image, lit))
    return np.asarray(np.maximum(np.maximum(red, green), blue) > _CHANGE)


def _halved(image: Image) -> Image:
    height, width = image.shape[:2]
    size = (max(width // 2, 1), max(height // 2, 1))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _enlarged(mask: Mask, view: View) -> Mask:
    size = view.image.shape[1::-1]
    return np.asarray(cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0)
