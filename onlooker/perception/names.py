"""The names that users give to objects."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, Role

MAX_OBJECTS = 32

_HAND_NOUNS = {"hand", "arm", "gripper", "finger", "manipulator", "effector", "robot"}


def nodes_for(objects: Sequence[str]) -> tuple[Node, ...]:
    """One node for each distinct name, whatever its case and spacing."""
    given = [objects] if isinstance(objects, str) else objects
    tidy = (" ".join(unicodedata.normalize("NFKC", name).lower().split()) for name in given)
    names = [name for name in dict.fromkeys(tidy) if name]
    if not names:
        raise OnlookerError('No object is named. Say what to look for: --objects "red cup,plate".')
    if len(names) > MAX_OBJECTS:
        raise OnlookerError(
            f"{len(names)} objects are named, and the limit is {MAX_OBJECTS}. "
            "Name only those that the task involves."
        )
    return tuple(Node(name, name, role_of(name)) for name in names)


def role_of(name: str) -> Role:
    """Judged by the last word, so that "left hand" is a hand and "hand towel" is not."""
    words = name.replace("-", " ").replace("_", " ").split()
    is_hand = bool(words) and words[-1].removesuffix("s") in _HAND_NOUNS and "toy" not in words
    return "hand" if is_hand else "object"
