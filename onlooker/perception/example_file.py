"""Examples as a file, kept beside the graphs or the reward that were made with them."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image

from onlooker.core.errors import OnlookerError
from onlooker.core.files import read_json, write_json
from onlooker.perception.boxes import box_area
from onlooker.perception.datasets.image_files import UNREADABLE_IMAGE

if TYPE_CHECKING:
    from onlooker.perception.examples import Example

EXAMPLES = "examples.json"
FORMAT_VERSION = 1


def write_examples(folder: Path, examples: Sequence[Example]) -> None:
    """With none, the file is removed: an old one would no longer fit the graphs."""
    if examples:
        content = {"format_version": FORMAT_VERSION, "examples": list(map(_plain, examples))}
        write_json(folder / EXAMPLES, content)
    else:
        (folder / EXAMPLES).unlink(missing_ok=True)


def read_examples(folder: Path) -> list[Example]:
    path = folder / EXAMPLES
    if not path.exists():
        return []
    content = read_json(path, FORMAT_VERSION)
    try:
        return [_example(fields) for fields in content["examples"]]
    except UNREADABLE_IMAGE as error:
        raise OnlookerError(
            f"{path} is damaged ({error!r}). Restore it from a copy, or detect again."
        ) from error


def _plain(example: Example) -> dict[str, Any]:
    png = BytesIO()
    PIL.Image.fromarray(example.image).save(png, "PNG")
    return {
        "track_id": example.track_id,
        "box": example.box.tolist(),
        "features": None if example.features is None else example.features.tolist(),
        "png": b64encode(png.getvalue()).decode(),
    }


def _example(fields: dict[str, Any]) -> Example:
    from onlooker.perception.examples import Example  # OpenCV needs a GL library.

    picture = PIL.Image.open(BytesIO(b64decode(fields["png"])), formats=["PNG"])
    box = np.array(fields["box"], float).reshape(4)
    if not np.isfinite(box).all() or box_area(box.clip(0, 1)) == 0:
        raise ValueError("its box is empty")
    features = fields["features"]
    return Example(
        str(fields["track_id"]),
        np.array(picture.convert("RGB")),
        box,
        None if features is None else np.array(features, np.float32).ravel(),
    )
