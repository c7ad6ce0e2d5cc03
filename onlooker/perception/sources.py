"""Finds the recordings among the paths that a user gives, and tells their formats apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.perception.datasets.image_files import IMAGE_SUFFIXES
from onlooker.perception.datasets.loose_files import (
    VIDEO_SUFFIXES,
    Stream,
    files_in,
    image_streams,
    paired_recordings,
    video_streams,
)
from onlooker.perception.datasets.names import natural_order
from onlooker.perception.datasets.recording import Choices, Recording

MAX_EPISODES = 100_000

_BAG_SUFFIXES = (".mcap", ".db3")
_HDF5_SUFFIXES = (".h5", ".hdf5")

Find = Stream | Path
"""A path is a dataset or a bag."""


def find_recordings(paths: Sequence[Path], choices: Choices) -> list[Recording]:
    """The recordings in the order given, each once."""
    if not paths:
        raise OnlookerError("Nothing to import. Give videos, datasets, bags or folders of images.")
    finds = [find for path in paths for find in _finds_at(path)]
    loose = paired_recordings([find for find in finds if isinstance(find, Stream)], choices)
    recordings: dict[Path | tuple[Path, ...], list[Recording]] = {}
    for find in finds:
        if isinstance(find, Path):
            if find.resolve() not in recordings:
                recordings[find.resolve()] = _dataset_recordings(find, choices)
        elif find in loose:
            recordings.setdefault((find.first_file.resolve(),), [loose[find]])
    found = [recording for group in recordings.values() for recording in group]
    if len(found) > MAX_EPISODES:
        raise OnlookerError(
            f"{paths[0]} gives {len(found):,} episodes, and the limit is {MAX_EPISODES:,}. "
            "Import a part of them."
        )
    return found


def _finds_at(path: Path) -> Sequence[Find]:
    if not path.exists():
        raise OnlookerError(f"{path} does not exist. Give the path of a video or a folder.")
    if not path.is_dir():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise OnlookerError(f"{path} is one image. Give the folder of frames, with --fps.")
        is_dataset = path.suffix.lower() in _BAG_SUFFIXES + _HDF5_SUFFIXES
        return [path] if is_dataset else [Stream(path, path.parent)]
    # A file without images comes last, only so that its reader can say what it lacks.
    for own_finds in (_filmed, image_streams, lambda folder, _: files_in(folder, _HDF5_SUFFIXES)):
        if finds := list(_search(path, path, own_finds, set())):
            return finds
    raise OnlookerError(
        f"{path} holds no videos ({' '.join(VIDEO_SUFFIXES)}), no sequence of images "
        f"({' '.join(IMAGE_SUFFIXES)}), and no dataset or bag. Give another folder, or name the "
        "files."
    )


def _search(
    folder: Path, root: Path, own_finds: Callable[[Path, Path], Sequence[Find]], visited: set[Path]
) -> Iterator[Find]:
    """A folder's own finds or, if it has none, those of each subfolder."""
    if folder.resolve() in visited:  # Links can form a loop.
        return
    visited.add(folder.resolve())
    if finds := own_finds(folder, root):
        yield from finds
        return
    for subfolder in sorted(filter(Path.is_dir, folder_contents(folder)), key=natural_order):
        yield from _search(subfolder, root, own_finds, visited)


def _filmed(folder: Path, root: Path) -> Sequence[Find]:
    if _is_lerobot(folder) or _is_bag(folder):
        return [folder]
    if files := files_in(folder, _HDF5_SUFFIXES):
        from onlooker.perception.datasets.maniskill import has_images

        # Videos beside these are previews of the same episodes.
        if files := list(filter(has_images, files)):
            return files
    return video_streams(folder, root) or files_in(folder, _BAG_SUFFIXES)


def _is_lerobot(folder: Path) -> bool:
    return (folder / "meta" / "info.json").is_file()


def _is_bag(folder: Path) -> bool:
    parts = (*folder.glob("*.mcap*"), *folder.glob("*.db3*"))
    return (folder / "metadata.yaml").is_file() and bool(parts)


def _dataset_recordings(path: Path, choices: Choices) -> list[Recording]:
    """Each format's library is slow to load, so only the one that is needed is."""
    if _is_lerobot(path):
        from onlooker.perception.datasets.lerobot.reading import lerobot_recordings

        return lerobot_recordings(path, choices)
    if path.suffix.lower() in _HDF5_SUFFIXES:
        from onlooker.perception.datasets.maniskill import maniskill_recordings

        return maniskill_recordings(path, choices)
    from onlooker.perception.datasets.ros_bag import bag_recording

    return [bag_recording(path, choices)]
