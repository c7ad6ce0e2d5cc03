"""Single colour and depth images, from a file or from bytes inside a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, MALFORMED_ARRAY, check_size
from onlooker.perception.video import Image, check_resolution

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
DEPTH_SUFFIXES = (*IMAGE_SUFFIXES, ".npy")
UNREADABLE_IMAGE = (*MALFORMED, SyntaxError, Pillow.DecompressionBombError)

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")


def read_colour_image(path: Path, embedded: bytes | None = None) -> Image:
    with _opened(path, embedded) as image:
        if _is_deep(image):
            raise OnlookerError(
                f"{path} has one channel of more than 8 bits, as depth images do. Give the folder "
                "of colour images, or one that holds both as rgb/ and depth/."
            )
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_depth_image(path: Path, embedded: bytes | None = None) -> np.ndarray:
    """The values as they are stored, in whatever unit."""
    if path.suffix.lower() == ".npy":
        return _read_array(path)
    with _opened(path, embedded) as image:
        if not _is_deep(image):
            raise OnlookerError(
                f"{path} has 8 bits a channel, so it holds a picture of depth and no distances. "
                "Save depth as 16-bit PNG, or import with --depth none."
            )
        return np.asarray(image)


def _is_deep(image: Pillow.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _read_array(path: Path) -> np.ndarray:
    try:
        depth = np.lib.format.open_memmap(path, mode="r").squeeze()
        if depth.ndim != 2 or depth.dtype.kind not in "uif":
            raise ValueError(f"it holds {depth.dtype} of shape {depth.shape}")
    except MALFORMED_ARRAY as error:
        raise OnlookerError(
            f"{path} is no depth image ({error}). Save an array of height x width numbers."
        ) from error
    check_resolution(path, depth.shape[1], depth.shape[0])
    return np.array(depth)


@contextmanager
def _opened(path: Path, embedded: bytes | None) -> Iterator[Pillow.Image]:
    try:
        if embedded is None:
            check_size(path)
        with Pillow.open(
            path if embedded is None else BytesIO(embedded), formats=_FORMATS
        ) as image:
            check_resolution(path, *image.size)
            yield image
    except UNREADABLE_IMAGE as error:
        cause = "is damaged or not an image" if embedded is None else "holds a damaged image"
        raise OnlookerError(f"{path} {cause} ({error}). Copy it again, or remove it.") from error
