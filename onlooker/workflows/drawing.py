"""What plots, reports, films and the viewer share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


def save_plot(figure: Figure, path: Path, dpi: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as temporary:
            figure.savefig(temporary, dpi=dpi)
    except OSError as error:
        raise OnlookerError(
            f"{path} cannot be written ({error.strerror}). Choose another --out."
        ) from error
