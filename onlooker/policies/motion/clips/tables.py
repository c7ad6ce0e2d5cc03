"""Tables of text as people save them: any separator, a title above, the columns in any order."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from onlooker.core.errors import OnlookerError

MAX_BYTES = 20_000_000
MAX_SENTENCE = 1000
SENTENCE_HEADINGS = "sentences? captions? instructions? text description narration label action"
# The comma is last, because beside another separator it is a decimal point or part of a sentence.
_SEPARATORS = "\t;|,"
_TITLE_LINES = 20


class Row(NamedTuple):
    place: str
    """The file and the line, for messages."""
    cells: dict[str, str]


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OnlookerError(f"{path} is over {MAX_BYTES // 10**6} MB. Import it in parts.")
        return path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise OnlookerError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except OSError as error:
        raise OnlookerError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_table(
    path: Path,
    headings: Mapping[str, str],
    needed: tuple[str, ...],
    is_data: Callable[[list[str]], bool],
) -> list[Row]:
    """Rows by the columns of `headings`, each with lower-case patterns, the likeliest first.

    A table without a header has the `needed` columns in order, from the first row that `is_data`.
    """
    lines = read_lines(path)
    try:
        first, separator, names = _layout(path, lines, headings, needed, is_data)
    except csv.Error as error:
        raise OnlookerError(f"{path} is no table ({error}). Save it as CSV UTF-8.") from error
    rows = []
    for place, cells in _records(path, lines, first, separator):
        if any(cell.strip() for cell in cells[len(names) :]):
            # Typed by hand, a last sentence may hold the separator. A split number is no sentence.
            if names[-1] != "sentence" or re.fullmatch(r"[\d.:\s]*", cells[len(names) - 1]):
                raise OnlookerError(
                    f"{place} has more than {len(names)} cells. Put quotes round a cell that "
                    f"holds {separator!r}."
                )
            rest = filter(None, (cell.strip() for cell in cells[len(names) - 1 :]))
            cells[len(names) - 1 :] = [f"{separator} ".join(rest)]
        named = {name: " ".join(cell.split()) for name, cell in zip(names, cells, strict=False)}
        rows.append(Row(place, dict.fromkeys(headings, "") | named))
    if not rows:
        raise OnlookerError(f"{path} has no rows under its header. Add the sentences.")
    return rows


def checked_sentence(row: Row) -> str:
    sentence = row.cells["sentence"]
    if not any(map(str.isalpha, sentence)) or len(sentence) > MAX_SENTENCE:
        raise OnlookerError(
            f"{row.place} has no sentence, or one of over {MAX_SENTENCE:,} characters. "
            "Say there what the person does, or remove the line."
        )
    return sentence


def _layout(
    path: Path,
    lines: list[str],
    headings: Mapping[str, str],
    needed: tuple[str, ...],
    is_data: Callable[[list[str]], bool],
) -> tuple[int, str, list[str]]:
    """The line at which the rows begin, their separator, and each column's name or none."""
    unknown_header = False
    for number, line in enumerate(lines[:_TITLE_LINES]):
        splits = {mark: _cells(line, mark) for mark in _SEPARATORS}
        for separator, cells in splits.items():
            names = _names(cells, headings)
            if set(needed) <= set(names):
                return number + 1, separator, names
        for separator, cells in splits.items():
            if (
                len(cells) >= len(needed)
                and is_data(cells)
                and (len(cells) == 2 or not unknown_header)
            ):
                return number, separator, list(needed)
        # Over more than two columns, it may mean an order or a unit that must not be guessed.
        unknown_header |= any(len(cells) >= len(needed) for cells in splits.values())
    raise OnlookerError(
        f"{path} lacks the columns {', '.join(needed[:-1])} and {needed[-1]}. "
        "Name them so in its first row."
    )


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _names(cells: list[str], headings: Mapping[str, str]) -> list[str]:
    plain, names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells], [""] * len(cells)
    for name, patterns in headings.items():
        fitting = [n for p in patterns.split() for n, h in enumerate(plain) if re.fullmatch(p, h)]
        if fitting:
            names[fitting[0]] = name
    return names


def _records(
    path: Path, lines: list[str], first: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    rest = [f"{line}\n" for line in lines[first:]]
    reader, done = csv.reader(rest, delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # A stray quote would swallow the rows after it.
                next(csv.reader(rest[done : reader.line_num], reader.dialect, strict=True))
            if any(cell.strip() for cell in cells):
                yield f"{path}, line {first + done + 1},", cells
            done = reader.line_num
    except csv.Error as error:
        raise OnlookerError(
            f"{path}, line {first + done + 1}, cannot be read ({error}). Close its quotes."
        ) from error
