"""Read BVH files."""

import re
from dataclasses import dataclass, field

import numpy as np

from onlooker.policies.motion.human.skeleton import (
    END_SITE,
    BadCapture,
    Capture,
    bone_positions,
    check_size,
    numbers,
    rotations_about,
)

MAX_DEPTH = 100

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d{1,12})\s+Frame\s+Time\s*:\s*(\S+)", re.I)
# A bone may be called "root", so those two count only at the start of a line.
_KEYWORD = re.compile(
    r"(^[ \t]*(?:ROOT|JOINT)|(?<!\S)(?:End\s+Site|OFFSET|CHANNELS))\b|([{}])", re.I | re.M
)
_CHANNEL = re.compile(r"[xyz](position|rotation)")


@dataclass
class _Bone:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: dict[str, int] = field(default_factory=dict)
    """Each one's column in a frame."""


def read_bvh(text: str) -> Capture:
    if text.lstrip()[:9].upper() != "HIERARCHY":
        raise BadCapture("it does not start with HIERARCHY. Export it again as BVH.")
    motion = _MOTION.search(text)
    if motion is None:
        raise BadCapture(
            "it is cut short: it has no MOTION, Frames and Frame Time lines. Copy it again."
        )
    bones = _hierarchy(text[: motion.start()])
    frames, width = int(motion[1]), sum(len(bone.channels) for bone in bones)
    words = text[motion.end() :].split()
    if len(words) < frames * width:
        raise BadCapture(
            f"it is cut short: it declares {frames} frames and holds {len(words) // width}. "
            "Copy it again, or correct its Frames line."
        )
    if not width or len(words) % width:
        raise BadCapture(f"its frames do not fit its {width} channels. Export it again.")
    check_size(len(words) // width, len(bones))
    values = numbers(words, "its motion").reshape(-1, width)
    parents = [bone.parent for bone in bones]
    positions = bone_positions(
        parents, [_offset(bone, values) for bone in bones], [_turn(bone, values) for bone in bones]
    )
    period = float(numbers([motion[2]], "its Frame Time")[0])
    return Capture([bone.name for bone in bones], parents, positions, _rate(period))


def _rate(period: float) -> float | None:
    """Frame times are written with few digits: 0.00833 means 120 frames a second."""
    if period < 1e-6:
        return None
    rate = 1 / period
    return float(round(rate)) if abs(round(rate) - rate) < 5e-4 * rate else rate


def _hierarchy(text: str) -> list[_Bone]:
    pieces = _KEYWORD.split(text)
    bones: list[_Bone] = []
    open_bones: list[int] = []
    width = 0
    for word, brace, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        keyword = (word or brace).strip().upper()
        if keyword in ("ROOT", "JOINT"):
            bones.append(_Bone(rest.strip(), open_bones[-1] if open_bones else -1))
        elif keyword == "{" and bones:
            open_bones.append(len(bones) - 1)
        elif not open_bones:
            raise BadCapture(f"its hierarchy has {keyword} outside any bone. Export it again.")
        elif keyword == "}":
            open_bones.pop()
        elif keyword == "OFFSET":
            bone = bones[open_bones[-1]]
            bone.offset = numbers(rest.split(), f"the OFFSET of {bone.name}")
            if len(bone.offset) != 3:
                raise BadCapture(f"the OFFSET of {bone.name} is not 3 numbers. Export it again.")
        elif keyword == "CHANNELS":
            bone = bones[open_bones[-1]]
            count, *names = rest.lower().split() or [""]
            known = {name for name in names if _CHANNEL.fullmatch(name)}
            if bone.channels or not count == str(len(names)) == str(len(known)):
                raise BadCapture(
                    f"the CHANNELS of {bone.name} are not a count and as many different "
                    "positions and rotations. Export it again."
                )
            bone.channels = {name: width + column for column, name in enumerate(names)}
            width += len(names)
        else:
            bones.append(_Bone(bones[open_bones[-1]].name + END_SITE, open_bones[-1]))
        check_size(0, len(bones))
        if len(open_bones) > MAX_DEPTH:
            raise BadCapture(f"its bones nest over {MAX_DEPTH} deep. Export a body's skeleton.")
    if open_bones or not bones:
        raise BadCapture("its hierarchy is cut short or lacks a closing brace. Export it again.")
    return bones


def _offset(bone: _Bone, values: np.ndarray) -> np.ndarray:
    """Position channels replace the offset, unless the exporter left them all at zero."""
    columns = [bone.channels.get(f"{axis}position") for axis in "xyz"]
    if not any(column is not None and values[:, column].any() for column in columns):
        return bone.offset
    return np.column_stack(
        [
            np.full(len(values), fixed) if column is None else values[:, column]
            for column, fixed in zip(columns, bone.offset, strict=True)
        ]
    )


def _turn(bone: _Bone, values: np.ndarray) -> np.ndarray:
    columns = {name[0]: column for name, column in bone.channels.items() if "rotation" in name}
    return rotations_about("".join(columns), np.radians(values[:, list(columns.values())]))
