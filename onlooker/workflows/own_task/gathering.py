"""Brings whatever `--demos` holds into the run, as episodes with 3-D boxes and a hand."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import copy_file
from onlooker.core.progress import Progress
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.solids.grips import with_grips
from onlooker.perception.store import RIG_FILE, Episode, is_demonstrations, open_episodes
from onlooker.sim2real.seeing.objects import bundled_objects_file
from onlooker.workflows.finding.depth_graphs import depth_graphs, has_depth_and_pose
from onlooker.workflows.importing import import_demonstrations
from onlooker.workflows.run_folder import DEMOS, OwnInputs, RunConfig, copy_episodes


def rig_beside(recordings: Path) -> Path | None:
    return recordings / RIG_FILE if (recordings / RIG_FILE).is_file() else None


def gather(run: Path, config: RunConfig, progress: Progress) -> list[Episode]:
    source, demos = Path(str(config.demos_from)), run / DEMOS
    inputs = OwnInputs.among(config.inputs)
    if is_demonstrations(source):
        copy_episodes(open_episodes(source), run)
    elif not is_demonstrations(demos):
        import_demonstrations([source], demos, rig=_path(inputs.rig), progress=progress)
    if inputs.rig:
        copy_file(Path(inputs.rig), demos / RIG_FILE)
    episodes = open_episodes(demos)
    graphs = [g for episode in episodes if (g := episode.graph()) and g.space == "3d"]
    named = all(set(inputs.objects) <= set(graph.track_ids) for graph in graphs)
    if len(graphs) < len(episodes) or inputs.objects_file or not named:
        _require_pose(episodes, source)
        graphs = _detected(episodes, inputs, config, progress)
    # A plain camera's hand is only a rough box. A simulator's and a robot's are exact.
    if any(not (e.has_depth or e.task) and e.has_video for e in episodes) or not all(
        graph.ids_with_role("hand") for graph in graphs
    ):
        graphs = with_grips([graph.select(graph.ids_with_role("object")) for graph in graphs], {})
    for episode, graph in zip(episodes, graphs, strict=True):
        episode.save_graph(graph)
    return episodes


def _detected(
    episodes: Sequence[Episode], inputs: OwnInputs, config: RunConfig, progress: Progress
) -> list[SceneGraph[np.ndarray]]:
    file = _path(inputs.objects_file)
    if has_depth_and_pose(episodes):
        file = file or bundled_objects_file(config.task)
        return depth_graphs(episodes, inputs.objects, (), file, config.device, progress)
    from onlooker.workflows.detecting import detect  # OpenCV needs a GL library.

    demos = episodes[0].path.parent
    detect(demos, inputs.objects, objects_file=file, device=config.device, progress=progress)
    return [graph for episode in episodes if (graph := episode.graph())]


def _require_pose(episodes: Sequence[Episode], source: Path) -> None:
    if unplaced := [episode for episode in episodes if not episode.has_pose]:
        raise OnlookerError(
            f"A policy needs boxes in the robot's frame, and {unplaced[0].source} does not say "
            "where its camera stood. Import the recordings with --rig, a file from `onlooker "
            f"calibrate` or one with a [marker]. `onlooker reward {source}` learns only a reward."
        )


def _path(text: str | None) -> Path | None:
    return None if text is None else Path(text)
