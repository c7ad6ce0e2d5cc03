"""3-D scene graphs of episodes whose camera has a known pose."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.core.progress import Progress
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.live.things import OBJECTS_FILE, read_things, write_things
from onlooker.perception.prompts import Prompt
from onlooker.perception.solids.graphs import solid_graphs
from onlooker.perception.solids.naming import names_for
from onlooker.perception.solids.views import has_pose
from onlooker.perception.store import Episode


def has_depth_and_pose(episodes: Sequence[Episode]) -> bool:
    return all(episode.has_depth and has_pose(episode) for episode in episodes)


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
    given = read_things(objects_file) if objects_file else ()
    namer = partial(names_for, objects, prompts, episodes, device) if objects or prompts else None
    things, graphs = solid_graphs(episodes, given, namer, progress)
    write_things(episodes[0].path.parent / OBJECTS_FILE, things)
    return graphs


def lifted(episode: Episode, graph: SceneGraph[np.ndarray]) -> SceneGraph[np.ndarray]:
    """Without depth, the table gives the distance."""
    from onlooker.perception.lifting import lift_graph

    assert episode.camera is not None
    return lift_graph(graph, episode.camera, episode.table_height)
