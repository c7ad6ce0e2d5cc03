"""A folder of clips: a file of arrays for each, and an index that says which of them count."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, folder_contents, locked_folder, read_json, write_json
from onlooker.core.parsing import MALFORMED
from onlooker.policies.motion.clips.clip import Clip, Origin
from onlooker.policies.motion.human.body import JOINTS, Human
from onlooker.runtime.archives import read_arrays

FORMAT_VERSION = 1
INDEX = "clips.json"
MAX_CLIPS = 100_000
_CLIP_FILE = re.compile(r"clip-[0-9a-f]{16}\.npz")


class Added(NamedTuple):
    new: int
    unchanged: int
    """They were there already."""
    replaced: int
    """Earlier clips of the same stretches, with other words, times or settings, that are gone."""


class _Entry(NamedTuple):
    name: str
    sentence: str
    source: str
    fps: float
    camera: Camera | None
    origin: Origin | None


def is_clips(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def read_clips(folder: Path) -> list[Clip]:
    """In the order in which they were added. A folder without any is an error."""
    if not (entries := _read_index(folder)):
        cause = "holds no clips" if folder.exists() else "does not exist"
        raise OnlookerError(f"{folder} {cause}. Make some with `onlooker import --sentences`.")
    return [_read_clip(folder / file, entry) for file, entry in entries.items()]


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but clips, or whose index is damaged."""
    foreign = [path.name for path in folder_contents(folder) if not _CLIP_FILE.fullmatch(path.name)]
    if not _read_index(folder) and foreign:
        raise OnlookerError(
            f"{folder} holds {foreign[0]}, and so is no folder of clips. Clips are kept apart "
            "from demonstrations and other files: choose a new or empty --out."
        )


def add_clips(folder: Path, clips: Iterable[Clip]) -> Added:
    """Add all of them or, on an error, none."""
    check_destination(folder)
    with locked_folder(folder):
        before = _read_index(folder)
        try:
            given = dict(_write_clip(folder, clip) for clip in clips)
            replaced = _superseded(before, given)
            after = {file: e for file, e in before.items() if file not in replaced} | given
            _write_index(folder, after)
        finally:
            listed = _read_index(folder)
            for path in folder_contents(folder):
                if _CLIP_FILE.fullmatch(path.name) and path.name not in listed:
                    path.unlink()
    unchanged = len(given.keys() & before.keys())
    return Added(len(given) - unchanged, unchanged, len(replaced))


def _superseded(before: dict[str, _Entry], given: dict[str, _Entry]) -> set[str]:
    """The earlier clips that mostly cover the same stretch of a recording as a given one."""
    stretches: defaultdict[str, list[Origin]] = defaultdict(list)
    for origin in (entry.origin for entry in given.values() if entry.origin):
        stretches[origin.fingerprint].append(origin)
    return {
        file
        for file, entry in before.items()
        if (old := entry.origin) and file not in given
        for new in stretches[old.fingerprint]
        if min(old.end, new.end) - max(old.start, new.start)
        > min(old.end - old.start, new.end - new.start) / 2
    }


def _write_clip(folder: Path, clip: Clip) -> tuple[str, _Entry]:
    """The file is named after its content, so that the same clip is never there twice."""
    human = clip.human
    entry = _Entry(human.name, clip.sentence, clip.source, human.fps, clip.camera, clip.origin)
    arrays: dict[str, Any] = {"positions": human.positions.astype(np.float32)}
    if clip.image is not None:
        arrays["image"] = clip.image
    content = [json.dumps(_fields(entry)).encode(), *(array.tobytes() for array in arrays.values())]
    file = f"clip-{hashlib.sha256(b''.join(content)).hexdigest()[:16]}.npz"
    with atomic_path(folder / file) as temporary:
        np.savez_compressed(temporary, format_version=FORMAT_VERSION, joint_names=JOINTS, **arrays)
    return file, entry


def _read_clip(path: Path, entry: _Entry) -> Clip:
    try:
        arrays = read_arrays(path, ("positions", "image"), allow_pickle=False)
        positions, image = arrays["positions"].astype(float), arrays.get("image")
        if positions.shape[1:] != (len(JOINTS), 3) or not np.isfinite(positions).all():
            raise ValueError("it holds no motion")
        if (camera := entry.camera) and arrays["image"].shape != (camera.height, camera.width, 3):
            raise ValueError("it holds no image of its camera's size")
    except (*MALFORMED, OnlookerError) as error:
        raise OnlookerError(
            f"{path} is missing or damaged ({error.__cause__ or error}). Restore it from a copy, "
            f"or import {entry.source} again."
        ) from error
    human = Human(entry.fps, positions, entry.name)
    return Clip(human, entry.sentence, entry.source, image, entry.camera, entry.origin)


def _write_index(folder: Path, entries: dict[str, _Entry]) -> None:
    if len(entries) > MAX_CLIPS:
        raise OnlookerError(f"{folder} would hold over {MAX_CLIPS:,} clips. Choose another --out.")
    clips = {file: _fields(entry) for file, entry in entries.items()}
    write_json(folder / INDEX, {"format_version": FORMAT_VERSION, "clips": clips})


def _read_index(folder: Path) -> dict[str, _Entry]:
    if not is_clips(folder):
        return {}
    index = read_json(folder / INDEX, FORMAT_VERSION)
    try:
        if not all(map(_CLIP_FILE.fullmatch, index["clips"])):
            raise ValueError("it lists a file that is no clip")
        return {file: _entry(fields) for file, fields in index["clips"].items()}
    except MALFORMED as error:
        raise OnlookerError(
            f"{folder / INDEX} is damaged ({error!r}). Restore it from a copy, or import the "
            "recordings into a new folder."
        ) from error


def _fields(entry: _Entry) -> dict[str, Any]:
    return entry._asdict() | {
        "fps": float(entry.fps),
        "camera": asdict(entry.camera) if entry.camera else None,
        "origin": entry.origin._asdict() if entry.origin else None,
    }


def _entry(fields: dict[str, Any]) -> _Entry:
    camera = Camera.from_dict(fields["camera"]) if fields["camera"] else None
    if origin := fields["origin"]:
        origin = Origin(str(origin["fingerprint"]), float(origin["start"]), float(origin["end"]))
    if not 0 < fields["fps"] < np.inf:
        raise ValueError("it gives a frame rate that cannot be")
    name, sentence, source = (str(fields[key]) for key in ("name", "sentence", "source"))
    return _Entry(name, sentence, source, fields["fps"], camera, origin)
