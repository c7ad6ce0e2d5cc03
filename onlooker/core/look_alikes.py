"""Objects that can stand in for one another."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product

from onlooker.core.scene_graph import ArrayT, SceneGraph

Groups = tuple[tuple[str, ...], ...]
"""The track ids in each set of look-alikes."""


def swaps(track_ids: Sequence[str], groups: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """`track_ids` with look-alikes exchanged in every way, unchanged first."""
    members = [name for group in groups for name in group]
    orders = []
    for choice in product(*map(permutations, groups)):
        stand_ins = dict(zip(members, (name for group in choice for name in group), strict=True))
        orders.append(tuple(stand_ins.get(name, name) for name in track_ids))
    return orders


def swapped(graph: SceneGraph[ArrayT], order: Sequence[str]) -> SceneGraph[ArrayT]:
    """The same nodes, with the boxes of those that `order` names in their places."""
    return replace(graph.select(order), nodes=graph.nodes)
