"""Demonstrations checked, stripped of hands, and with their noise measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.look_alikes import Groups
from onlooker.core.scene_graph import NodeState, SceneGraph, Space, has_square_footprint
from onlooker.runtime.reward import known_boxes, missing_objects, steady_boxes

LEAST_FRAMES = 3
# Even exact boxes get some noise, as a fraction of the object's smallest side.
_LEAST_JITTER = 0.03


@dataclass(frozen=True)
class Demonstration:
    """The objects of one demonstration, without gaps."""

    name: str
    raw: SceneGraph[np.ndarray]
    steady: SceneGraph[np.ndarray]


@dataclass(frozen=True)
class Objects:
    """What all demonstrations say about each object, in the order of `track_ids`."""

    track_ids: tuple[str, ...]
    space: Space
    size: np.ndarray  # (N, 3)
    jitter: np.ndarray  # (N,) standard deviation of a centre's coordinate
    look_alikes: Groups = ()

    @property
    def axes(self) -> int:
        return 3 if self.space == "3d" else 2

    def smallest_side(self, node: int) -> float:
        return float(self.size[node, : self.axes].min())

    def look_alike(self, node: int, other: int) -> bool:
        pair = {self.track_ids[node], self.track_ids[other]}
        return node != other and any(pair <= set(group) for group in self.look_alikes)

    def has_heading(self, node: int) -> bool:
        return self.space == "3d" and not has_square_footprint(self.size[node].tolist())


def prepare(
    graphs: Sequence[SceneGraph[np.ndarray]], names: Sequence[str], look_alikes: Groups = ()
) -> tuple[Objects, dict[int, Demonstration], dict[int, str]]:
    """The objects, the usable demonstrations by index, and what is wrong with the others."""
    _check_set(graphs, names)
    listed = dict.fromkeys(name for graph in graphs for name in graph.ids_with_role("object"))
    absent = [missing_objects(graph, list(listed)) for graph in graphs]
    track_ids = tuple(
        name for name in listed if sum(name in missing for missing in absent) <= len(graphs) / 2
    )
    if not track_ids:
        raise OnlookerError(
            "No object is seen in most of the demonstrations. "
            'Detect the same objects in all of them, with --objects "a,b".'
        )
    track_ids = _shown_together(track_ids, absent)
    demos, unusable = {}, {}
    for index, (graph, name) in enumerate(zip(graphs, names, strict=True)):
        if missing := [track_id for track_id in absent[index] if track_id in track_ids]:
            unusable[index] = f"it never shows {', '.join(map(repr, missing))}"
        elif len(graph) < LEAST_FRAMES:
            unusable[index] = f"it has fewer than {LEAST_FRAMES} frames"
        else:
            graph = graph.select(track_ids)
            demos[index] = Demonstration(name, steady_boxes(graph, 0.0), steady_boxes(graph))
    if len(demos) < 2:
        causes = "; ".join(f"{names[index]}: {why}" for index, why in unusable.items())
        raise OnlookerError(
            f"Fewer than two demonstrations can be used ({causes}). "
            "Detect the same objects in all of them, or record more."
        )
    objects = measure_objects([demo.raw for demo in demos.values()])
    shown = tuple(group for group in look_alikes if set(group) <= set(track_ids))
    return replace(objects, look_alikes=shown), demos, unusable


def require_several(names: Sequence[str]) -> None:
    if len(names) < 2:
        given = f"only {names[0]} was" if names else "none was"
        raise OnlookerError(
            f"A reward needs at least two demonstrations, and {given} given. "
            "Record the task again: ten or more times is best."
        )


def _shown_together(track_ids: tuple[str, ...], absent: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Among many objects, do without the most often missed if they would cost too many takes."""
    kept = list(track_ids)
    while sum(set(kept).isdisjoint(missing) for missing in absent) < max(2, len(absent) / 2):
        if len(kept) <= 2:
            return track_ids
        kept.remove(max(kept, key=lambda name: sum(name in missing for missing in absent)))
    return tuple(kept)


def _check_set(graphs: Sequence[SceneGraph[np.ndarray]], names: Sequence[str]) -> None:
    require_several(names)
    example = {graph.space: name for graph, name in zip(graphs, names, strict=True)}
    if len(example) > 1:
        raise OnlookerError(
            f"{example['2d']} has 2-D boxes and {example['3d']} has 3-D ones. "
            "Give demonstrations of one kind."
        )
    for graph, name in zip(graphs, names, strict=True):
        if not (np.isfinite(graph.times).all() and (np.diff(graph.times) >= 0).all()):
            raise OnlookerError(f"The frame times of {name} are out of order. Import it again.")


def measure_objects(graphs: Sequence[SceneGraph[np.ndarray]]) -> Objects:
    track_ids, space = graphs[0].track_ids, graphs[0].space
    axes = 3 if space == "3d" else 2
    known = np.concatenate([known_boxes(graph) for graph in graphs])
    sizes = np.concatenate([graph.size for graph in graphs])
    size = np.stack([np.median(sizes[rows, node], axis=0) for node, rows in enumerate(known.T)])
    jitter = np.maximum(_LEAST_JITTER * size[:, :axes].min(axis=1), 1e-4)
    for node in range(len(track_ids)):
        seen = [graph.center[graph.state[:, node] == NodeState.SEEN, node] for graph in graphs]
        # Second differences cancel steady motion; white noise comes out sqrt(6) times larger.
        bends = np.concatenate([np.diff(track[:, :axes], 2, axis=0) for track in seen])
        if len(bends):
            jitter[node] = max(jitter[node], 1.4826 * np.median(np.abs(bends)) / np.sqrt(6))
    return Objects(track_ids, space, size, jitter)
