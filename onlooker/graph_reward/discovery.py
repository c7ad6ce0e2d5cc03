"""The stages that demonstrations agree on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.core.stages import Segment
from onlooker.graph_reward.curation import (
    Disagreement,
    Timing,
    early_ends,
    other_moves,
    stray_ends,
)
from onlooker.graph_reward.examples import Example, stage_places
from onlooker.graph_reward.goals import Goal, fit_goal, resting_places
from onlooker.graph_reward.moves import Move, find_moves, join_moves, relocations
from onlooker.graph_reward.places import by_place
from onlooker.graph_reward.tracks import Demonstration, Objects
from onlooker.runtime.reward import Completion

# A bout of motion that changes the reward less than this belongs to the approach or the release.
_IDLE_BOUT = 0.05
# As shares of the typical travel: the least that counts as a move, and the most that is rest.
_LEAST_MOVE, _REST_DRIFT = 0.2, 0.04
_REST_SECONDS = 0.5

_Moves = Mapping[int, Sequence[Move]]


@dataclass(frozen=True)
class Discovery:
    goals: tuple[Goal, ...]
    completions: tuple[Completion, ...]
    examples: dict[int, Example]
    disagreements: dict[int, Disagreement]
    ignored: dict[str, str] = field(default_factory=dict)
    """Objects that are moved and yet have no stage, with the reason."""

    @property
    def left_out(self) -> dict[int, str]:
        return {index: odd.reason for index, odd in self.disagreements.items()}


def discover(demos: Mapping[int, Demonstration], objects: Objects) -> Discovery:
    """Take the commonest order of movers as the stages, and fit their goals.

    If most demonstrations move several objects but share no order, the stages have none either.
    """
    found = {index: find_moves(demo, objects) for index, demo in demos.items()}
    examples, odd = _curated(*_in_one_order(demos, found, objects), objects)
    ignored: dict[str, str] = {}
    if not _is_majority(examples, demos):
        found = {index: relocations(found[index], demos[index], objects) for index in found}
        movers, ignored = _common_movers(demos, found, objects)
        if movers:
            examples, odd = _curated(*_in_any_order(demos, found, movers, objects), objects)
    if not _is_majority(examples, demos):
        causes = "; ".join(f"{demos[i].name}: {odd[i].reason}" for i in sorted(odd)[:5])
        raise OnlookerError(
            f"The demonstrations do not agree on a task ({causes}). At least two, and at least "
            "half, must move the same objects to the same places. "
            "Remove the odd ones, or record more."
        )
    examples = by_place(examples, objects)
    goals, first = [], next(iter(examples.values()))
    for stage in range(len(first.moves)):
        relation, starts, ends = stage_places(examples.values(), stage, objects)
        travel = float(np.median(np.linalg.norm(ends - starts, axis=-1)))
        goal = fit_goal(relation, ends, travel, objects)
        goals.append(replace(goal, any_order=first.is_free(stage)))
    completions = [_completion(examples, k, goal, objects) for k, goal in enumerate(goals)]
    return Discovery(tuple(goals), tuple(completions), examples, odd, ignored)


def cut_segments(example: Example, profile: np.ndarray) -> tuple[Segment, ...]:
    """Cut a demonstration where its (T, K) reward profile climbs and its movers move."""
    times = example.demo.steady.times
    spans, earliest = [], 0
    stages = sorted(range(len(example.moves)), key=lambda stage: example.moves[stage].first)
    for done, stage in enumerate(stages):
        move, values = example.moves[stage], profile[:, stage]
        climbing = [bout for bout in move.bouts if np.diff(values[list(bout)])[0] > _IDLE_BOUT]
        bouts = climbing or move.bouts
        room = len(times) - (len(stages) - done)
        first = min(max(bouts[0][0], earliest), room)
        earliest = min(max(bouts[-1][1], first), room) + 1
        spans.append((first, earliest))
    cuts = [0]
    for (_, end), (start, _) in pairwise(spans):
        cuts.append(int(np.clip(np.searchsorted(times, times[[end, start]].mean()), end, start)))
    cuts.append(len(times))
    segments = [
        Segment(cuts[done], int(first), int(end), cuts[done + 1])
        for done, (first, end) in enumerate(spans)
    ]
    return tuple(segments[done] for done in np.argsort(stages))


def _completion(
    examples: Mapping[int, Example], stage: int, goal: Goal, objects: Objects
) -> Completion:
    mover, rests = goal.relation.mover, [example.after(stage) for example in examples.values()]
    tracks = [example.motion(stage).center[:, mover] for example in examples.values()]
    travel = float(np.median([np.linalg.norm(track[-1] - track[0]) for track in tracks]))
    endings = [example.ending() for example in examples.values()]
    shortest_rest = float(np.quantile([np.ptp(rest.times) for rest in rests], 0.1))
    seen = [rest.state[-1, mover] != NodeState.ABSENT for rest in rests]
    return Completion(
        least_move=_LEAST_MOVE * travel,
        rest_seconds=min(_REST_SECONDS, shortest_rest / 2),
        rest_radius=max(3 * float(objects.jitter[mover]), _REST_DRIFT * travel),
        in_view=bool(np.mean(seen) > 0.8),
        lasting=bool(goal.holds(resting_places(goal.relation, endings)).mean() > 0.5),
        any_order=goal.any_order,
    )


def _in_one_order(
    demos: Mapping[int, Demonstration], found: _Moves, objects: Objects
) -> tuple[dict[int, Example], dict[int, Disagreement]]:
    votes = Counter(tuple(move.mover for move in moves) for moves in found.values() if moves)
    if not votes:
        raise OnlookerError(
            f"Nothing moves in the demonstrations: {', '.join(objects.track_ids)} never left "
            "the spot. Name the object that is moved with --objects, or record the task again."
        )
    order = max(votes, key=lambda movers: (votes[movers], len(movers)))
    examples = {}
    for index, moves in found.items():
        # Bumping an object that is no part of the task spoils nothing.
        kept = join_moves([move for move in moves if move.mover in order], demos[index])
        if tuple(move.mover for move in kept) == order:
            examples[index] = Example(demos[index], tuple(kept))
    timing = Timing.of(examples.values())
    return examples, {
        index: other_moves(demos[index], moves, order, timing, objects)
        for index, moves in found.items()
        if index not in examples
    }


def _in_any_order(
    demos: Mapping[int, Demonstration], found: _Moves, movers: Sequence[int], objects: Objects
) -> tuple[dict[int, Example], dict[int, Disagreement]]:
    examples = _whole_moves(demos, found, movers)
    timing = Timing.of(examples.values())
    return examples, {
        index: other_moves(demos[index], moves, movers, timing, objects, any_order=True)
        for index, moves in found.items()
        if index not in examples
    }


def _whole_moves(
    demos: Mapping[int, Demonstration], found: _Moves, movers: Sequence[int]
) -> dict[int, Example]:
    """Those that move all of `movers`, with all that one object does taken as one move."""
    examples = {}
    for index, moves in found.items():
        whole = tuple(
            Move(mover, tuple(bout for move in moves if move.mover == mover for bout in move.bouts))
            for mover in movers
        )
        if all(move.bouts for move in whole):
            examples[index] = Example(demos[index], whole, True, frozenset(m.mover for m in moves))
    return examples


def _common_movers(
    demos: Mapping[int, Demonstration], found: _Moves, objects: Objects
) -> tuple[list[int], dict[str, str]]:
    """The objects that most demonstrations bring to one place, earliest first, and the others."""
    moved = [{move.mover for move in moves} for moves in found.values()]
    if sum(len(movers) > 1 for movers in moved) <= len(demos) / 2:
        return [], {}
    starts, ignored = {}, {}
    for mover in sorted(set().union(*moved)):
        examples, name = _whole_moves(demos, found, [mover]), objects.track_ids[mover]
        if len(examples) <= len(demos) / 2:
            ignored[name] = f"it is moved in only {len(examples)} of {len(demos)} demonstrations"
        elif objects.space == "3d" and not any(
            relocations(example.moves, example.demo, objects) for example in examples.values()
        ):
            # What is opened and shut again sets an order. In 2-D it may be a box that strayed.
            return [], {}
        elif not _is_majority(_curated(examples, {}, objects)[0], demos):
            ignored[name] = "the demonstrations do not agree on where it goes"
        else:
            starts[mover] = np.mean([e.moves[0].first / len(e.demo.raw) for e in examples.values()])
    movers: list[int] = []
    for mover in sorted(starts, key=starts.__getitem__):
        if _is_majority(_whole_moves(demos, found, [*movers, mover]), demos):
            movers.append(mover)
        else:
            ignored[objects.track_ids[mover]] = "too few demonstrations move both it and the rest"
    return movers, ignored


def _curated(
    examples: dict[int, Example], odd: dict[int, Disagreement], objects: Objects
) -> tuple[dict[int, Example], dict[int, Disagreement]]:
    """Also leave out those that stop early or end elsewhere."""
    stages = len(next(iter(examples.values())).moves)
    # Two cannot say what is usual.
    early = early_ends(examples, objects) if len(examples) > 2 else {}
    far = stray_ends(examples, stages - 1, objects) if early else {}
    odd = odd | {
        index: replace(cut, reason=f"{cut.reason}; {far[index].reason}") if index in far else cut
        for index, cut in early.items()
    }
    for stage in range(stages):
        if len(kept := {i: example for i, example in examples.items() if i not in odd}) > 1:
            odd |= stray_ends(kept, stage, objects)
    return {i: example for i, example in examples.items() if i not in odd}, odd


def _is_majority(examples: Mapping[int, Example], demos: Mapping[int, Demonstration]) -> bool:
    return len(examples) >= max(2, len(demos) / 2)
