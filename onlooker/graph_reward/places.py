"""Look-alikes that go to a set of separate places get a stage for each place, in no order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist

from onlooker.core.look_alikes import swapped
from onlooker.graph_reward.examples import Example, stage_places
from onlooker.graph_reward.goals import resting_places
from onlooker.graph_reward.tracks import Objects

# Places are separate if they lie this many times further apart than the ends around each.
_SEPARATION = 6.0
_ROUNDS = 5


def by_place(examples: Mapping[int, Example], objects: Objects) -> dict[int, Example]:
    """Otherwise a goal would span all the places, and an object between them would block both."""
    for group in objects.look_alikes:
        moves = next(iter(examples.values())).moves
        stages = [k for k, move in enumerate(moves) if objects.track_ids[move.mover] in group]
        if len({moves[k].mover for k in stages}) != len(stages) or set(np.diff(stages)) != {1}:
            continue
        # Beside another set without an order, the two would merge and lose their own.
        if next(iter(examples.values())).unordered & {stages[0] - 1, stages[-1] + 1}:
            continue
        relation = stage_places(examples.values(), stages[0], objects)[0]
        rests = {k: [example.after(k) for example in examples.values()] for k in stages}
        ends = [resting_places(replace(relation, mover=moves[k].mover), rests[k]) for k in stages]
        if (orders := _match_to_places(np.stack(ends, axis=1))) is not None:
            examples = {
                index: _renamed(example, stages, order)
                for (index, example), order in zip(examples.items(), orders, strict=True)
            }
    return dict(examples)


def _match_to_places(ends: np.ndarray) -> np.ndarray | None:
    """Which of each demonstration's ends (D, moves, 3) is at each place, if that ever differs."""
    places = ends[0]
    for _ in range(_ROUNDS):
        orders = np.array([linear_sum_assignment(cdist(places, row) ** 2)[1] for row in ends])
        matched = np.take_along_axis(ends, orders[..., None], axis=1)
        places = matched.mean(axis=0)
    spread = np.sqrt(np.square(matched - places).sum(axis=-1).mean())
    separate = pdist(places).min() > _SEPARATION * spread
    return orders if separate and len(np.unique(orders, axis=0)) > 1 else None


def _renamed(example: Example, stages: Sequence[int], order: np.ndarray) -> Example:
    demo, moves = example.demo, list(example.moves)
    names = list(demo.raw.track_ids)
    for stage, source in zip(stages, (example.moves[stages[k]] for k in order), strict=True):
        names[moves[stage].mover] = demo.raw.track_ids[source.mover]
        moves[stage] = replace(moves[stage], bouts=source.bouts)
    demo = replace(demo, raw=swapped(demo.raw, names), steady=swapped(demo.steady, names))
    return replace(example, demo=demo, moves=tuple(moves), unordered=example.unordered | {*stages})
