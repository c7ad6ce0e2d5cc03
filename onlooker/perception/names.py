"""The names that users give to objects."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import count

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, Role

MAX_OBJECTS = 32

_NUMBER = re.compile(r"(?<=\S)#[0-9]+$")
_HAND_NOUNS = {"hand", "arm", "gripper", "finger", "manipulator", "effector", "robot"}


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def label_of(track_id: str) -> str:
    """The name without the number that tells it from its namesakes."""
    return _NUMBER.sub("", track_id)


def nodes_for(objects: Sequence[str]) -> tuple[Node, ...]:
    """One node for each name. A name given twice makes "pen#1" and "pen#2".

    The nodes' track ids, given as names, make the same nodes.
    """
    given = [objects] if isinstance(objects, str) else objects
    names = [name for name in map(tidy_name, given) if name]
    if not names:
        raise OnlookerError('No object is named. Say what to look for: --objects "red cup,plate".')
    if len(names) > MAX_OBJECTS:
        raise OnlookerError(
            f"{len(names)} objects are named, and the limit is {MAX_OBJECTS}. "
            "Name only those that the task involves."
        )
    labels = [label_of(name) for name in names]
    ids: list[str] = []
    for name, label in zip(names, labels, strict=True):
        if name in ids or (name == label and labels.count(label) > 1):
            numbered = (f"{label}#{number}" for number in count(1))
            name = next(free for free in numbered if free not in ids and free not in names)
        ids.append(name)
    return tuple(Node(name, label_of(name), role_of(label_of(name))) for name in ids)


def role_of(name: str) -> Role:
    """Judged by the last word, so that "left hand" is a hand and "hand towel" is not."""
    words = name.replace("-", " ").replace("_", " ").split()
    is_hand = bool(words) and words[-1].removesuffix("s") in _HAND_NOUNS and "toy" not in words
    return "hand" if is_hand else "object"
