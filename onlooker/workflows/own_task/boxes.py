"""3-D scene graphs for episodes with a calibrated camera, by whichever way they allow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from onlooker.core.progress import Progress
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.live.things import Thing, read_things
from onlooker.perception.solids.graphs import solid_graphs
from onlooker.perception.solids.views import has_pose
from onlooker.perception.store import Episode


def has_depth_and_pose(episodes: Sequence[Episode]) -> bool:
    return all(episode.has_depth and has_pose(episode) for episode in episodes)


def graphs_from_depth(
    episodes: Sequence[Episode],
    objects: Sequence[str],
    objects_file: Path | None,
    device: str,
    progress: Progress,
) -> tuple[list[Thing], list[SceneGraph[np.ndarray]]]:
    """Those of the file, or the named ones among all that is found, or those that take part."""
    from onlooker.perception.solids.naming import names_for

    things = read_things(objects_file) if objects_file else ()
    namer = partial(names_for, objects, episodes, device) if objects else None
    return solid_graphs(episodes, things, namer, progress)
