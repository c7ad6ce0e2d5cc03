"""What reports, films and the viewer draw alike: the colours, and a map of heights."""

import numpy as np

INK = "#1b2330"

_STAGE_COLOURS = ("#2563eb", "#e8700a", "#0d9b73", "#9340d5", "#d6286b", "#7a6a12")


def stage_colour(stage: int) -> str:
    return _STAGE_COLOURS[stage % len(_STAGE_COLOURS)]


def height_picture(heights: np.ndarray) -> np.ndarray:
    """A small map of heights as an RGB picture 160 pixels wide, with y upwards."""
    shades = np.where(heights > 0, 0.25 + 0.75 * heights / max(heights.max(), 1e-6), 0)[::-1]
    picture = np.array([27, 35, 48]) + shades[..., None] * np.array([215, 195, 120])
    zoom = 160 // heights.shape[1]
    return np.asarray(picture.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1))
