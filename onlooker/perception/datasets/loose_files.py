"""Videos and folders of images, each with the depth that is named like it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.perception.datasets.calibration_file import user_calibration
from onlooker.perception.datasets.image_files import (
    DEPTH_SUFFIXES,
    IMAGE_SUFFIXES,
    read_colour_image,
    read_depth_image,
)
from onlooker.perception.datasets.names import (
    choose,
    listed,
    mentions,
    natural_order,
    subject,
    words,
)
from onlooker.perception.datasets.recording import NO_DEPTH, Choices, Recording, Shot
from onlooker.perception.store import is_demonstrations
from onlooker.perception.video import (
    Frame,
    check_length,
    holds_depth,
    read_depth_video,
    read_video,
)

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp"),
    *(".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv"),
)


@dataclass(frozen=True)
class Stream:
    """A video file or a folder's `images`, of colour or of depth, found under `root`."""

    path: Path
    root: Path
    images: tuple[Path, ...] = field(default=(), hash=False)

    @property
    def first_file(self) -> Path:
        return self.images[0] if self.images else self.path

    @property
    def name(self) -> str:
        return self.path.relative_to(self.root).as_posix()

    @property
    def stem(self) -> str:
        return str(self.path.absolute() if self.images else self.path.absolute().with_suffix(""))

    @property
    def depth_mentions(self) -> int:
        """Counted, because a folder far above may have the word in its name too."""
        return words(str(self.first_file.absolute())).count("depth")


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    files = (path for path in folder_contents(folder) if path.suffix.lower() in suffixes)
    return sorted((path for path in files if not path.is_dir()), key=natural_order)


def video_streams(folder: Path, root: Path) -> list[Stream]:
    videos = [Stream(path, root) for path in files_in(folder, VIDEO_SUFFIXES)]
    if not videos or is_demonstrations(folder.parent):
        return videos
    return videos + _depth_subfolders(folder, root)


def image_streams(folder: Path, root: Path) -> list[Stream]:
    named_depth = mentions(f"{folder.parent.name} {folder.name}", "depth")
    files = files_in(folder, DEPTH_SUFFIXES)
    depths = [path for path in files if mentions(path.stem, "depth")]
    others = [path for path in files if not mentions(path.stem, "depth")]
    images = [path for path in others if path.suffix.lower() in IMAGE_SUFFIXES]
    groups = [images or (others if named_depth else []), depths]
    streams = [Stream(folder, root, tuple(group)) for group in groups if len(group) > 1]
    return streams and streams + _depth_subfolders(folder, root)


def paired_recordings(streams: Sequence[Stream], choices: Choices) -> dict[Stream, Recording]:
    """A recording for each colour stream of the chosen camera."""
    depths = _depths_by_colour(streams)
    chosen = [colour for colour in depths if _is_chosen(colour, choices)]
    if depths and not chosen:
        raise OnlookerError(
            f"No video or folder in {streams[0].root} has {choices.camera!r} in its name. Found: "
            f"{listed(colour.name for colour in depths)}. Give --camera a part of those names."
        )
    return {colour: _recording(colour, depths[colour], choices) for colour in chosen}


def _depth_subfolders(folder: Path, root: Path) -> list[Stream]:
    named = [path for path in folder_contents(folder) if mentions(path.name, "depth")]
    found = [Stream(path, root, tuple(files_in(path, DEPTH_SUFFIXES))) for path in named]
    return [stream for stream in found if len(stream.images) > 1]


def _depths_by_colour(streams: Sequence[Stream]) -> dict[Stream, list[Stream]]:
    groups: dict[tuple[str, ...], list[Stream]] = defaultdict(list)
    for stream in {stream.first_file.absolute(): stream for stream in streams}.values():
        groups[subject(stream.stem)].append(stream)
    pairs: dict[Stream, list[Stream]] = {}
    for group in groups.values():
        least = min(stream.depth_mentions for stream in group)
        depths = [stream for stream in group if stream.depth_mentions > least]
        pairs |= {stream: depths for stream in group if stream not in depths}
    # A plain `depth` goes with the only video of its folder, whatever that is called.
    for stream in [each for each in pairs if words(Path(each.stem).name) == ["depth"]]:
        beside = [each for each in pairs if each.path.parent == stream.path.parent]
        if len(beside) == 2:
            beside.remove(stream)
            pairs[beside[0]] = [*pairs[beside[0]], stream]
            del pairs[stream]
    # Beside videos, other folders of images are no recordings.
    filmed = {stream.path.parent for stream in pairs if not stream.images}
    return {
        stream: depths
        for stream, depths in pairs.items()
        if not (stream.images and stream.path != stream.root and stream.path.parent in filmed)
    }


def _is_chosen(colour: Stream, choices: Choices) -> bool:
    name = f"{colour.root.absolute().name}/{colour.name}"
    return choices.camera is None or mentions(name, choices.camera)


def _recording(colour: Stream, depths: Sequence[Stream], choices: Choices) -> Recording:
    if colour.images:
        if choices.fps is None:
            raise OnlookerError(
                f"{colour.path} holds images, which have no times. Give their rate with "
                "`onlooker import --fps`."
            )
        check_length(colour.path, len(colour.images) / choices.fps, len(colour.images))
    elif mentions(colour.path.name, "depth") and holds_depth(colour.path):
        raise OnlookerError(
            f"{colour.path} holds depth, and no colour video is named like it. Give both, "
            "named as take1.mp4 and take1_depth.mkv are."
        )
    depth = None
    if choices.depth != NO_DEPTH and (depths or choices.depth):
        by_name = {stream.name: stream for stream in depths}
        depth = by_name[choose(colour.path, "depth", by_name, choices.depth)]
    folders = [each for each in colour.first_file.parents if each.is_relative_to(colour.root)]
    if colour.images and colour.path == colour.root:
        folders = [colour.path, colour.path.absolute().parent]
    calibration = user_calibration(
        colour.path, colour.stem, folders, str(depth.path) if depth else None, choices.rig
    )
    # Many folders are called rgb, and many videos color.mp4.
    name = colour.path.absolute().name
    if depth and not subject(Path(colour.stem).name):
        name = f"{colour.path.absolute().parent.name}/{name}"
    return Recording(colour.path, name, partial(_shots, colour, depth, choices.fps), calibration)


def _shots(colour: Stream, depth: Stream | None, fps: float | None) -> Iterator[Shot]:
    frames = _image_frames(colour.images, fps) if fps and colour.images else read_video(colour.path)
    if depth is None:
        yield from (Shot(*frame) for frame in frames)
        return
    readings: Iterator[np.ndarray] = (
        map(read_depth_image, depth.images) if depth.images else read_depth_video(depth.path)
    )
    colours = depths = 0
    for frame in frames:
        colours += 1
        if (reading := next(readings, None)) is not None:
            depths += 1
            yield Shot(*frame, reading)
    if colours != (depths := depths + sum(1 for _ in readings)):
        raise OnlookerError(
            f"{colour.path} has {colours} frames, and {depth.path} has {depths} of depth. "
            "Give one for each frame, or import with --depth none."
        )


def _image_frames(images: Sequence[Path], fps: float) -> Iterator[Frame]:
    shape = None
    for index, path in enumerate(images):
        image = read_colour_image(path)
        shape = shape or image.shape
        if image.shape != shape:
            raise OnlookerError(
                f"{path} is {image.shape[1]} x {image.shape[0]}, but {images[0].name} is "
                f"{shape[1]} x {shape[0]}. Keep only one recording's frames in a folder."
            )
        yield Frame(index / fps, image)
