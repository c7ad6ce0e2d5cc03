"""Decides which thing in a clip each node is, and gives no thing to two nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from onlooker.core.scene_graph import Node, NodeState
from onlooker.perception.boxes import Box, Detection, box_area, box_center, distinct, overlap
from onlooker.perception.evidence import Track
from onlooker.perception.examples import Example
from onlooker.perception.survey import Survey
from onlooker.perception.tracking import PLAUSIBLE_SCORE, track_object

_MAX_RIVALS = 6
_RIVAL_SHARE_OF_BEST = 0.2
_NAMESAKE_SHARE_OF_BEST = 0.1
_GOOD_ENOUGH_SHARE = 0.5
_MAX_AREA_RATIO = 4.0
_MOVED_SIDES = 0.8
_STEADY_SHARE = 0.4
_TAKEN_OVERLAP = 0.6
_PLACE_PULL = 0.5

Start = tuple[int, Detection]
"""A frame's index, and the box from which a track grows."""


@dataclass(frozen=True, eq=False)
class Doubt:
    """A name that fits several things."""

    name: str
    time: float
    boxes: tuple[Box, ...]
    """In the frame at that time as it was filmed, from left to right."""
    chosen: int
    moves: bool
    """It was chosen as the only one that moves, and not for its score."""


def identify(
    survey: Survey,
    nodes: Sequence[Node],
    examples: Sequence[Example],
    pointed: Mapping[str, Start],
    on_progress: Callable[[float], None],
) -> tuple[list[Track], list[Doubt]]:
    """A track for each node. `pointed` holds the boxes that were given in this very clip."""
    tracks: dict[str, Track] = {}
    doubts = []
    by_id = {node.track_id: node for node in nodes}

    def follow(node: Node, start: Start, *taken: Track) -> Track:
        on_progress(len(tracks) / len(nodes))
        return track_object(survey.scene(node, [*tracks.values(), *taken]), *start)

    def free(node: Node, index: int) -> list[Detection]:
        return [
            found
            for found in survey.candidates(node, index)
            if not any(_holds(track, index, found.box) for track in tracks.values())
        ]

    for track_id, start in pointed.items():
        tracks[track_id] = follow(by_id[track_id], start)
    elsewhere = [example for example in examples if example.track_id not in pointed]
    for track_id, start in _matched(survey, by_id, elsewhere, free).items():
        tracks[track_id] = follow(by_id[track_id], start)

    shown = {example.track_id for example in examples}
    namesakes: dict[str, list[Node]] = {}
    for node in nodes:
        if node.track_id not in shown:
            namesakes.setdefault(node.label, []).append(node)
    # The longer name has the first choice: "blue block" before "block".
    for group in sorted(namesakes.values(), key=lambda group: -len(group[0].label.split())):
        node = group[0]
        frames = {index: distinct(free(node, index)) for index in survey.frames_showing(node)}
        frames = {index: found for index, found in frames.items() if found}
        if not frames:
            continue
        if len(group) > 1:
            for namesake, start in zip(group, _several(frames, len(group)), strict=False):
                tracks[namesake.track_id] = follow(namesake, start)
            continue
        best = max(frames, key=lambda index: frames[index][0].score)
        track = follow(node, (best, frames[best][0]))
        # At the start nothing is in a hand yet, or on top of its look-alike.
        index = max((min(frames), best), key=lambda index: len(_rivals(frames[index])))
        rivals = _rivals(frames[index]) if node.role == "object" else []
        if len(rivals) > 1:
            track, doubt = _choose(survey, node, index, rivals, track, follow)
            doubts += [doubt] if doubt else []
        tracks[node.track_id] = track
    absent = Track.absent(len(survey.clip))
    return [tracks.get(node.track_id, absent) for node in nodes], doubts


def has_moved(track: Track) -> bool:
    return track.travel() >= _MOVED_SIDES


def _holds(track: Track, index: int, box: Box) -> bool:
    return bool(track.state[index] != NodeState.ABSENT) and (
        overlap(track.boxes[index], box) >= _TAKEN_OVERLAP
    )


def _rivals(found: Sequence[Detection], share: float = _RIVAL_SHARE_OF_BEST) -> list[Detection]:
    """The best detection, and those that fit the name nearly as well and are of like size."""
    best = found[0]
    least = max(share * best.score, share / _RIVAL_SHARE_OF_BEST * PLAUSIBLE_SCORE)
    return [best] + [
        other
        for other in found[1:]
        if other.score >= least
        and 1 / _MAX_AREA_RATIO <= box_area(other.box) / box_area(best.box) <= _MAX_AREA_RATIO
    ]


def _several(frames: Mapping[int, Sequence[Detection]], count: int) -> list[Start]:
    """Starts for namesakes, left to right in the earliest frame that shows them all well."""
    shown = {i: _rivals(found, _NAMESAKE_SHARE_OF_BEST)[:count] for i, found in frames.items()}
    most = max(map(len, shown.values()))
    weakest = {index: found[-1].score for index, found in shown.items() if len(found) == most}
    index = min(i for i, s in weakest.items() if s >= _GOOD_ENOUGH_SHARE * max(weakest.values()))
    return [(index, found) for found in sorted(shown[index], key=_across)]


def _choose(
    survey: Survey,
    node: Node,
    index: int,
    rivals: Sequence[Detection],
    usual: Track,
    follow: Callable[[Node, Start, Track], Track],
) -> tuple[Track, Doubt | None]:
    """The only one that moves, since a task is about that. Failing that, the `usual` track."""
    things = []
    for rival in sorted(rivals[:_MAX_RIVALS], key=_across):
        # A rival that is hidden in a hand must not turn into the usual one.
        track = usual if _holds(usual, index, rival.box) else follow(node, (index, rival), usual)
        # What cannot be followed for long was a trick of one frame.
        if track is usual or (track.state != NodeState.ABSENT).mean() >= _STEADY_SHARE:
            things.append((rival.box, track))
    tracks = [track for _, track in things]
    if len(tracks) < 2:
        return usual, None
    movers = [track for track in tracks if has_moved(track)]
    if len(movers) == 1 and (usual in tracks or not has_moved(usual)):
        chosen = movers[0]
    elif usual in tracks:
        chosen = usual
    else:
        return usual, None
    boxes = tuple(survey.clip.shake.filmed_box(index, box) for box, _ in things)
    time = float(survey.clip.times[index])
    return chosen, Doubt(node.track_id, time, boxes, tracks.index(chosen), len(movers) == 1)


def _matched(
    survey: Survey,
    nodes: Mapping[str, Node],
    examples: Sequence[Example],
    free: Callable[[Node, int], list[Detection]],
) -> dict[str, Start]:
    """Starts for things that were pointed at in another clip, with no box given to two of them.

    Between look-alikes, the place where each was pointed at decides.
    """
    waiting: dict[int, list[tuple[Example, list[Detection]]]] = {}
    for example in examples:
        node = nodes[example.track_id]
        found = {i: boxes for i in survey.frames_showing(node) if (boxes := free(node, i))}
        scores = {index: max(box.score for box in boxes) for index, boxes in found.items()}
        if good := [i for i, s in scores.items() if s >= _GOOD_ENOUGH_SHARE * max(scores.values())]:
            waiting.setdefault(min(good), []).append((example, found[min(good)]))
    starts = {}
    for index, group in waiting.items():
        things = distinct([box for _, boxes in group for box in boxes])
        merits = np.zeros((len(group), len(things)))
        options: dict[tuple[int, int], Detection] = {}
        for row, (example, boxes) in enumerate(group):
            for box in boxes:
                column = int(np.argmax([overlap(box.box, thing.box) for thing in things]))
                distance = np.linalg.norm(box_center(box.box) - box_center(example.box))
                if (merit := box.score / (1 + distance / _PLACE_PULL)) > merits[row, column]:
                    merits[row, column], options[row, column] = merit, box
        for row, column in zip(*linear_sum_assignment(merits, maximize=True), strict=True):
            if (row, column) in options:
                starts[group[row][0].track_id] = (index, options[row, column])
    return starts


def _across(found: Detection) -> float:
    return float(box_center(found.box)[0])
