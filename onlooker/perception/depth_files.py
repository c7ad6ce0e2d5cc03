"""A demonstration's depth images, as 16-bit PNG files of millimetres."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from onlooker.core.errors import OnlookerError
from onlooker.perception.datasets.image_files import UNREADABLE_IMAGE
from onlooker.perception.mug.depth import Unit
from onlooker.perception.video import check_resolution

Millimetres = NDArray[np.uint16]
"""Height x width, and 0 where there is no reading."""

_PLAUSIBLE_METRES = (0.05, 20.0)
_FARTHEST = np.iinfo(np.uint16).max


def in_millimetres(depth: np.ndarray, unit: Unit | None = None) -> Millimetres:
    """Integers are millimetres and floats are metres, unless `unit` says otherwise."""
    unit = unit or ("m" if depth.dtype.kind == "f" else "mm")
    metres_per_unit = 1.0 if unit == "m" else 0.001
    if (metres := implausible_distance(depth, metres_per_unit)) is not None:
        raise OnlookerError(
            f"The depth is implausible: read in {unit}, the scene is {metres:.4g} m away. "
            f"Set depth_unit to '{'mm' if unit == 'm' else 'm'}'."
        )
    return scaled_to_millimetres(depth, metres_per_unit)


def implausible_distance(depth: np.ndarray, metres_per_unit: float) -> float | None:
    """The median reading in metres, if no scene is that near or far."""
    sample = depth[::4, ::4]
    readings = sample[np.isfinite(sample) & (sample > 0)]
    if not readings.size:
        return None
    metres = float(np.median(readings)) * metres_per_unit
    return None if _PLAUSIBLE_METRES[0] <= metres <= _PLAUSIBLE_METRES[1] else metres


def scaled_to_millimetres(depth: np.ndarray, metres_per_unit: float) -> Millimetres:
    if depth.dtype == np.uint16 and metres_per_unit == 0.001:
        return depth
    values = depth.astype(np.float32) * (1000 * metres_per_unit)
    return np.where((values > 0) & (values <= _FARTHEST), values.round(), 0).astype(np.uint16)


def write_depth(folder: Path, frame: int, depth: Millimetres) -> None:
    folder.mkdir(exist_ok=True)
    # Pillow tries every filter on every row, and takes twice as long.
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width = depth.shape
    encoder.pix_fmt, encoder.thread_count = "gray16be", 1
    encoder.options = {"compression_level": "1", "pred": "up"}
    image = av.VideoFrame.from_ndarray(np.ascontiguousarray(depth), "gray16be")
    packets = encoder.encode(image) + encoder.encode(None)
    (folder / f"{frame:06d}.png").write_bytes(b"".join(map(bytes, packets)))


def read_depth(folder: Path, frame: int) -> NDArray[np.float32]:
    """Metres, and 0 where there is no reading."""
    path = folder / f"{frame:06d}.png"
    try:
        with Image.open(path, formats=["PNG"]) as image:
            check_resolution(path, *image.size)
            return np.asarray(image, np.float32) / np.float32(1000)
    except UNREADABLE_IMAGE as error:
        raise OnlookerError(
            f"{path} cannot be read ({error}). Restore it, or record the episode again."
        ) from error
