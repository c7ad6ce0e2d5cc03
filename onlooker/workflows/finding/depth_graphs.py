"""3-D scene graphs of episodes whose camera has a known pose."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.live.things import OBJECTS_FILE, read_things, write_things
from onlooker.perception.prompts import Prompt
from onlooker.perception.solids.graphs import solid_graphs
from onlooker.perception.solids.naming import names_for
from onlooker.perception.store import Episode

_LEAST_SHARE_OF_EPISODES = 0.25


def has_depth_and_pose(episodes: Sequence[Episode]) -> bool:
    lacking = [episode for episode in episodes if not (episode.has_depth and episode.has_pose)]
    if 0 < len(lacking) < len(episodes):
        raise OnlookerError(
            f"{len(lacking)} of {len(episodes)} episodes lack depth or the camera's pose, first "
            f"{lacking[0].name} ({lacking[0].source}). Remove them, or use `detect --flat`."
        )
    return not lacking


def depth_graphs(
    episodes: Sequence[Episode],
    objects: Sequence[str],
    prompts: Sequence[Prompt],
    objects_file: Path | None,
    device: str,
    progress: Progress,
) -> list[SceneGraph[np.ndarray]]:
    """Of the file's objects, or those named or pointed at, or else those that take part.

    The objects are written beside the episodes, and the caller holds their folder's lock.
    """
    given, ours = (
        read_things(objects_file) if objects_file else (),
        episodes[0].path.parent / OBJECTS_FILE,
    )
    in_place = objects_file is not None and objects_file.resolve() == ours.resolve()
    if in_place and (objects or prompts):
        raise OnlookerError(f"That would rewrite {ours}. Give --objects-file a copy of it.")
    namer = partial(names_for, objects, prompts, episodes, device) if objects or prompts else None
    things, graphs = solid_graphs(episodes, given, namer, progress)
    for node, thing in enumerate(things):
        found = np.mean([(graph.state[:, node] != NodeState.ABSENT).any() for graph in graphs])
        if found < _LEAST_SHARE_OF_EPISODES:
            raise OnlookerError(
                f"{thing.name!r} was found in {found:.0%} of the episodes. Check its colours and "
                f"size in {objects_file}, or leave --objects-file out."
            )
    if not in_place:
        write_things(ours, things)
    return graphs


def lifted(episode: Episode, graph: SceneGraph[np.ndarray]) -> SceneGraph[np.ndarray]:
    """Without depth, the table gives the distance."""
    from onlooker.perception.lifting import lift_graph

    assert episode.camera is not None
    return lift_graph(graph, episode.camera, episode.table_height)
