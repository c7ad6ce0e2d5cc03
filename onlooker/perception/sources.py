"""Finds the recordings among the paths that a user gives."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.perception.video import Frame, Image, check_length, check_resolution, read_video

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp"),
    *(".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv"),
)
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_FPS = 1000

_IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")


@dataclass(frozen=True)
class Recording:
    """A video file, or a folder of `images` taken at `fps`."""

    path: Path
    images: tuple[Path, ...] = ()
    fps: float = 0.0

    def frames(self) -> Iterator[Frame]:
        count = 0
        for frame in self._image_frames() if self.images else read_video(self.path):
            count += 1
            yield frame
        if count < 2:
            raise OnlookerError(
                f"{self.path} has only one frame, so nothing can move in it. Give a video, or a "
                "folder with an image for each frame."
            )

    def _image_frames(self) -> Iterator[Frame]:
        shape = None
        for index, path in enumerate(self.images):
            image = _read_image(path)
            shape = shape or image.shape
            if image.shape != shape:
                raise OnlookerError(
                    f"{path} is {image.shape[1]} x {image.shape[0]}, but {self.images[0].name} is "
                    f"{shape[1]} x {shape[0]}. Keep only one recording's frames in a folder."
                )
            yield Frame(index / self.fps, image)


def find_recordings(paths: Sequence[Path], fps: float | None = None) -> list[Recording]:
    """The recordings in the order given, each once. `fps` is the rate of image folders."""
    if not paths:
        raise OnlookerError("Nothing to import. Give videos, or folders of videos or images.")
    if fps is not None and not (math.isfinite(fps) and 0 < fps <= MAX_FPS):
        raise OnlookerError(f"--fps is {fps}. Give a rate above 0 and up to {MAX_FPS}.")
    recordings: dict[Path, Recording] = {}
    for path in paths:
        for recording in _recordings_at(path, fps):
            recordings.setdefault(recording.path.resolve(), recording)
    return list(recordings.values())


def _recordings_at(path: Path, fps: float | None) -> list[Recording]:
    if not path.exists():
        raise OnlookerError(f"{path} does not exist. Give the path of a video or a folder.")
    if not path.is_dir():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise OnlookerError(f"{path} is one image. Give the folder of frames, with --fps.")
        return [Recording(path)]
    if videos := [file for files in _file_groups(path, VIDEO_SUFFIXES, set()) for file in files]:
        return [Recording(video) for video in videos]
    groups = _file_groups(path, IMAGE_SUFFIXES, set(), at_least=2)
    if not groups:
        raise OnlookerError(
            f"{path} holds no videos ({' '.join(VIDEO_SUFFIXES)}) and no sequence of images "
            f"({' '.join(IMAGE_SUFFIXES)}). Give another folder, or name the files."
        )
    if fps is None:
        raise OnlookerError(
            f"{path} holds images, which have no times. Give their rate with --fps."
        )
    for images in groups:
        check_length(images[0].parent, len(images) / fps, len(images))
    return [Recording(images[0].parent, tuple(images), fps) for images in groups]


def _file_groups(
    folder: Path, suffixes: Sequence[str], visited: set[Path], at_least: int = 1
) -> list[list[Path]]:
    """A folder's own files of that kind or, if it has none, those of each subfolder."""
    if folder.resolve() in visited:  # Links can form a loop.
        return []
    visited.add(folder.resolve())
    contents = sorted(folder_contents(folder), key=_natural_order)
    files = [path for path in contents if path.suffix.lower() in suffixes and not path.is_dir()]
    if len(files) >= at_least:
        return [files]
    subfolders = filter(Path.is_dir, contents)
    return [
        group for path in subfolders for group in _file_groups(path, suffixes, visited, at_least)
    ]


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _read_image(path: Path) -> Image:
    try:
        with Pillow.open(path, formats=_IMAGE_FORMATS) as image:
            check_resolution(path, *image.size)
            if image.mode.startswith(("I", "F")):
                raise OnlookerError(
                    f"{path} has one channel of more than 8 bits, as depth images do. "
                    "Give the folder of colour images."
                )
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError) as error:
        raise OnlookerError(
            f"{path} is damaged or not an image ({error}). Copy it again, or remove it."
        ) from error
