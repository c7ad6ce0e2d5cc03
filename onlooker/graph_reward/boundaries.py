"""Cuts one demonstration's graph into subtasks: a pick and a place for every move."""

from __future__ import annotations

import numpy as np

from onlooker.core.scene_graph import SceneGraph
from onlooker.graph_reward.moves import find_moves
from onlooker.graph_reward.tracks import LEAST_FRAMES, Demonstration, measure_objects
from onlooker.runtime.reward import missing_objects, steady_boxes


def move_boundaries(graph: SceneGraph[np.ndarray]) -> list[float]:
    """The times half way between each start or end of a move and the next."""
    listed = graph.ids_with_role("object")
    unseen = missing_objects(graph, listed)
    if len(graph) < LEAST_FRAMES or len(unseen) == len(listed):
        return []
    graph = graph.select([name for name in listed if name not in unseen])
    demo = Demonstration("", steady_boxes(graph, 0.0), steady_boxes(graph))
    moves = find_moves(demo, measure_objects([demo.raw]))
    contacts = np.unique([graph.times[at] for move in moves for at in (move.first, move.last)])
    return [float(time) for time in (contacts[1:] + contacts[:-1]) / 2]
