"""A demonstration whose moves have been matched to the stages."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from onlooker.graph_reward.goals import Boxes
from onlooker.graph_reward.moves import Move
from onlooker.graph_reward.tracks import Demonstration


@dataclass(frozen=True)
class Example:
    """A demonstration with one move for each stage."""

    demo: Demonstration
    moves: tuple[Move, ...]
    any_order: bool = False
    """Each object moves once, and `moves` need not be in order of time."""

    def rest(self, before_stage: int) -> Boxes:
        """The frames between two moves that come in order. One past the last gives the ending."""
        first = self.moves[before_stage - 1].last if before_stage else 0
        ended = before_stage == len(self.moves)
        last = len(self.demo.raw) if ended else self.moves[before_stage].first
        return self.demo.raw[first : max(first, last) + 1]

    def before(self, stage: int) -> Boxes:
        """The frames in which a stage's mover waits for its move."""
        return self.demo.raw[: self.moves[stage].first + 1] if self.any_order else self.rest(stage)

    def after(self, stage: int) -> Boxes:
        """The frames in which it rests where the move left it."""
        return self.demo.raw[self.moves[stage].last :] if self.any_order else self.rest(stage + 1)

    def ending(self) -> Boxes:
        """The frames after the last move."""
        if self.any_order:
            return self.demo.raw[max(move.last for move in self.moves) :]
        return self.rest(len(self.moves))

    def motion(self, stage: int) -> Boxes:
        return self.demo.steady[self.moves[stage].first : self.moves[stage].last + 1]


def rests_around(examples: Iterable[Example], stage: int) -> tuple[list[Boxes], list[Boxes]]:
    """Of each example, the frames before a stage's move, and those after it."""
    pairs = [(example.before(stage), example.after(stage)) for example in examples]
    return [before for before, _ in pairs], [after for _, after in pairs]
