"""A demonstration whose moves have been matched to the stages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from onlooker.graph_reward.goals import Boxes, choose_relation, resting_places
from onlooker.graph_reward.moves import Move
from onlooker.graph_reward.relations import Relation
from onlooker.graph_reward.tracks import Demonstration, Objects


@dataclass(frozen=True)
class Example:
    """A demonstration with one move for each stage."""

    demo: Demonstration
    moves: tuple[Move, ...]
    any_order: bool = False
    """Each object moves once, and `moves` need not be in order of time."""
    no_anchors: frozenset[int] = frozenset()
    """Without an order, no goal can be fixed to an object that is moved too."""
    unordered: frozenset[int] = frozenset()
    """Stages that follow one another, and may be done in any order among themselves."""

    def is_free(self, stage: int) -> bool:
        return self.any_order or stage in self.unordered

    def rest(self, before_stage: int) -> Boxes:
        """The frames between two moves that come in order. One past the last gives the ending."""
        first = self.moves[before_stage - 1].last if before_stage else 0
        ended = before_stage == len(self.moves)
        last = len(self.demo.raw) if ended else self.moves[before_stage].first
        return self.demo.raw[first : max(first, last) + 1]

    def before(self, stage: int) -> Boxes:
        """The frames in which a stage's mover waits for its move."""
        return (
            self.demo.raw[: self.moves[stage].first + 1]
            if self.is_free(stage)
            else self.rest(stage)
        )

    def after(self, stage: int) -> Boxes:
        """The frames in which it rests where the move left it."""
        return (
            self.demo.raw[self.moves[stage].last :] if self.is_free(stage) else self.rest(stage + 1)
        )

    def ending(self) -> Boxes:
        """The frames after the last move."""
        return self.demo.raw[max(move.last for move in self.moves) :]

    def motion(self, stage: int) -> Boxes:
        return self.demo.steady[self.moves[stage].first : self.moves[stage].last + 1]


def stage_places(
    examples: Collection[Example], stage: int, objects: Objects
) -> tuple[Relation, np.ndarray, np.ndarray]:
    """The frame of a stage's goal, and where in it each example's move starts and ends."""
    before, after = [e.before(stage) for e in examples], [e.after(stage) for e in examples]
    moved = Counter(node for example in examples for node in example.no_anchors)
    moved.update(e.moves[k].mover for e in examples if stage in e.unordered for k in e.unordered)
    no_anchors = [node for node, count in moved.items() if count >= len(examples) / 2]
    mover = next(iter(examples)).moves[stage].mover
    relation = choose_relation(mover, before, after, objects, no_anchors)
    return relation, resting_places(relation, before), resting_places(relation, after)
