"""3-D scene graphs of RGB-D episodes, and the objects that they are of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.live.things import HAND, Thing
from onlooker.perception.solids.catalogue import (
    describe,
    look_alikes_among,
    match_solids,
    usually_moves,
)
from onlooker.perception.solids.finding import Solid, solids_in
from onlooker.perception.solids.following import follow, placement_of
from onlooker.perception.solids.grips import with_grips
from onlooker.perception.solids.views import (
    View,
    frames_to_read,
    still_of,
    table_height_in,
    views_of,
)
from onlooker.perception.store import Episode

Graph = SceneGraph[np.ndarray]
Namer = Callable[[Sequence[Thing], Sequence[Graph]], dict[str, str]]
"""Chooses among all that was found: the user's name, by the name that it was found under."""

_STILL_FRAMES, _LATER_FRAMES = 5, 40
_BESIDE = 0.05
_NOTHING = (
    "Nothing {} in most of the episodes, as far as their depth shows. Begin each with the hand "
    "clear and every object wholly in view, within the robot's reach and at least 1 cm high. An "
    "object must differ in colour from what it touches. `detect --flat` needs none of that."
)


@dataclass(frozen=True)
class Survey:
    """What an episode's first frames hold."""

    start: View
    solids: list[Solid]
    rig: Rig


def solid_graphs(
    episodes: Sequence[Episode],
    things: Sequence[Thing] = (),
    namer: Namer | None = None,
    progress: Progress = silent,
) -> tuple[list[Thing], list[Graph]]:
    """Follow `things`, or else what moves and what that begins or ends beside."""
    surveys = []
    for done, episode in enumerate(episodes):
        progress("detect", 0.4 * done / len(episodes), episode.source)
        surveys.append(_survey(episode))
    objects = [] if things else match_solids([survey.solids for survey in surveys])
    if not (things or objects):
        raise OnlookerError(_NOTHING.format("stands on the table"))
    things = list(things or describe(objects))
    graphs = []
    for number, (episode, survey) in enumerate(zip(episodes, surveys, strict=True)):
        progress("detect", 0.4 + 0.6 * number / len(episodes), episode.source)
        known = {
            t.name: seen[number] for t, seen in zip(things, objects, strict=False) if number in seen
        }
        known = known if objects else look_alikes_among(things, survey.solids)
        views = views_of(episode, frames_to_read(episode))
        graphs.append(follow(views, survey.start, survey.solids, things, known, survey.rig))
    names = {thing.name: thing.name for thing in things}
    if namer is not None:
        names = namer(things, graphs)
    elif objects:
        names = {n: n for n in _involved([usually_moves(seen) for seen in objects], graphs)}
    graphs = [graph.select([*names, HAND]) for graph in graphs]
    graphs = with_grips(graphs, {name: _surface(name, graphs, surveys) for name in names})
    by_name = {thing.name: thing for thing in things}
    return [replace(by_name[old], name=new) for old, new in names.items()], [
        _renamed(_at_times(graph, episode.times), names)
        for graph, episode in zip(graphs, episodes, strict=True)
    ]


def _survey(episode: Episode) -> Survey:
    frames = frames_to_read(episode)
    first, later = frames[:_STILL_FRAMES], frames[:: -(len(frames) // _LATER_FRAMES + 1)]
    views = list(views_of(episode, [*first, *later]))
    start = still_of(views[: len(first)])
    rig = Rig(table_height=table_height_in(start, episode))
    # A copy, so that the view's cached points are not kept for every episode.
    return Survey(replace(start), solids_in(start, views[1:] or views, rig), rig)


def _involved(moves: Sequence[bool], graphs: Sequence[Graph]) -> list[str]:
    """Clutter is left out: a policy needs every object of its graph to be there."""
    names = graphs[0].track_ids
    if not any(moves):
        raise OnlookerError(_NOTHING.format("moves") + f" Found: {', '.join(names[:-1])}.")

    def beside(graph: Graph, node: int) -> np.ndarray:
        near = []
        for frame in np.linspace(0, len(graph) - 1, 12).astype(int):
            known = graph.state[frame, :-1] != NodeState.ABSENT
            movers = np.flatnonzero(known & moves)
            reach = graph.size[frame, node, :, None] + graph.size[frame, movers].min(1)
            local = placement_of(graph, frame, node).local(graph.center[frame, movers].T)
            near.append(known[node] and (np.abs(local) < reach / 2 + _BESIDE).all(0).any())
        return np.array([near[0], sum(near[1:]) > 1 or near[-1]])

    def anything_moves(graph: Graph) -> bool:
        known = graph.center[(graph.state[:, :-1] != NodeState.ABSENT).all(1), :-1]
        return bool(len(known) and np.ptp(known, axis=0).max() > _BESIDE)

    # An aborted take says nothing of where things end.
    graphs = list(filter(anything_moves, graphs)) or graphs
    return [
        name
        for node, name in enumerate(names[:-1])
        if moves[node] or np.mean([beside(graph, node) for graph in graphs], axis=0).max() > 0.6
    ]


def _surface(name: str, graphs: Sequence[Graph], surveys: Sequence[Survey]) -> np.ndarray:
    """All that the first frames show of an object, in its own frame."""
    pooled = [np.zeros((3, 0))]
    for graph, survey in zip(graphs, surveys, strict=True):
        node = graph.index(name)
        box, size = placement_of(graph, 0, node), graph.size[0, node]
        inside = [s for s in survey.solids if box.holds(s.body, size + 0.02).mean() > 0.9]
        if inside and graph.state[0, node] != NodeState.ABSENT:
            pooled.append(box.local(max(inside, key=lambda solid: len(solid.pixels)).points))
    return np.hstack(pooled)


def _at_times(graph: Graph, times: np.ndarray) -> Graph:
    """Centres are interpolated between the frames that were read, where both have the node."""
    after = np.searchsorted(graph.times, times).clip(0, len(graph) - 1)
    before = (after - 1).clip(0)
    span = np.maximum(graph.times[after] - graph.times[before], 1e-9)
    share = ((times - graph.times[before]) / span).clip(0, 1)[:, None, None]
    nearest = graph[np.where(share[:, 0, 0] < 0.5, before, after)]
    known = (graph.state[np.stack([before, after])] != NodeState.ABSENT).all(0)[..., None]
    between = graph.center[before] * (1 - share) + graph.center[after] * share
    center = np.where(known, between, nearest.center).astype(np.float32)
    return replace(nearest, times=times, center=center)


def _renamed(graph: Graph, names: dict[str, str]) -> Graph:
    called = [names.get(node.track_id, node.track_id) for node in graph.nodes]
    nodes = (replace(n, track_id=c, label=c) for n, c in zip(graph.nodes, called, strict=True))
    return replace(graph, nodes=tuple(nodes))
