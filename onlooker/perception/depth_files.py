"""A demonstration's depth images, as 16-bit PNG files of millimetres."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from onlooker.core.errors import OnlookerError

Millimetres = NDArray[np.uint16]
"""Height x width, and 0 where there is no reading."""

_PLAUSIBLE_METRES = (0.05, 20.0)
_FARTHEST = np.iinfo(np.uint16).max


def in_millimetres(depth: np.ndarray, unit: Literal["m", "mm"] | None = None) -> Millimetres:
    """Integers are millimetres and floats are metres, unless `unit` says otherwise."""
    unit = unit or ("m" if depth.dtype.kind == "f" else "mm")
    values = depth.astype(np.float32) * (1000 if unit == "m" else 1)
    readings = np.isfinite(values) & (values > 0)
    if (sample := values[::4, ::4][readings[::4, ::4]]).size:
        metres = float(np.median(sample)) / 1000
        if not _PLAUSIBLE_METRES[0] <= metres <= _PLAUSIBLE_METRES[1]:
            raise OnlookerError(
                f"The depth is implausible: read in {unit}, the scene is {metres:.4g} m away. "
                f"Set depth_unit to '{'mm' if unit == 'm' else 'm'}'."
            )
    return np.where(readings & (values <= _FARTHEST), values.round(), 0).astype(np.uint16)


def write_depth(folder: Path, frame: int, depth: Millimetres) -> None:
    folder.mkdir(exist_ok=True)
    Image.fromarray(depth).save(folder / f"{frame:06d}.png", compress_level=1)


def read_depth(folder: Path, frame: int) -> NDArray[np.float32]:
    """Metres, and 0 where there is no reading."""
    path = folder / f"{frame:06d}.png"
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return np.asarray(image, np.float32) / np.float32(1000)
    except (OSError, SyntaxError) as error:
        raise OnlookerError(
            f"{path} cannot be read ({error}). Restore it, or record the episode again."
        ) from error
