"""Following the objects and the demonstrator's fingers through one episode."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import ARRAY_FIELDS, NodeState, SceneGraph
from onlooker.perception.live.fitting import Placement
from onlooker.perception.live.surfaces import Surfaces, surfaces_in
from onlooker.perception.live.things import Thing
from onlooker.perception.live.tracker import BoxTracker
from onlooker.perception.mug.depth import DepthImage
from onlooker.perception.solids.finding import Solid
from onlooker.perception.solids.hands import Fingers, arm_among, fingers_of
from onlooker.perception.solids.parts import TOUCHING
from onlooker.perception.solids.views import View

_NOWHERE = Fingers(np.array([0.0, 0.0, 10.0]), 0.0)
_SKIN = 0.006


def follow(
    views: Iterable[View],
    start: View,
    solids: Sequence[Solid],
    things: Sequence[Thing],
    known: Mapping[str, Solid],
    rig: Rig,
) -> SceneGraph[np.ndarray]:
    """A graph with a row for each view. Things that are not `known` are searched for by colour."""
    tracker, first = (
        BoxTracker(things, rig),
        DepthImage(start.depth, start.camera, rig.table_height),
    )
    for name, solid in known.items():
        tracker.begin_at(name, solid.body, first)
    standing = np.zeros_like(start.depth)
    for solid in solids:
        standing.flat[solid.pixels] = start.depth.flat[solid.pixels]
    floor, fingers, rows = first.check_table(), _NOWHERE, []
    for view in views:
        scene = surfaces_in(view.colour, view.depth, view.camera, rig, "m", floor)
        quat = downward(fingers.yaw)
        graph = tracker.follow(view.time, scene, fingers.position, quat, panda.MAX_OPENING)
        found = fingers_of(arm_among(_unexplained(scene, view.depth - standing, graph)))
        fingers = found or _NOWHERE
        graph.center[0, -1], graph.quat_wxyz[0, -1] = fingers.position, downward(fingers.yaw)
        if found is None:
            graph.center[0, -1], graph.confidence[0, -1] = 0, 0
            graph.state[0, -1] = NodeState.ABSENT
        rows.append(graph)
    arrays = {name: np.concatenate([getattr(row, name) for row in rows]) for name in ARRAY_FIELDS}
    return replace(rows[0], **arrays)


def placement_of(graph: SceneGraph[np.ndarray], frame: int, node: int) -> Placement:
    w, x, y, z = graph.quat_wxyz[frame, node].tolist()
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return Placement(graph.center[frame, node].astype(float), yaw)


def downward(yaw: float) -> np.ndarray:
    """The quaternion of a hand that points down."""
    return np.array([0.0, math.cos(yaw / 2), math.sin(yaw / 2), 0.0])


def _unexplained(scene: Surfaces, change: np.ndarray, graph: SceneGraph[np.ndarray]) -> np.ndarray:
    points = scene.points[:, np.abs(change[scene.pixels]) > TOUCHING]
    for node in np.flatnonzero(graph.state[0, :-1] != NodeState.ABSENT):
        box = placement_of(graph, 0, node)
        points = points[:, ~box.holds(points, graph.size[0, node] + 2 * _SKIN)]
    return points
