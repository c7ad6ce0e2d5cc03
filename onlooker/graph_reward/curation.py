"""How a demonstration disagrees with the rest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from onlooker.graph_reward.examples import Example, stage_places
from onlooker.graph_reward.goals import resting_places
from onlooker.graph_reward.moves import Move
from onlooker.graph_reward.relations import Relation
from onlooker.graph_reward.tracks import Demonstration, Objects

Kind = Literal["cut_short", "failed", "another_task", "missing_object"]

# An end is an outlier beyond this many times the typical miss, and this share of the travel.
_OUTLIER_MISSES = 5.0
_OUTLIER_TRAVEL = 0.2
# Ends that typically miss each other by this share of the travel are no common goal.
_SCATTERED = 0.45
# A recording stops in mid-move if less than this follows the move: in seconds, and as a share of
# what usually does. Where it is everyone's habit to stop at once, nobody is named for it.
_ABRUPT_SECONDS, _ABRUPT_SHARE = 0.5, 0.25
# It stops early if it has under these shares of the usual length, and of the usual final rest.
_BRIEF_LENGTH, _BRIEF_REST = 0.6, 0.4
# Unfinished work is put down to the recording if that has under this share of the usual length.
_SHORTER = 0.75


@dataclass(frozen=True)
class Disagreement:
    kind: Kind
    reason: str


@dataclass(frozen=True)
class Timing:
    """The median seconds of the demonstrations that do every stage."""

    length: float
    final_rest: float

    @staticmethod
    def of(examples: Collection[Example]) -> Timing:
        return Timing(
            float(np.median([_length(example.demo) for example in examples])),
            float(np.median([_final_rest(example.demo, example.moves) for example in examples])),
        )

    def is_abrupt(self, demo: Demonstration, moves: Sequence[Move]) -> bool:
        least = min(_ABRUPT_SECONDS, _ABRUPT_SHARE * self.final_rest)
        # One frame more or less says nothing.
        frame = float(np.median(np.diff(demo.raw.times)))
        return bool(moves) and _final_rest(demo, moves) < min(least, self.final_rest - 2 * frame)

    def lengths(self, demo: Demonstration) -> str:
        return f"it ends after {_length(demo):.1f} s, where others take {self.length:.1f} s"


def other_moves(
    demo: Demonstration,
    moves: Sequence[Move],
    order: Sequence[int],
    timing: Timing,
    objects: Objects,
    any_order: bool = False,
) -> Disagreement:
    """What is wrong with a demonstration whose movers are not those of `order`."""

    def in_words(movers: Sequence[int]) -> str:
        joint = ", " if any_order else ", then "
        return joint.join(objects.track_ids[mover] for mover in movers) or "nothing"

    movers = [move.mover for move in moves]
    reason = f"it moves {in_words(movers)}, where others move {in_words(order)}"
    begun = set(movers) < set(order) if any_order else movers == list(order[: len(movers)])
    if not begun:
        undone = not any_order and movers[: len(order)] == list(order)
        return Disagreement("failed" if undone else "another_task", reason)
    if timing.is_abrupt(demo, moves) or _length(demo) < _SHORTER * timing.length:
        return Disagreement("cut_short", f"{reason}; {timing.lengths(demo)}")
    return Disagreement("failed", reason)


def early_ends(examples: Mapping[int, Example], objects: Objects) -> dict[int, Disagreement]:
    """Those that begin every stage, but stop before the last has visibly come to rest."""
    timing, found = Timing.of(examples.values()), {}
    for index, example in examples.items():
        demo, moves = example.demo, example.moves
        name = objects.track_ids[max(moves, key=lambda move: move.last).mover]
        rest = _final_rest(demo, moves)
        if timing.is_abrupt(demo, moves):
            found[index] = Disagreement(
                "cut_short",
                f"it ends before {name} has come to rest, where others go on for "
                f"{timing.final_rest:.1f} s after that",
            )
        elif _length(demo) < _BRIEF_LENGTH * timing.length and (
            rest < _BRIEF_REST * timing.final_rest
        ):
            found[index] = Disagreement(
                "cut_short",
                f"{timing.lengths(demo)}, and shows {name} at rest for {rest:.1f} s, not "
                f"{timing.final_rest:.1f} s",
            )
    return found


def stray_ends(
    examples: Mapping[int, Example], stage: int, objects: Objects
) -> dict[int, Disagreement]:
    """Those that leave a stage's mover elsewhere. All of them, if there is no common place."""
    relation, starts, ends = stage_places(examples.values(), stage, objects)
    goal = np.median(ends, axis=0)
    places = [goal, *_look_alikes_places(examples.values(), relation, objects)]
    miss = np.linalg.norm(ends[:, None] - np.stack(places), axis=-1).min(axis=1)
    typical, travel = np.median(miss), np.median(np.linalg.norm(ends - starts, axis=-1))
    name = objects.track_ids[relation.mover]
    if typical > _SCATTERED * travel:
        scattered = Disagreement("another_task", f"{name} ends somewhere else each time")
        return dict.fromkeys(examples, scattered)
    away = miss > np.linalg.norm(starts - goal, axis=-1)
    stray = miss > np.maximum(
        np.where(away, 2, _OUTLIER_MISSES) * typical, _OUTLIER_TRAVEL * travel
    )
    opening, place = f"in stage {stage + 1} it", "where the others put it"
    return {
        index: Disagreement("another_task", f"{opening} moves {name} away from {place}")
        if away[row]
        else Disagreement("failed", f"{opening} leaves {name} far from {place}")
        for row, index in enumerate(examples)
        if stray[row]
    }


def _look_alikes_places(
    examples: Collection[Example], relation: Relation, objects: Objects
) -> list[np.ndarray]:
    """Where objects like the relation's mover usually end. It may go to any of those places."""
    return [
        np.median(
            resting_places(replace(relation, mover=move.mover), [e.after(stage) for e in examples]),
            axis=0,
        )
        for stage, move in enumerate(next(iter(examples)).moves)
        if objects.look_alike(move.mover, relation.mover) and move.mover != relation.anchor
    ]


def _length(demo: Demonstration) -> float:
    return float(np.ptp(demo.raw.times))


def _final_rest(demo: Demonstration, moves: Sequence[Move]) -> float:
    return float(demo.raw.times[-1] - demo.raw.times[max(move.last for move in moves)])
