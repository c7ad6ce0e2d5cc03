"""Find a human's fourteen joints among a skeleton's bones."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, MAX_SETTINGS_BYTES, load_json, load_toml
from onlooker.policies.motion.human.body import JOINTS, LIMBS, PARTS, SIDES
from onlooker.policies.motion.human.skeleton import END_SITE, BadCapture, Capture

# The surest name comes first: a "shoulder" is the collar bone in a skeleton that has an "arm".
_ALIASES = {
    "hip": ("upleg", "upperleg", "thigh", "thighbend", "femur", "hip", "leg"),
    "knee": ("lowerleg", "lowleg", "shin", "calf", "tibia", "knee", "leg"),
    "ankle": ("ankle", "foot"),
    "toe": ("toebase", "toe", "toes", "ball", "toe0"),
    "shoulder": ("upperarm", "uparm", "arm", "shldr", "shldrbend", "humerus", "shoulder"),
    "elbow": ("forearm", "forearmbend", "lowerarm", "lowarm", "radius", "elbow"),
    "wrist": ("wrist", "hand"),
}
_INNER = {outer: inner for inner, outer in LIMBS}


def read_bone_map(path: Path) -> dict[str, str]:
    """A TOML or JSON table from some of `JOINTS` to the bones that start there."""
    way_out = f'Write lines such as left_knee = "Bone012", for any of {", ".join(JOINTS)}.'
    try:
        is_json = path.suffix.lower() == ".json"
        table = load_json(path, MAX_SETTINGS_BYTES) if is_json else load_toml(path)
    except MALFORMED as error:
        raise OnlookerError(f"Cannot read the bone map {path}: {error}. {way_out}") from None
    if not isinstance(table, dict):
        raise OnlookerError(f"The bone map {path} is not a table. {way_out}")
    for joint, bone in table.items():
        if joint not in JOINTS or not isinstance(bone, str):
            raise OnlookerError(f"The bone map {path} has a wrong entry, {joint!r}. {way_out}")
    return table


def find_joints(capture: Capture, bone_map: Mapping[str, str]) -> list[int]:
    """The bone of each of `JOINTS`."""
    names = list(capture.names)
    listing = "Its bones are " + ", ".join(n[:60] for n in names if not n.endswith(END_SITE))
    found = _by_name(names)
    for joint, bone in bone_map.items():
        alike = [name for name in names if _as_shown(name) == _as_shown(bone)]
        if not alike:
            raise BadCapture(f"it has no bone {bone!r}. {listing}. Correct the bone map.")
        found[joint] = names.index(bone if bone in alike else alike[0])
    for side in SIDES:
        for part in ("toe", "wrist"):
            inner = found.get(f"{side}_{_INNER[part]}")
            if f"{side}_{part}" not in found and inner is not None:
                found |= {f"{side}_{part}": tip for tip in _tips(capture, inner)[:1]}
        for inner_part, part in LIMBS:
            inner, outer = found.get(f"{side}_{inner_part}"), found.get(f"{side}_{part}")
            if inner is not None and outer is not None and outer not in _below(capture, inner):
                del found[f"{side}_{part}"]
    if missing := [joint for joint in JOINTS if joint not in found]:
        raise BadCapture(
            f"found no bone for {', '.join(missing)}. {listing}. Export the whole body, or name "
            f'the bones in a bone map (--bone-map), with lines such as {missing[0]} = "Bone012".'
        )
    return [found[joint] for joint in JOINTS]


def _as_shown(name: str) -> list[str]:
    """A message could not show how two names differ that look the same."""
    return unicodedata.normalize("NFKC", name).split()


def _by_name(names: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
    index = {name: plain.index(name) for name in plain}
    spellings = {
        f"{side}_{part}": [
            spelling
            for alias in _ALIASES[part]
            for mark in (side, side[0])
            for spelling in (mark + alias, alias + mark)
        ]
        for part in PARTS
        for side in SIDES
    }
    # Whatever stands around one bone's name, such as "mixamorig:", stands around them all.
    affixes = {
        (before, after)
        for name in plain
        for spelling in spellings["left_knee"] + spellings["right_elbow"]
        for before, middle, after in [name.partition(spelling)]
        if middle
    }
    readings = [
        {
            joint: index[before + spelling + after]
            for joint, options in spellings.items()
            for spelling in reversed(options)
            if before + spelling + after in index
        }
        for before, after in [("", ""), *sorted(affixes)]
    ]
    return max(readings, key=len)


def _below(capture: Capture, bone: int) -> set[int]:
    below: set[int] = set()
    for child, parent in enumerate(capture.parents):
        if parent == bone or parent in below:
            below.add(child)
    return below


def _tips(capture: Capture, bone: int) -> list[int]:
    """The bones below `bone` that start away from it, in the file's order."""
    last = capture.positions[-1]
    away = np.linalg.norm(last - last[bone], axis=-1) > 0.01 * np.ptp(last, axis=0).max()
    return [child for child in sorted(_below(capture, bone)) if away[child]]
