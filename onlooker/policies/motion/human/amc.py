"""Read Acclaim motions (AMC) with their skeletons (ASF)."""

import re
from dataclasses import dataclass
from pathlib import Path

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

# The files hold no rate. This is that of most of the CMU database.
DEFAULT_FPS = 120.0


@dataclass(frozen=True)
class _Bone:
    vector: np.ndarray
    axes: np.ndarray
    """The frame that its channels turn in."""
    channels: list[str]


def find_skeleton(motion: Path) -> Path:
    """The ASF beside a motion: of the same name, or its subject's (02.asf), or the only one."""
    found = sorted(path for path in motion.parent.iterdir() if path.suffix.lower() == ".asf")
    for stem in (motion.stem, motion.stem.split("_")[0]):
        for path in found:
            if path.stem == stem:
                return path
    if len(found) == 1:
        return found[0]
    raise BadCapture(
        f"it needs its skeleton, and {len(found)} .asf files lie beside it. "
        f"Put {motion.stem.split('_')[0]}.asf there, or name one with --skeleton."
    )


def read_amc(motion: str, skeleton: str) -> Capture:
    try:
        bones, parent_of, unit, angle = _skeleton(skeleton)
    except (KeyError, IndexError, ValueError) as error:
        raise BadCapture(
            f"its skeleton (.asf) is cut short or damaged ({error!s:.60}). Copy that again."
        ) from None
    if re.search(r"^:RADIANS", motion, re.I | re.M):
        angle = 1.0
    values = _channels(motion, {name: bone for name, bone in bones.items() if bone.channels})
    still = np.zeros((len(values["root"]), 0))
    names = list(parent_of)
    offsets, rotations = [], []
    for name in names:
        bone, own = bones[name], values.get(name, still)
        turns = [i for i, channel in enumerate(bone.channels) if channel[0] == "r"][::-1]
        turn = rotations_about("".join(bone.channels[i][1] for i in turns), angle * own[:, turns])
        rotations.append(bone.axes @ turn @ bone.axes.T)
        if name == "root":
            offsets.append(own[:, [bone.channels.index(f"t{axis}") for axis in "xyz"]])
        else:
            offsets.append(bones[parent_of[name]].vector)
    parents = [-1, *(names.index(parent_of[name]) for name in names[1:])]
    # The tips of the outermost bones stand in for toes or wrists that a skeleton lacks.
    for index, name in enumerate(list(names)):
        if name not in parent_of.values():
            names.append(name + END_SITE)
            parents.append(index)
            offsets.append(bones[name].vector)
            rotations.append(rotations_about("", still))
    return Capture(names, parents, bone_positions(parents, offsets, rotations), DEFAULT_FPS, unit)


def _fields(text: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for line in text.splitlines() if (words := line.split())}


def _skeleton(text: str) -> tuple[dict[str, _Bone], dict[str, str], float, float]:
    """Bones, their parents from the root outwards, metres per unit and radians per unit."""
    pieces = re.split(r"^[ \t]*:(\w+)", re.sub(r"#.*", "", text.lower()), flags=re.M)
    sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    units = _fields(sections.get("units", ""))
    angle = 1.0 if units.get("angle") == ["rad"] else np.pi / 180
    per_inch = float(units.get("length", ["1"])[0])
    if not per_inch > 0:
        raise ValueError("its unit of length is not positive")
    bones = {"root": _Bone(np.zeros(3), np.eye(3), _fields(sections["root"])["order"])}
    for block in re.split(r"\bbegin\b", sections["bonedata"])[1:]:
        fields = _fields(block)
        name, (*turns, order) = fields["name"][0], fields["axis"]
        where = f"bone {name} of its skeleton"
        x, y, z, length = numbers(fields["direction"] + fields["length"], where)
        turned = numbers(turns, where)[["xyz".index(axis) for axis in order[::-1]]]
        axes = rotations_about(order[::-1], angle * turned)
        bones[name] = _Bone(length * np.array([x, y, z]), axes, fields.get("dof", []))
        check_size(0, len(bones))
    if not {"tx", "ty", "tz"} <= set(bones["root"].channels):
        raise ValueError("its root has no position")
    for name, bone in bones.items():
        if not all(re.fullmatch(r"[tr][xyz]|l", channel) for channel in bone.channels):
            raise ValueError(f"{name} has an unknown channel")
    children = _fields(sections["hierarchy"])
    if "end" not in children:
        raise ValueError("its hierarchy does not end")
    parent_of, reached = {"root": ""}, ["root"]
    for parent in reached:
        for child in children.get(parent, []):
            if child in parent_of or child not in bones:
                raise ValueError(f"{child} is undefined or has two parents")
            parent_of[child] = parent
            reached.append(child)
    return bones, parent_of, 0.0254 / per_inch, angle


def _channels(text: str, bones: dict[str, _Bone]) -> dict[str, np.ndarray]:
    words: dict[str, list[str]] = {name: [] for name in bones}
    frames = 0
    for line in text.lower().splitlines():
        name, *rest = line.split() or ["#"]
        if name in words:
            words[name] += rest
        elif name.isdigit():
            frames += 1
        elif name[0] not in "#:" and rest:
            raise BadCapture(
                f"it moves {name[:40]!r}, which its skeleton does not. "
                "Name the right .asf with --skeleton."
            )
    check_size(frames, len(bones))
    values = {}
    for name, bone in bones.items():
        width = len(bone.channels)
        if not frames or len(words[name]) != frames * width:
            raise BadCapture(
                f"it is cut short or does not fit its skeleton: {name} has "
                f"{len(words[name]) // width} of {frames} frames. Copy it again, or check the .asf."
            )
        values[name] = numbers(words[name], f"the motion of {name}").reshape(frames, width)
    return values
