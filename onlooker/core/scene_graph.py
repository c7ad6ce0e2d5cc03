"""The one description of a scene, whether a simulator, a camera or a robot made it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from onlooker.core.errors import OnlookerError

Space = Literal["3d", "2d"]
Role = Literal["object", "hand"]
ArrayT = TypeVar("ArrayT", bound=Any)
OtherArrayT = TypeVar("OtherArrayT", bound=Any)

NODE_FIELDS = ("center", "size", "quat_wxyz", "confidence", "state")
ARRAY_FIELDS = ("times", *NODE_FIELDS)

# Sides this close to equal cannot be told apart in a noisy box.
_SQUARE_RATIO = 0.9


class NodeState(IntEnum):
    ABSENT = 0
    """A gap: nothing is known, and the box means nothing."""
    SEEN = 1
    INFERRED = 2
    """Hidden, and taken to stay with what holds it."""


@dataclass(frozen=True)
class Node:
    """What stays the same about a track from frame to frame."""

    track_id: str
    label: str
    role: Role = "object"


@dataclass(frozen=True)
class SceneGraph(Generic[ArrayT]):
    """Boxes of N nodes, as numpy arrays or torch tensors with any leading shape.

    The leading axis is time in a demonstration and worlds in a simulation. In `3d` space boxes are
    metres in the robot's base frame. In `2d` space they are fractions of the image, x right and
    y down, with zero z. Unknown orientations are the identity. A hand's box spans the gap between
    its fingers: its centre is the tool point, z points out of the hand, and its y size is the
    opening. Edges are not stored: every pair of boxes has a spatial relation.
    """

    nodes: tuple[Node, ...]
    space: Space
    times: ArrayT  # (...) seconds
    center: ArrayT  # (..., N, 3)
    size: ArrayT  # (..., N, 3) full lengths along the box's own axes
    quat_wxyz: ArrayT  # (..., N, 4)
    confidence: ArrayT  # (..., N) from 0 to 1
    state: ArrayT  # (..., N) NodeState values

    def __post_init__(self) -> None:
        per_node = (*self.times.shape, len(self.nodes))
        for name, tail in zip(NODE_FIELDS, [(3,), (3,), (4,), (), ()], strict=True):
            shape = tuple(getattr(self, name).shape)
            if shape != per_node + tail:
                raise ValueError(f"{name} has shape {shape}, expected {per_node + tail}")
        if len(set(self.track_ids)) != len(self.nodes):
            raise ValueError(f"track ids repeat: {self.track_ids}")

    @property
    def track_ids(self) -> tuple[str, ...]:
        return tuple(node.track_id for node in self.nodes)

    def ids_with_role(self, role: Role) -> tuple[str, ...]:
        return tuple(node.track_id for node in self.nodes if node.role == role)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: Any) -> SceneGraph[ArrayT]:
        """Index the leading axis."""
        return self.map(lambda array: array[index])

    def map(self, convert: Callable[[ArrayT], OtherArrayT]) -> SceneGraph[OtherArrayT]:
        arrays = {name: convert(getattr(self, name)) for name in ARRAY_FIELDS}
        return SceneGraph(self.nodes, self.space, **arrays)

    def index(self, track_id: str) -> int:
        if track_id not in self.track_ids:
            raise OnlookerError(
                f"The scene has no {track_id!r}. It has: {', '.join(self.track_ids)}."
            )
        return self.track_ids.index(track_id)

    def select(self, track_ids: Sequence[str]) -> SceneGraph[ArrayT]:
        """The named nodes, in the order given."""
        if tuple(track_ids) == self.track_ids:
            return self
        columns = [self.index(track_id) for track_id in track_ids]
        at = (*[slice(None)] * self.times.ndim, columns)
        arrays = {name: getattr(self, name)[at] for name in NODE_FIELDS}
        return replace(self, nodes=tuple(self.nodes[column] for column in columns), **arrays)


def joined(graphs: Sequence[SceneGraph[np.ndarray]]) -> SceneGraph[np.ndarray]:
    """End to end along the leading axis. All have the first one's nodes."""
    arrays = {name: np.concatenate([getattr(g, name) for g in graphs]) for name in ARRAY_FIELDS}
    return SceneGraph(graphs[0].nodes, graphs[0].space, **arrays)


def as_episodes(frames: Sequence[SceneGraph[Any]]) -> SceneGraph[np.ndarray]:
    """Batches of worlds, one for each frame, as a graph of (worlds, frames)."""
    arrays = {name: np.stack([getattr(g, name) for g in frames], 1) for name in ARRAY_FIELDS}
    return SceneGraph(frames[0].nodes, frames[0].space, **arrays)


def has_square_footprint(size: Sequence[float]) -> bool:
    """Whether a box looks the same after a quarter turn, so that its heading names no side."""
    return bool(min(size[0], size[1]) >= _SQUARE_RATIO * max(size[0], size[1]))
