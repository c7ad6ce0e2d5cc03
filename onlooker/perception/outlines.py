"""A scene graph's boxes as coloured lines."""

from itertools import combinations, product

import numpy as np

from onlooker.core.rotations import matrix_of
from onlooker.core.scene_graph import SceneGraph

_OBJECT_COLOURS = ("#ffc21a", "#12d6e8", "#ff5fd2", "#7be040", "#a78bff", "#ff8a5c")
_HAND_COLOUR = "#ffffff"

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])


def node_colour(graph: SceneGraph[np.ndarray], node: int) -> str:
    is_hand = graph.nodes[node].role == "hand"
    return _HAND_COLOUR if is_hand else _OBJECT_COLOURS[node % len(_OBJECT_COLOURS)]


def box_edges(frame: SceneGraph[np.ndarray], node: int) -> np.ndarray:
    """The ends (E, 2, 3) of the edges of a node's box in one frame: 12 in 3-D, and 4 in 2-D."""
    edges = _EDGES if frame.space == "3d" else _EDGES[(_EDGES[..., 2] > 0).all(axis=1)]
    rotation = matrix_of(frame.quat_wxyz[node])
    return np.asarray(frame.center[node] + (edges * frame.size[node]) @ rotation.T)
