"""A table of captions, each for a whole motion file, and the files that its rows mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.clips.tables import (
    SENTENCE_HEADINGS,
    Row,
    checked_sentence,
    read_table,
)
from onlooker.policies.motion.human.reading import SUFFIXES

MAX_CAPTIONS = 50_000
_HEADINGS = {
    "file": "(motion)?file(name|path)? path (motion|clip|take)(name|id)? name id",
    "sentence": SENTENCE_HEADINGS,
    "skeleton": "skeleton|asf",
    "fps": "fps|framerate",
}

Key = tuple[str, ...]


class Caption(NamedTuple):
    sentence: str
    fps: float | None
    skeleton: Path | None


class Captioned(NamedTuple):
    motions: dict[Path, list[Caption]]
    uncaptioned: list[Path]
    motionless: list[str]
    """The files that rows name, and that are not among those given."""


def join_captions(table: Path, files: Sequence[Path]) -> Captioned:
    """A row names a file by the end of its path, with or without the suffix, in any case."""
    known: defaultdict[Key, list[Path]] = defaultdict(list)
    for file in files:
        for parts in {_key(str(file.absolute())), _key(str(file.absolute().with_suffix("")))}:
            for first in range(len(parts)):
                known[parts[first:]].append(file)
    stems = {file.stem.casefold() for file in files}

    def names_a_motion(cells: list[str]) -> bool:
        return cells[0].lower().endswith(SUFFIXES) or cells[0].casefold() in stems

    rows = read_table(table, _HEADINGS, ("file", "sentence"), names_a_motion)
    if len(rows) > MAX_CAPTIONS:
        raise OnlookerError(f"{table} has over {MAX_CAPTIONS:,} captions. Import it in parts.")
    motions: defaultdict[Path, list[Caption]] = defaultdict(list)
    motionless = []
    keys = [_key(row.cells["file"]) for row in rows]
    # A file may have left the folders that its row names. A row that fits it less is another's.
    endings = [next((key[n:] for n in range(len(key)) if key[n:] in known), ()) for key in keys]
    exact = {f for key, end in zip(keys, endings, strict=True) if key == end for f in known[end]}
    claims: dict[Path, Key] = {}
    for row, key, ending in zip(rows, keys, endings, strict=True):
        meant = [file for file in known[ending] if key == ending or file not in exact]
        _check_unambiguous(row, meant)
        if not meant:
            motionless.append(row.cells["file"] or "a row without a file")
        for file in meant if row.cells["sentence"] else ():
            if key != ending and claims.setdefault(file, key) != key:
                raise OnlookerError(
                    f"{row.place} and a line above it name different files that may both be "
                    f"{file}. Keep the motions in the folders that the table names."
                )
            caption = Caption(checked_sentence(row), _fps(row), _skeleton(row, file, table))
            if caption not in motions[file]:
                motions[file].append(caption)
    return Captioned(dict(motions), [file for file in files if file not in motions], motionless)


def _key(path: str) -> Key:
    return PureWindowsPath(path.casefold()).parts  # It takes either slash.


def _check_unambiguous(row: Row, meant: list[Path]) -> None:
    """One take may be there in two formats."""
    if len({file.suffix.lower() for file in meant}) < len(meant):
        raise OnlookerError(
            f"{row.place} names {row.cells['file']}, which fits both {meant[0]} and {meant[-1]}. "
            "Write its folder there too."
        )


def _fps(row: Row) -> float | None:
    cell = row.cells["fps"]
    if cell and not re.fullmatch(r"\d+([.,]\d*)?", cell):
        raise OnlookerError(
            f"{row.place} has the fps {cell[:40]!r}. Give a number, or leave the cell empty."
        )
    return float(cell.replace(",", ".")) if cell else None


def _skeleton(row: Row, motion: Path, table: Path) -> Path | None:
    if not row.cells["skeleton"] or motion.suffix.lower() != ".amc":
        return None
    named = Path(row.cells["skeleton"].replace("\\", "/"))
    roots = (*motion.absolute().parents[: len(_key(row.cells["file"]))], table.parent)
    for path in (*(root / named for root in roots), motion.with_name(named.name)):
        if path.is_file():
            return path
    raise OnlookerError(
        f"{row.place} names the skeleton {named}, which is not there. Put it beside {motion}."
    )
