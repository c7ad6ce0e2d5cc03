"""The scene and the rig that a run of the user's own task practises in."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import write_text
from onlooker.core.rig import Rig
from onlooker.envs.rebuilt.building import Look, build_scene, completed
from onlooker.envs.rebuilt.shown import Demos
from onlooker.envs.rebuilt.task import MAX_BYTES, Region, SceneTask, parse_scene
from onlooker.graph_reward.reward import GraphReward
from onlooker.perception.live.things import OBJECTS_FILE, Thing, read_things
from onlooker.perception.solids.views import table_height_in, views_of
from onlooker.perception.store import Episode
from onlooker.workflows.run_folder import DEMOS

SCENE_FILE = "scene.xml"
_SAME_HEIGHT = 0.002

_log = logging.getLogger(__name__)


def read_scene(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            parse_scene(scene := file.read(MAX_BYTES + 1))
    except (OSError, ValueError) as error:
        raise OnlookerError(
            f"{path} cannot be read ({error}). Give an MJCF file in UTF-8."
        ) from error
    except OnlookerError as error:
        raise OnlookerError(f"{path}: {error}") from None
    return scene


def things_of(run: Path) -> tuple[Thing, ...]:
    file = run / DEMOS / OBJECTS_FILE
    return read_things(file) if file.is_file() else ()


def rig_shown(episode: Episode, rig: Rig) -> Rig:
    """The recordings' own camera and table, where the rig has only the simulated ones."""
    if not episode.has_pose or episode.camera is None:
        return rig
    if rig.camera == Rig().camera:
        rig = replace(rig, camera=episode.camera)
    height = rig.table_height or episode.table_height
    if episode.has_depth:
        height = table_height_in(next(views_of(episode, [0])), episode)
    if abs(rise := round(height - rig.table_height, 4)) <= _SAME_HEIGHT:
        return rig
    x, y, z = rig.arm.workspace_low
    arm = replace(rig.arm, workspace_low=(x, y, z + rise))
    return replace(rig, table_height=rig.table_height + rise, arm=arm)


def scene_task(
    run: Path, reward: GraphReward, demos: Demos, rig: Rig, own_scene: str | None
) -> SceneTask:
    """From the run's `scene.xml`, which is written first if it is not there."""
    file, names = run / SCENE_FILE, reward.track_ids
    if file.exists():
        source, scene = file, read_scene(file)
        given = Path(own_scene or file)
        if given.is_file() and given.stat().st_mtime > file.stat().st_mtime:
            _log.warning(
                "%s has changed, but this run goes on in %s. Begin a new one.", given, file
            )
    else:
        _require_reach(reward, demos, rig)
        looks = {thing.name: Look(thing.colours[0], thing.round) for thing in things_of(run)}
        source, scene = file, build_scene(demos, names, reward.stages, looks, rig.table_height)
        if own_scene is not None:
            source, scene = Path(own_scene), completed(read_scene(Path(own_scene)), scene)
    try:
        task = SceneTask(scene, names, _lasting_goals(reward))
    except OnlookerError as error:
        raise OnlookerError(f"{source}: {error} Then add --resume.") from None
    write_text(file, scene)
    return task


def _lasting_goals(reward: GraphReward) -> Sequence[Region]:
    """Each mover's last."""

    def name(node: int | None) -> str | None:
        return None if node is None else reward.track_ids[node]

    last = {model.goal.relation.mover: model.goal for model in reward.models}
    return [
        Region(
            reward.track_ids[mover],
            name(g.relation.anchor),
            name(g.relation.heading),
            g.center,
            g.half_width,
        )
        for mover, g in last.items()
    ]


def _require_reach(reward: GraphReward, demos: Demos, rig: Rig) -> None:
    low, high = np.array(rig.arm.workspace_low[:2]), np.array(rig.arm.workspace_high[:2])
    for number, stage in enumerate(reward.stages):
        ends = [
            graph.center[
                [cuts[number].motion_start, cuts[number].motion_end - 1],
                graph.index(stage.mover),
                :2,
            ]
            for graph, cuts in demos
        ]
        for x, y in np.median(ends, axis=0):
            if ((x, y) < low).any() or ((x, y) > high).any():
                raise OnlookerError(
                    f"{stage.mover} is usually at x = {x:.2f} m and y = {y:.2f} m, outside the "
                    f"workspace of {low.tolist()} to {high.tolist()}. Check the camera's pose in "
                    "the rig file, or widen arm.workspace_low and workspace_high there."
                )
