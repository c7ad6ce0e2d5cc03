"""Colours in an object's name, which pixels can confirm better than a detector can."""

from __future__ import annotations

import cv2

from onlooker.perception.boxes import Box, crop, scaled_box
from onlooker.perception.video import Image

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white")

# Centre and half-width in degrees. They overlap, as people's names for colours do.
HUES = {
    "red": (0, 30),
    "orange": (25, 25),
    "yellow": (50, 28),
    "green": (125, 65),
    "blue": (215, 45),
    "purple": (285, 45),
    "pink": (335, 45),
}
_MIN_SATURATION = 0.2
_MIN_CHROMA = 15
_MAIN_SHARE = 0.4

SOME_COLOUR = 0.05


def recolourings(name: str) -> list[str]:
    """The name with its colour word swapped for each colour."""
    words = name.split()
    return [
        " ".join(colour if word == own else word for word in words)
        for own in words
        if own in COLOURS
        for colour in COLOURS
    ]


def could_have_colour(name: str, pixels: Image, share: float = SOME_COLOUR) -> bool:
    """False if the name begins with a colour that less than `share` of these pixels have."""
    first, _, rest = name.partition(" ")
    return first not in HUES or not rest or _share(first, pixels) >= share


def main_colours(pixels: Image) -> list[str]:
    """The words that fit much of these pixels."""
    return [word for word in HUES if _share(word, pixels) >= _MAIN_SHARE]


def is_colourful(image: Image, box: Box) -> bool:
    """Whether the middle of a box has a hue, as white, grey and black have not."""
    return bool(main_colours(crop(image, scaled_box(box, 0.6))))


def _share(word: str, pixels: Image) -> float:
    center, half_width = HUES[word]
    hue, saturation, value = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV).astype(float).T
    saturation /= 255
    coloured = (saturation >= _MIN_SATURATION) & (saturation * value >= _MIN_CHROMA)
    near = abs((2 * hue - center + 180) % 360 - 180) <= half_width
    return float((coloured & near).mean())
