"""Reads LAFAN1-style CSV: a row per frame, with the root's position and quaternion, and joints."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.files.recording import QuatOrder, Recording
from onlooker.runtime.motion_file import MAX_FRAMES, joint_columns, plain_name

LAFAN1_FPS = 30.0
_COLUMNS = 7 + len(g1.JOINT_NAMES)
_ROOT = "(?:root|rootjoint|base|pelvis)?"
_POSITION = re.compile(f"{_ROOT}(?:p|t|pos|position|trans|translation|translate)?([xyz])m?")
_ROTATION = re.compile(f"{_ROOT}(?:q|r|quat|quaternion|rot|rotation|ori|orientation)q?([wxyz0-4])")
_TIME = re.compile("(t|time|timestamp|seconds)s?")
_JOINTS = {plain_name(name).replace("_", ""): name for name in g1.JOINT_NAMES}


def is_motion_table(path: Path) -> bool:
    """Whether it begins like one. Folders of motions also hold tables of captions and the like."""
    rows = zip(range(20), _rows(path), strict=False)
    return any(len(cells) > _COLUMNS / 2 and _is_data(cells) for _, (_, cells) in rows)


def from_table(path: Path) -> Recording:
    header, table = _read(path)
    if table.shape[1] == _COLUMNS + 1 and (np.diff(table[:, 0]) == 1).all():  # Frame numbers.
        header, table = header[1:], table[:, 1:]
    fps = LAFAN1_FPS
    names = [_letters(name) for name in header]
    place, turn = _columns_by_axis(_POSITION, names), _columns_by_axis(_ROTATION, names)
    if any(map(_joint_in, header)):
        joints = joint_columns(path, [_joint_in(name) or name for name in header])
    elif table.shape[1] == _COLUMNS:
        joints = list(range(7, _COLUMNS))
        if not place and not turn:
            return Recording(fps, table[:, :3], table[:, 3:7], table[:, 7:], usual_order="xyzw")
    else:
        raise OnlookerError(
            f"{path} has {table.shape[1]} columns, not {_COLUMNS}: the root's x, y and z, its "
            "quaternion as x, y, z and w, and 29 joints. Export those, or name them in a header."
        )

    order: QuatOrder | None = "wxyz" if set(turn) == set("wxyz") else None
    numbered = sorted(turn) in (list("0123"), list("1234"))
    if len(place) != 3 or not (order or numbered):
        raise OnlookerError(
            f"{path} does not name all the root's columns. Call them root_x, root_y, root_z, "
            "root_qw, root_qx, root_qy and root_qz."
        )
    if timed := [column for column, name in enumerate(names) if _TIME.fullmatch(name)]:
        fps = _rate_of(path, table[:, timed[0]])
    root_pos = table[:, [place[axis] for axis in "xyz"]]
    quats = table[:, [turn[part] for part in order or sorted(turn)]]
    return Recording(fps, root_pos, quats, table[:, joints], stated_order=order)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _joint_in(name: str) -> str | None:
    """`Left Knee Joint` and `leftKnee` name it too. Unrecognised, it would be read by position."""
    return _JOINTS.get(_letters(plain_name(name)).removesuffix("dof").removesuffix("joint"))


def _unused_columns(header: list[str]) -> set[int]:
    """Beside named joints, other columns may hold anything, such as remarks."""
    if not any(map(_joint_in, header)):
        return set()
    return {
        column
        for column, name in enumerate(header)
        if not _joint_in(name)
        and not any(kind.fullmatch(_letters(name)) for kind in (_POSITION, _ROTATION, _TIME))
    }


def _columns_by_axis(pattern: re.Pattern[str], names: list[str]) -> dict[str, int]:
    return {found[1]: n for n, name in enumerate(names) if (found := pattern.fullmatch(name))}


def _rate_of(path: Path, times: np.ndarray) -> float:
    times = np.where(np.isfinite(times), times, np.nan)
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    if not np.abs(times - times[0] - step * np.arange(len(times))).max() < step / 2:
        raise OnlookerError(
            f"{path} has times that do not rise evenly. Export it at a steady frame rate."
        )
    return round(float(1 / step), 3)


def _read(path: Path) -> tuple[list[str], np.ndarray]:
    """The columns' names, if it has any, and the numbers."""
    above: list[list[str]] = []
    rows: list[np.ndarray] = []
    header: list[str] = []
    unused: set[int] = set()
    for line, cells in _rows(path):
        if not rows and not _is_data(cells):
            above = [*above[-3:], cells]
            header = next((each for each in above if len(each) > _COLUMNS / 2), [])
            unused = _unused_columns(header)
            continue
        while len(cells) in unused:  # Empty cells at a line's end have been dropped.
            cells.append("")
        cells = ["0" if column in unused else cell for column, cell in enumerate(cells)]
        if rows and len(cells) != len(rows[0]):
            raise OnlookerError(
                f"{path} has {len(cells)} columns in line {line}, and {len(rows[0])} above it. "
                "It may be cut short: mend that line, or export it again."
            )
        if len(rows) == MAX_FRAMES:
            raise OnlookerError(
                f"{path} has over {MAX_FRAMES:,} frames. Cut it into shorter clips."
            )
        try:
            rows.append(np.array([cell.replace(",", ".") for cell in cells], float))
        except ValueError as error:
            raise OnlookerError(
                f"{path} has a cell that is no number in line {line} ({error}). Mend that line."
            ) from error
    if not rows:
        raise OnlookerError(f"{path} has no rows of numbers. Export it with a row for each frame.")
    if header and len(header) != len(rows[0]):
        raise OnlookerError(
            f"{path} names {len(header)} columns, but has {len(rows[0])}. Mend its header."
        )
    return header, np.array(rows)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not blank."""
    with path.open("rb") as file:
        wide = file.read(2) in (b"\xff\xfe", b"\xfe\xff")  # As spreadsheets write "Unicode text".
    with path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            # The comma is tried last, because beside another separator it is the decimal point.
            separator = next((mark for mark in ";\t|," if mark in line.strip()), None)
            plain = line.replace("\N{MINUS SIGN}", "-")
            cells = [cell.strip(" \t\r\n\"'#") for cell in plain.split(separator)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells[1:] if separator is None and not cells[0] else cells


def _is_data(cells: list[str]) -> bool:
    """Titles and headers are mostly words, or count the columns, as pandas does."""
    numbers = sum(bool(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?", cell)) for cell in cells)
    filled = [cell for cell in cells if cell]
    counted = filled == [str(column) for column in range(len(filled))]
    return numbers > max(len(cells) / 2, 2) and not counted
