"""Boxes by name, as anyone's simulator can give them, made into a scene graph."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import Node, NodeState, SceneGraph

HAND = "hand"


class ObjectBox(NamedTuple):
    """Each part is one row, or a row for each world. NaN says that the object is out of sight."""

    center: ArrayLike
    """x, y and z in metres, or x and y in fractions of an image."""
    size: ArrayLike
    """Full lengths along the box's own axes."""
    quat_wxyz: ArrayLike = (1.0, 0.0, 0.0, 0.0)


def graph_of_boxes(boxes: Mapping[str, ObjectBox], worlds: int = 1) -> SceneGraph[np.ndarray]:
    """A scene for each world. The box named `hand` is the hand."""
    if not isinstance(boxes, Mapping) or not boxes:
        raise OnlookerError(
            f"Boxes come as a dict of ObjectBox by name, and this is {boxes!r:.80}. "
            "Give {'name': ObjectBox(center, size)}."
        )
    for name, box in boxes.items():
        if not isinstance(box, ObjectBox):
            raise OnlookerError(
                f"The box of {name!r} is a {type(box).__name__}. Give ObjectBox(center, size)."
            )
    flat = np.shape(next(iter(boxes.values())).center)[-1:] == (2,)
    widths = {"center": 3 - flat, "size": 3 - flat, "quat_wxyz": 4}
    center, size, quat = (
        np.stack([_rows(name, part, box, (worlds, width)) for name, box in boxes.items()], 1)
        for part, width in widths.items()
    )
    if flat:
        center, size = (np.pad(part, [(0, 0), (0, 0), (0, 1)]) for part in (center, size))
    known = np.isfinite(np.concatenate([center, size, quat], -1)).all(-1)
    return SceneGraph(
        tuple(Node(name, name, "hand" if name == HAND else "object") for name in boxes),
        "2d" if flat else "3d",
        np.zeros(worlds),
        center,
        size,
        quat,
        known.astype(float),
        np.where(known, NodeState.SEEN, NodeState.ABSENT).astype(np.int8),
    )


def _rows(name: str, part: str, box: ObjectBox, shape: tuple[int, int]) -> np.ndarray:
    values = np.asarray(getattr(box, part), float)
    if values.shape not in (shape, shape[1:]):
        wanted = f"{shape[1:]} or {shape}" if shape[0] > 1 else shape[1:]
        raise OnlookerError(f"The {part} of {name!r} has shape {values.shape}. Give {wanted}.")
    return np.broadcast_to(values, shape)
