"""Following the objects and the demonstrator's fingers through one episode."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import ndimage

from onlooker.core import panda
from onlooker.core.rig import Rig
from onlooker.core.rotations import yaw_of
from onlooker.core.scene_graph import NodeState, SceneGraph, joined
from onlooker.perception.live.colours import Palette
from onlooker.perception.live.fitting import Placement
from onlooker.perception.live.surfaces import Surfaces, surfaces_in
from onlooker.perception.live.things import Thing
from onlooker.perception.live.tracker import BoxTracker
from onlooker.perception.mug.depth import DepthImage
from onlooker.perception.solids.finding import Solid
from onlooker.perception.solids.hands import Fingers, arm_among, fingers_of
from onlooker.perception.solids.parts import TOUCHING
from onlooker.perception.solids.views import View
from onlooker.perception.timeline import runs_of

_NOWHERE = Fingers(np.array([0.0, 0.0, 10.0]), 0.0)
_SKIN, _STEP, _JUMP = 0.006, 0.06, 0.03
_INFERRED_CONFIDENCE = 0.2


def follow(
    views: Iterable[View],
    start: View,
    solids: Sequence[Solid],
    things: Sequence[Thing],
    known: Mapping[str, Solid],
    rig: Rig,
) -> SceneGraph[np.ndarray]:
    """A graph with a row for each view. Things that are not `known` are searched for by colour."""
    tracker = BoxTracker(things, rig)
    first = DepthImage(start.depth, start.camera, rig.table_height)
    for name, solid in known.items():
        tracker.begin_at(name, solid.body, first)
    standing = np.zeros_like(start.depth)
    for solid in solids:
        standing.flat[solid.pixels] = start.depth.flat[solid.pixels]
    floor, palette = first.check_table(), Palette(things)
    rows: list[SceneGraph[np.ndarray]] = []
    for view in views:
        scene = surfaces_in(view.colour, view.depth, view.camera, rig, "m", floor)
        moved = np.abs(view.depth - standing)[scene.pixels] > TOUCHING
        found = fingers_of(arm_among(scene.points[:, moved & ~_of_objects(scene, palette, rows)]))
        position, yaw = found or _NOWHERE
        # The fingers are too roughly known to carry anything, so they are given as shut.
        graph = tracker.follow(view.time, scene, position, downward(yaw), 0.0)
        graph.size[0, -1, 1] = panda.MAX_OPENING
        if found is None:
            graph.center[0, -1], graph.confidence[0, -1] = 0, 0
            graph.state[0, -1] = NodeState.ABSENT
        rows.append(graph)
    graph = joined(rows)
    for node in range(len(things)):
        _bridge_gaps(graph, node)
    return graph


def placement_of(graph: SceneGraph[np.ndarray], frame: int, node: int) -> Placement:
    yaw = float(yaw_of(graph.quat_wxyz[frame, node]))
    return Placement(graph.center[frame, node].astype(float), yaw)


def downward(yaw: float) -> np.ndarray:
    """The quaternion of a hand that points down."""
    return np.array([0.0, math.cos(yaw / 2), math.sin(yaw / 2), 0.0])


def _bridge_gaps(graph: SceneGraph[np.ndarray], node: int) -> None:
    """What goes out of sight in one place and comes back in another went there with the hand."""
    state, center = graph.state[:, node], graph.center[:, node]
    for gap in runs_of(state != NodeState.SEEN):
        if gap.start == 0 or gap.stop == len(graph):
            continue
        left, found, frames = center[gap.start - 1], center[gap.stop], np.arange(len(graph))[gap]
        jump = np.linalg.norm(found - center[gap.stop - 1])
        if (state[gap] != NodeState.ABSENT).all() and jump < _JUMP:
            continue
        path, first, last = np.zeros((len(frames), 3)), -1, len(frames)
        if (graph.state[gap, -1] == NodeState.SEEN).all():
            hand = ndimage.median_filter(graph.center[gap, -1], (5, 1), mode="nearest")
            from_start, from_end = (np.linalg.norm(hand - end, axis=1) for end in (left, found))
            first = int(np.flatnonzero(from_start < from_start.min() + _JUMP / 2)[-1])
            last = max(int(np.flatnonzero(from_end < from_end.min() + _JUMP / 2)[0]), first)
            path = hand[np.arange(len(frames)).clip(first, last)] - hand[first]
        share = ((np.arange(len(frames)) - first) / max(last - first, 1)).clip(0, 1)
        center[gap] = left + path + np.outer(share, found - left - path[-1])
        graph.quat_wxyz[gap, node] = graph.quat_wxyz[gap.start - 1, node]
        state[gap], graph.confidence[gap, node] = NodeState.INFERRED, _INFERRED_CONFIDENCE


def _of_objects(
    scene: Surfaces, palette: Palette, rows: Sequence[SceneGraph[np.ndarray]]
) -> np.ndarray:
    """Points with an object's colour, near where it just was. A pale one may look like the arm."""
    theirs = np.zeros(scene.points.shape[1], bool)
    vivid = palette.claims(scene.colours, ~theirs)
    for last in rows[-1:]:
        for node in np.flatnonzero(last.state[0, :-1] != NodeState.ABSENT).tolist():
            box, size = placement_of(last, 0, node), last.size[0, node]
            if vivid[node].any():
                theirs |= vivid[node] & box.holds(scene.points, size + 2 * _STEP)
            else:
                theirs |= box.holds(scene.points, size + 2 * _SKIN)
    return theirs | scene.adjoins(theirs)
