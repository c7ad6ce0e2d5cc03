"""A motion as its file holds it: any tree of bones, in any unit, with any axis up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MAX_BONES = 1000
MAX_FRAMES = 500_000
END_SITE = " (end)"
"""After a bone's name, it names that bone's tip."""


class BadCapture(Exception):
    """What is wrong with a file and how to mend it. `read_human` adds the file's name."""


@dataclass(frozen=True, eq=False)
class Capture:
    names: Sequence[str]
    parents: Sequence[int]
    """Each comes before its children. The root's is -1."""
    positions: np.ndarray
    """(T, bones, 3): where each bone starts."""
    fps: float | None
    metres_per_unit: float | None = None


def rotations_about(axes: str, radians: np.ndarray) -> np.ndarray:
    """(..., 3, 3): the product, left to right, of a turn about each of `axes`, such as "zxy"."""
    product = np.broadcast_to(np.eye(3), (*radians.shape[:-1], 3, 3)).copy()
    for column, axis in enumerate(axes):
        i, j = (("xyz".index(axis) + step) % 3 for step in (1, 2))
        cos, sin = np.cos(radians[..., column, None]), np.sin(radians[..., column, None])
        first, second = product[..., i], product[..., j]
        product[..., i], product[..., j] = cos * first + sin * second, cos * second - sin * first
    return product


def bone_positions(
    parents: Sequence[int], offsets: Sequence[np.ndarray], rotations: Sequence[np.ndarray]
) -> np.ndarray:
    """Chain offsets and (T, 3, 3) rotations, each given in its parent's frame."""
    positions = np.empty((len(rotations[0]), len(parents), 3))
    turned: list[np.ndarray] = []
    for bone, (parent, offset, own) in enumerate(zip(parents, offsets, rotations, strict=True)):
        if parent < 0:
            positions[:, bone] = offset
            turned.append(own)
        else:
            positions[:, bone] = positions[:, parent] + (turned[parent] @ offset[..., None])[..., 0]
            turned.append(turned[parent] @ own)
    return positions


def numbers(words: Sequence[str], where: str) -> np.ndarray:
    try:
        values = np.array(words, dtype=float)
    except ValueError as error:
        raise BadCapture(
            f"{where} holds text in place of a number ({str(error)[-40:]}). Export it again."
        ) from None
    return finite(values, where)


def finite(values: np.ndarray, where: str) -> np.ndarray:
    # Larger values would overflow when they are multiplied.
    if not (np.abs(values) < 1e12).all():
        raise BadCapture(
            f"{where} holds a value that is not finite or is absurdly large. "
            "Fill the gaps in the capture and export it again."
        )
    return values


def check_size(frames: int, bones: int) -> None:
    if bones > MAX_BONES:
        raise BadCapture(f"it has over {MAX_BONES} bones. Export one body's skeleton alone.")
    if frames > MAX_FRAMES or frames * bones > 30 * MAX_FRAMES:
        raise BadCapture(f"it is too long ({frames} frames). Split it into shorter clips.")
