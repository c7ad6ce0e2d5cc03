"""Which of the solids that were found the user's names mean."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.live.things import Thing
from onlooker.perception.names import label_of, nodes_for, role_of, tidy_name
from onlooker.perception.prompts import Prompt
from onlooker.perception.solids.following import placement_of
from onlooker.perception.store import Episode

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3))).T
_EPISODES_ASKED = 3
_CLEAR_LEAD = 2.0


def names_for(
    objects: Sequence[str],
    prompts: Sequence[Prompt],
    episodes: Sequence[Episode],
    device: str,
    things: Sequence[Thing],
    graphs: Sequence[SceneGraph[np.ndarray]],
) -> dict[str, str]:
    """By a prompt, the name that it was found under, its colour, or as the detector sees it."""
    given = [name for name in objects if tidy_name(name) not in {prompt.name for prompt in prompts}]
    nodes = nodes_for([*(prompt.name for prompt in prompts), *given])
    for prompt in prompts:
        if role_of(label_of(prompt.name)) == "hand":
            raise OnlookerError(
                f"{prompt.flag} names a hand, which the depth shows without a prompt. Leave it "
                "out or, if it is on an object, give that another name."
            )
    wanted = [node.track_id for node in nodes if node.role == "object"]
    chosen = {
        _pointed_at(p, episodes, graphs): n.track_id for p, n in zip(prompts, nodes, strict=False)
    }
    if len(chosen) < len(prompts):
        raise OnlookerError(
            "Two prompts are on what the depth shows as one object. It shows: "
            f"{'; '.join(_in_words(thing, graphs[0]) for thing in things)}. Parts of one colour, "
            "or that never move apart, are one. Point at others, or give --objects-file."
        )
    for node in nodes[len(prompts) :]:
        numbered = [t.name for t in things if node.label in (t.name, t.name.rstrip("0123456789 "))]
        if free := [name for name in numbered if name not in chosen]:
            chosen[free[0]] = node.track_id

    def candidates(name: str) -> list[str]:
        left = [thing for thing in things if thing.name not in chosen]
        return [thing.name for thing in left if _has_its_colour(name, thing)]

    for name in wanted:
        alike = [found for found in candidates(name) if found.split()[0] == name.split()[0]]
        if name not in chosen.values() and len(alike) == 1:
            chosen[alike[0]] = name
    if unsettled := [name for name in wanted if name not in chosen.values()]:
        left = [thing.name for thing in things if thing.name not in chosen]
        votes = _votes(unsettled, left, episodes, graphs, device) if left else np.zeros((0, 0))
        for row, column in zip(*linear_sum_assignment(votes, maximize=True), strict=True):
            name, rival = unsettled[row], np.delete(votes[row], column).max(initial=0)
            if left[column] in candidates(name) and votes[row, column] > _CLEAR_LEAD * rival:
                chosen[left[column]] = name
    if unclear := [name for name in wanted if name not in chosen.values()]:
        listed = "; ".join(_in_words(thing, graphs[0]) for thing in things)
        raise OnlookerError(
            f"It is not clear which object {', '.join(map(repr, unclear))} means. The depth shows: "
            f"{listed}. Give --objects some of those names, or leave it out."
        )
    if not chosen:
        raise OnlookerError("Only a hand is named, which the depth shows anyway. Name an object.")
    order = [node.track_id for node in nodes]
    return dict(sorted(chosen.items(), key=lambda pair: order.index(pair[1])))


def _has_its_colour(name: str, thing: Thing) -> bool:
    from onlooker.perception.colour_words import could_have_colour  # OpenCV needs a GL library.

    return could_have_colour(name, np.array([thing.colours], np.uint8))


def _votes(
    names: Sequence[str],
    found: Sequence[str],
    episodes: Sequence[Episode],
    graphs: Sequence[SceneGraph[np.ndarray]],
    device: str,
) -> np.ndarray:
    """The detector's score for each name on each solid's box, in a few first frames."""
    from onlooker.perception.boxes import overlap
    from onlooker.perception.owlvit import OwlVit

    detector, votes = OwlVit(device=device), np.zeros((len(names), len(found)))
    for episode, graph in list(zip(episodes, graphs, strict=True))[:_EPISODES_ASKED]:
        detections = detector(next(episode.frames()), [*map(label_of, names)])
        for column, node in enumerate(map(graph.index, found)):
            if graph.state[0, node] == NodeState.ABSENT:
                continue
            outline = _outline(episode, graph, 0, node)
            for row, name in enumerate(names):
                scores = [
                    d.score for d in detections[label_of(name)] if overlap(d.box, outline) > 0.4
                ]
                votes[row, column] += max(scores, default=0)
    return votes


def _pointed_at(
    prompt: Prompt, episodes: Sequence[Episode], graphs: Sequence[SceneGraph[np.ndarray]]
) -> str:
    """Of the solids under the prompt's middle, the one whose outline is nearest to it."""
    episode = prompt.episode_in(episodes)
    graph, place = graphs[episodes.index(episode)], np.resize(prompt.place(episode), 4)
    frame = int(np.abs(graph.times - graph.times[0] - prompt.time).argmin())
    known = np.flatnonzero(graph.state[frame, :-1] != NodeState.ABSENT).tolist()
    outlines = {graph.track_ids[node]: _outline(episode, graph, frame, node) for node in known}
    middle = place.reshape(2, 2).mean(0)
    under = [
        n for n, box in outlines.items() if (box[:2] <= middle).all() and (middle <= box[2:]).all()
    ]
    if not under:
        raise OnlookerError(
            f"{prompt.flag} is on nothing that the depth shows. It shows: {', '.join(outlines)}. "
            "Point at one of those, or add --flat for 2-D boxes."
        )
    return min(under, key=lambda name: np.abs(outlines[name] - place).sum())


def _outline(episode: Episode, graph: SceneGraph[np.ndarray], frame: int, node: int) -> np.ndarray:
    assert episode.camera is not None
    box = placement_of(graph, frame, node)
    corners = box.center + (box.axes @ (_CORNERS * graph.size[frame, node, :, None])).T
    pixels = episode.camera.project(corners) / (episode.width, episode.height)
    return np.concatenate([pixels.min(0), pixels.max(0)])


def _in_words(thing: Thing, graph: SceneGraph[np.ndarray]) -> str:
    x, y, _ = graph.center[0, graph.index(thing.name)]
    size = " x ".join(f"{100 * side:.0f}" for side in thing.size)
    return f"{thing.name!r} ({size} cm, first at x = {x:.2f} m and y = {y:.2f} m)"
