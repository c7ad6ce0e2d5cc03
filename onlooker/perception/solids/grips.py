"""The parallel grip on an object that is nearest to how the demonstrator held it.

One camera sees a hand's fingers only in part, and a person's are not a Panda's. So the fingers
give a hint, and the object's own shape gives the grip.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from onlooker.core import panda
from onlooker.core.rotations import mean_turn
from onlooker.core.scene_graph import NODE_FIELDS, Node, NodeState, SceneGraph, has_square_footprint
from onlooker.perception.live.fitting import Placement, thinned
from onlooker.perception.live.things import HAND
from onlooker.perception.solids.following import downward, placement_of
from onlooker.perception.solids.hands import FINGERTIP, Fingers

Graph = SceneGraph[np.ndarray]

_WIDEST = panda.MAX_OPENING - 0.008
_FINGER_ROOM = panda.MAX_OPENING / 2 + 0.015
_SEARCH = np.arange(-0.03, 0.0301, 0.003)
_MOVE_SECONDS, _MOVE_METRES, _HELD_SECONDS = 0.6, 0.012, 0.7
_WITHIN_REACH = 0.08
# Joint 7 has the most room to either side when the hand has about this heading.
_EASY_YAW = 0.4
_INFERRED_CONFIDENCE = 0.5


class Grip(NamedTuple):
    """In the object's frame. An opening of zero is a push."""

    point: np.ndarray
    yaw: float
    opening: float


def with_grips(graphs: Sequence[Graph], surfaces: Mapping[str, np.ndarray]) -> list[Graph]:
    """While an object moves, put the hand at its grip. `surfaces` are in the objects' frames."""
    graphs = [_with_one_hand(graph) for graph in graphs]
    moved = [_moved_object(graph) for graph in graphs]
    for node, name in enumerate(graphs[0].track_ids[:-1]):
        spells = [(g, np.flatnonzero(m == node)) for g, m in zip(graphs, moved, strict=True)]
        if not (spells := [(graph, frames) for graph, frames in spells if len(frames)]):
            continue
        size = np.median([graph.size[frames[0], node] for graph, frames in spells], axis=0)
        grip = find_grip(size, surfaces.get(name), _hint(spells, node, size))
        period = math.pi / 2 if has_square_footprint(size.tolist()) else math.pi
        period = period if size[:2].min() < _WIDEST else math.pi
        firsts = [placement_of(graph, frames[0], node).yaw + grip.yaw for graph, frames in spells]
        usual = _nearest(mean_turn(firsts, period), _EASY_YAW, period)
        for (graph, frames), first in zip(spells, firsts, strict=True):
            turn = grip.yaw + _nearest(first, usual, period) - first
            _hold(graph, frames, node, grip._replace(yaw=turn))
    return graphs


def find_grip(size: np.ndarray, surface: np.ndarray | None, hint: Fingers | None) -> Grip:
    top, bottom = size[2] / 2, -size[2] / 2
    if size[:2].min() < _WIDEST:
        wanted = hint.yaw if hint else 0.0
        sides = [(yaw, size[1 - n]) for n, yaw in enumerate((0.0, math.pi / 2))]
        yaw, opening = min(sides, key=lambda s: (s[1] > _WIDEST, abs(math.sin(s[0] - wanted))))
        # The palm must stay above the top, and the fingertips above the bottom.
        lowest = max(bottom + FINGERTIP + 0.006, top - 0.03)
        height = max(min(hint.position[2] if hint else 0.0, top - 0.012), lowest)
        return Grip(np.array([0, 0, height]), yaw, float(opening))
    if surface is not None and surface.size:
        # Failing the hint: whatever sticks out of the box, and then whatever stands highest.
        trim = surface[:, ~Placement(np.zeros(3), 0).holds(surface, size + 0.012)]
        peak = surface[:, surface[2] > np.quantile(surface[2], 0.995) - 0.008]
        places = [hint.position] if hint else []
        for points in (trim, peak):
            if points.shape[1] > 0.005 * surface.shape[1]:
                x, y = np.median(points[:2], axis=1)
                places.append(np.array([x, y, np.quantile(points[2], 0.9) - 0.01]))
        for place in places:
            if grip := _grip_on_handle(surface, Fingers(place, hint.yaw if hint else 0.0)):
                return grip
    return Grip(*(hint or (np.array([0, 0, top]), 0.0)), 0.0)


def _grip_on_handle(surface: np.ndarray, hint: Fingers) -> Grip | None:
    """Something narrow with room for a finger on each side, at any of a few heights."""
    near = surface[:, np.linalg.norm(surface[:2] - hint.position[:2, None], axis=0) < 0.1]
    options = []
    for yaw, rise in product((0.0, math.pi / 2), (0.0, 0.004, 0.008, -0.004, 0.012)):
        frame = Placement(hint.position + np.array([0, 0, rise]), yaw)
        local = frame.local(thinned(near, 6000))
        along, across = local[:2, local[2] > 0.002 - FINGERTIP]
        stray = max(3, len(along) // 200)
        for shift in _SEARCH:
            band = across[np.abs(along - shift) < panda.FINGER_WIDTH / 2 + 0.004]
            between = across[(np.abs(along - shift) < 0.004) & (np.abs(across) < _WIDEST / 2)]
            if len(between) < 2 * stray:
                continue
            low, high = np.quantile(between, (0.04, 0.96))
            middle, opening = (low + high) / 2, high - low
            beside = np.abs(band - middle)
            if (
                opening > 0.05
                or ((beside > opening / 2 + 0.005) & (beside < _FINGER_ROOM)).sum() > stray
            ):
                continue
            material = along[(np.abs(along - shift) < 0.012) & (np.abs(across - middle) < opening)]
            cost = 0.3 * math.hypot(shift, middle) + abs(rise) + abs(material.mean() - shift)
            point = frame.center + frame.axes @ [shift, middle, 0]
            options.append((cost + 0.02 * abs(math.sin(yaw - hint.yaw)), Grip(point, yaw, opening)))
    return min(options, key=lambda option: option[0])[1] if options else None


def _hint(
    spells: Sequence[tuple[Graph, np.ndarray]], node: int, size: np.ndarray
) -> Fingers | None:
    """Where the fingers usually are, in the object's frame, while it moves."""
    places, yaws, frames_in_all = [], [], 0
    for graph, frames in spells:
        frames_in_all += len(frames)
        for frame in frames[graph.state[frames, -1] == NodeState.SEEN]:
            box, hand = placement_of(graph, frame, node), placement_of(graph, frame, -1)
            if box.holds(hand.center[:, None], size + 2 * _WITHIN_REACH)[0]:
                places.append(box.local(hand.center[:, None])[:, 0])
                yaws.append(hand.yaw - box.yaw)
    if len(places) < frames_in_all / 4:
        return None
    return Fingers(np.median(places, axis=0), mean_turn(yaws, math.pi))


def _moved_object(graph: Graph) -> np.ndarray:
    """For each frame, the largest object that is on the move, or -1."""
    times, moved = graph.times, np.full(len(graph), -1)
    ends = np.searchsorted(times, times + np.array([[-0.5], [0.5]]) * _MOVE_SECONDS)
    before, after = ends.clip(0, len(times) - 1)
    known = graph.state[:, :-1] != NodeState.ABSENT
    center = ndimage.median_filter(graph.center[:, :-1], (3, 1, 1), mode="nearest")
    moving = np.linalg.norm(center[after] - center[before], axis=-1) > _MOVE_METRES
    moving &= known[before] & known[after]
    near = np.abs(times[:, None] - times[:: len(times) // 2000 + 1]) < _HELD_SECONDS
    held = near @ moving[:: len(times) // 2000 + 1] & known
    for frames in (held, moving & known):
        for node in graph.size[:, :-1].prod(-1).max(0).argsort():
            moved[frames[:, node]] = node
    return moved


def _hold(graph: Graph, frames: np.ndarray, node: int, grip: Grip) -> None:
    for frame in frames:
        box = placement_of(graph, frame, node)
        graph.center[frame, -1] = box.center + box.axes @ grip.point
        graph.quat_wxyz[frame, -1] = downward(box.yaw + grip.yaw)
    graph.size[frames, -1] = (panda.FINGER_WIDTH, grip.opening, panda.FINGER_LENGTH)
    graph.state[frames, -1] = NodeState.INFERRED
    graph.confidence[frames, -1] = _INFERRED_CONFIDENCE


def _with_one_hand(graph: Graph) -> Graph:
    """A copy whose last node is a hand, which is absent if the graph had none."""
    objects = graph.select(graph.ids_with_role("object"))
    hand = graph.select(graph.ids_with_role("hand")[:1] or graph.track_ids[:1])
    arrays = {n: np.concatenate([getattr(objects, n), getattr(hand, n)], 1) for n in NODE_FIELDS}
    if not graph.ids_with_role("hand"):
        arrays["state"][:, -1], arrays["confidence"][:, -1] = NodeState.ABSENT, 0
    return SceneGraph((*objects.nodes, Node(HAND, HAND, "hand")), "3d", graph.times, **arrays)


def _nearest(angle: float, to: float, period: float) -> float:
    return to + math.remainder(angle - to, period)
