"""Numbers look-alike objects by when they are moved, so that demonstrations agree on an order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from onlooker.core.look_alikes import Groups, swapped
from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.runtime.reward import known_boxes, missing_objects

# Every exchange is tried at every step. Five of a kind have this many.
_MOST_SWAPS = 120
_SIZE_RATIO = 1.3
_END_FRAMES = 5


def find_look_alikes(graphs: Sequence[SceneGraph[np.ndarray]]) -> Groups:
    """Objects of one label and size, which the demonstrations take in more than one order."""
    by_label = defaultdict(list)
    for node in dict.fromkeys(node for graph in graphs for node in graph.nodes):
        if node.role == "object":
            by_label[node.label].append(node.track_id)
    groups, count = [], 1
    for group in (tuple(dict.fromkeys(names)) for names in by_label.values()):
        showing = [graph for graph in graphs if not missing_objects(graph, group)]
        more = count * math.factorial(len(group))
        if len(group) < 2 or more > _MOST_SWAPS or len(showing) <= len(graphs) / 2:
            continue
        lengths = [np.median([_length(graph, name) for graph in showing]) for name in group]
        # Where nothing is seen to move, the order means nothing.
        orders = {
            _order(graph, group)
            for graph in showing
            if min(_departure(graph, name) for name in group) < math.inf
        }
        if max(lengths) < _SIZE_RATIO * min(lengths) and len(orders) > 1:
            groups.append(group)
            count = more
    return tuple(groups)


def in_order_of_moving(graph: SceneGraph[np.ndarray], groups: Groups) -> SceneGraph[np.ndarray]:
    """Before stages are known: each group's names go to its objects in the order that they move."""
    stand_ins: dict[str, str] = {}
    for group in groups:
        if not missing_objects(graph, group):
            stand_ins |= zip(group, _order(graph, group), strict=True)
    return _with_stand_ins(graph, stand_ins)


def named_as_stages(
    graph: SceneGraph[np.ndarray], groups: Groups, stages: Sequence[Stage], cuts: Sequence[Segment]
) -> SceneGraph[np.ndarray]:
    """Once stages are known: each stage's mover is the look-alike that moves in its segment."""
    stand_ins: dict[str, str] = {}
    for group in groups:
        left = list(group)
        for stage, cut in zip(stages, cuts, strict=False):
            if stage.mover in group and stage.mover not in stand_ins:
                moved = max(left, key=partial(_reach, graph[cut.motion_start : cut.motion_end]))
                stand_ins[stage.mover] = left.pop(left.index(moved))
        stand_ins |= zip([name for name in group if name not in stand_ins], left, strict=True)
    return _with_stand_ins(graph, stand_ins)


def _with_stand_ins(
    graph: SceneGraph[np.ndarray], stand_ins: dict[str, str]
) -> SceneGraph[np.ndarray]:
    return swapped(graph, [stand_ins.get(name, name) for name in graph.track_ids])


def _reach(graph: SceneGraph[np.ndarray], name: str) -> float:
    node = graph.index(name)
    track = graph.center[known_boxes(graph)[:, node], node]
    return float(np.linalg.norm(track - track[:1], axis=-1).max(initial=0))


def _order(graph: SceneGraph[np.ndarray], group: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(group, key=lambda name: _departure(graph, name)))


def _departure(graph: SceneGraph[np.ndarray], name: str) -> float:
    """When an object last was nearer its start than its end. Infinite if it stays."""
    node = graph.index(name)
    known = known_boxes(graph)[:, node]
    track = graph.center[known, node]
    start, end = np.median(track[:_END_FRAMES], axis=0), np.median(track[-_END_FRAMES:], axis=0)
    if np.linalg.norm(end - start) < _length(graph, name) / 2:
        return math.inf
    waiting = np.linalg.norm(track - start, axis=-1) < np.linalg.norm(track - end, axis=-1)
    return float(graph.times[known][waiting].max(initial=0))


def _length(graph: SceneGraph[np.ndarray], name: str) -> float:
    node = graph.index(name)
    return float(np.median(graph.size[known_boxes(graph)[:, node], node].max(axis=-1)))
