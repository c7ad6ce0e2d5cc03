"""The stages that demonstrations agree on, and the demonstrations that do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.core.stages import Segment
from onlooker.graph_reward.goals import Boxes, Goal, choose_relation, fit_goal, resting_places
from onlooker.graph_reward.moves import Move, find_moves, join_moves
from onlooker.graph_reward.tracks import Demonstration, Objects
from onlooker.runtime.reward import Completion

# An end is an outlier beyond this many times the typical miss, and this share of the travel.
_OUTLIER_MISSES = 5.0
_OUTLIER_TRAVEL = 0.2
# Ends that typically miss each other by this share of the travel are no common goal.
_SCATTERED = 0.45
# A bout of motion that changes the reward less than this belongs to the approach or the release.
_IDLE_BOUT = 0.05
# As shares of the typical travel: the least that counts as a move, and the most that is rest.
_LEAST_MOVE, _REST_DRIFT = 0.2, 0.04
_REST_SECONDS = 0.5


@dataclass(frozen=True)
class Example:
    """A demonstration with one move for each stage."""

    demo: Demonstration
    moves: tuple[Move, ...]

    def rest(self, before_stage: int) -> Boxes:
        """The frames between two moves. One past the last stage gives those at the end."""
        first = self.moves[before_stage - 1].last if before_stage else 0
        ended = before_stage == len(self.moves)
        last = len(self.demo.raw) if ended else self.moves[before_stage].first
        return self.demo.raw[first : max(first, last) + 1]

    def motion(self, stage: int) -> Boxes:
        return self.demo.steady[self.moves[stage].first : self.moves[stage].last + 1]


@dataclass(frozen=True)
class Discovery:
    goals: tuple[Goal, ...]
    completions: tuple[Completion, ...]
    examples: dict[int, Example]
    left_out: dict[int, str]


def discover(demos: Mapping[int, Demonstration], objects: Objects) -> Discovery:
    """Take the commonest order of movers as the stages, and fit their goals."""
    examples, left_out = _agree_on_order(demos, objects)
    _require_majority(demos, left_out)
    movers = [move.mover for move in next(iter(examples.values())).moves]
    for stage, mover in enumerate(movers):
        left_out |= _stray_ends(examples, stage, mover, objects)
        _require_majority(demos, left_out)
        examples = {index: examples[index] for index in examples if index not in left_out}
    goals = []
    for stage, mover in enumerate(movers):
        before, after = _rests(examples, stage), _rests(examples, stage + 1)
        relation = choose_relation(mover, before, after, objects)
        starts, ends = resting_places(relation, before), resting_places(relation, after)
        travel = float(np.median(np.linalg.norm(ends - starts, axis=-1)))
        goals.append(fit_goal(relation, ends, travel, objects))
    completions = [_completion(examples, k, goal, objects) for k, goal in enumerate(goals)]
    return Discovery(tuple(goals), tuple(completions), examples, left_out)


def cut_segments(example: Example, profile: np.ndarray) -> tuple[Segment, ...]:
    """Cut a demonstration where its (T, K) reward profile climbs and its movers move."""
    times = example.demo.steady.times
    spans, earliest = [], 0
    for stage, move in enumerate(example.moves):
        values = profile[:, stage]
        climbing = [bout for bout in move.bouts if np.diff(values[list(bout)])[0] > _IDLE_BOUT]
        bouts = climbing or move.bouts
        room = len(times) - (len(example.moves) - stage)
        first = min(max(bouts[0][0], earliest), room)
        earliest = min(max(bouts[-1][1], first), room) + 1
        spans.append((first, earliest))
    cuts = [0]
    for (_, end), (start, _) in pairwise(spans):
        cuts.append(int(np.clip(np.searchsorted(times, times[[end, start]].mean()), end, start)))
    cuts.append(len(times))
    return tuple(
        Segment(cuts[stage], int(first), int(end), cuts[stage + 1])
        for stage, (first, end) in enumerate(spans)
    )


def _rests(examples: Mapping[int, Example], before_stage: int) -> list[Boxes]:
    return [example.rest(before_stage) for example in examples.values()]


def _completion(
    examples: Mapping[int, Example], stage: int, goal: Goal, objects: Objects
) -> Completion:
    mover, rests = goal.relation.mover, _rests(examples, stage + 1)
    tracks = [example.motion(stage).center[:, mover] for example in examples.values()]
    travel = float(np.median([np.linalg.norm(track[-1] - track[0]) for track in tracks]))
    endings = [example.rest(len(example.moves)) for example in examples.values()]
    shortest_rest = float(np.quantile([np.ptp(rest.times) for rest in rests], 0.1))
    seen = [rest.state[-1, mover] != NodeState.ABSENT for rest in rests]
    return Completion(
        least_move=_LEAST_MOVE * travel,
        rest_seconds=min(_REST_SECONDS, shortest_rest / 2),
        rest_radius=max(3 * float(objects.jitter[mover]), _REST_DRIFT * travel),
        in_view=bool(np.mean(seen) > 0.8),
        lasting=bool(goal.holds(resting_places(goal.relation, endings)).mean() > 0.5),
    )


def _agree_on_order(
    demos: Mapping[int, Demonstration], objects: Objects
) -> tuple[dict[int, Example], dict[int, str]]:
    found = {index: find_moves(demo, objects) for index, demo in demos.items()}
    votes = Counter(tuple(move.mover for move in moves) for moves in found.values() if moves)
    if not votes:
        raise OnlookerError(
            f"Nothing moves in the demonstrations: {', '.join(objects.track_ids)} never left "
            "the spot. Name the object that is moved with --objects, or record the task again."
        )
    order = max(votes, key=lambda movers: (votes[movers], len(movers)))

    def in_words(movers: Sequence[int]) -> str:
        return ", then ".join(objects.track_ids[mover] for mover in movers) or "nothing"

    examples, left_out = {}, {}
    for index, moves in found.items():
        # Bumping an object that is no part of the task spoils nothing.
        kept = join_moves([move for move in moves if move.mover in order], demos[index])
        if tuple(move.mover for move in kept) == order:
            examples[index] = Example(demos[index], tuple(kept))
        else:
            moved = in_words([move.mover for move in moves])
            left_out[index] = f"it moves {moved}, where others move {in_words(order)}"
    return examples, left_out


def _stray_ends(
    examples: Mapping[int, Example], stage: int, mover: int, objects: Objects
) -> dict[int, str]:
    before, after = _rests(examples, stage), _rests(examples, stage + 1)
    relation = choose_relation(mover, before, after, objects)
    starts, ends = resting_places(relation, before), resting_places(relation, after)
    goal = np.median(ends, axis=0)
    miss = np.linalg.norm(ends - goal, axis=-1)
    typical, travel = np.median(miss), np.median(np.linalg.norm(ends - starts, axis=-1))
    name = objects.track_ids[mover]
    if typical > _SCATTERED * travel:
        return dict.fromkeys(examples, f"{name} ends somewhere else each time")
    away = miss > np.linalg.norm(starts - goal, axis=-1)
    stray = miss > np.maximum(
        np.where(away, 2, _OUTLIER_MISSES) * typical, _OUTLIER_TRAVEL * travel
    )
    return {
        index: f"in stage {stage + 1} it "
        + (f"moves {name} away from" if away[row] else f"leaves {name} far from")
        + " where the others put it"
        for row, index in enumerate(examples)
        if stray[row]
    }


def _require_majority(demos: Mapping[int, Demonstration], left_out: Mapping[int, str]) -> None:
    if len(demos) - len(left_out) < max(2, len(demos) / 2):
        causes = "; ".join(f"{demos[i].name}: {why}" for i, why in sorted(left_out.items())[:5])
        raise OnlookerError(
            f"The demonstrations do not agree on a task ({causes}). At least two, and at least "
            "half, must move the same objects in the same order to the same places. "
            "Remove the odd ones, or record more."
        )
