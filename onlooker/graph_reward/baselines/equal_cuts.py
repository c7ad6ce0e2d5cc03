"""Our reward, learned from pieces of equal length in place of the discovered stages."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.look_alikes import Groups
from onlooker.graph_reward.baselines.layout import Layout
from onlooker.graph_reward.discovery import Discovery
from onlooker.graph_reward.examples import Example, stage_places
from onlooker.graph_reward.goals import Boxes, fit_goal
from onlooker.graph_reward.look_alikes import in_order_of_moving
from onlooker.graph_reward.moves import Move

_FRAMES_ABOUT_A_CUT = 2


@dataclass(frozen=True)
class _EvenExample(Example):
    def ending(self) -> Boxes:
        return self.rest(len(self.moves))

    def rest(self, before_stage: int) -> Boxes:
        """A stage's goal is wherever its object is at the cut, at rest or not."""
        pieces = _pieces(len(self.demo.raw), len(self.moves))
        cut = pieces[before_stage - 1].stop if before_stage else 0
        return self.demo.raw[max(cut - _FRAMES_ABOUT_A_CUT, 0) : cut + _FRAMES_ABOUT_A_CUT + 1]


def cut_equally(layout: Layout) -> Layout:
    """As many pieces as there are stages. Each is about the object that moves longest in it."""
    found, count = layout.discovery, len(layout.discovery.goals)
    pieces = [_pieces(len(graph), count) for graph in layout.graphs]
    stages = [layout.stage_during(spans) for spans in zip(*pieces, strict=True)]
    examples: dict[int, Example] = {}
    graphs = []
    for index, (example, own) in enumerate(zip(found.examples.values(), pieces, strict=True)):
        example = _in_time(example, layout.objects.look_alikes)
        moves = [_within(example.moves[k], piece) for k, piece in zip(stages, own, strict=True)]
        if all(move.bouts for move in moves):
            examples[index] = _EvenExample(example.demo, tuple(moves))
            graphs.append(layout.graphs[index])
    if len(examples) < 2:
        raise OnlookerError(
            "Pieces of equal length do not show the same objects moving in any two "
            "demonstrations. Choose another --method."
        )
    goals = []
    for number in range(count):
        relation, starts, ends = stage_places(examples.values(), number, layout.objects)
        travel = float(np.median(np.linalg.norm(ends - starts, axis=-1)))
        goals.append(fit_goal(relation, ends, travel, layout.objects))
    completions = tuple(replace(found.completions[stage], any_order=False) for stage in stages)
    recut = Discovery(tuple(goals), completions, examples, {})
    return replace(layout, discovery=recut, graphs=graphs)


def _in_time(example: Example, look_alikes: Groups) -> Example:
    """With look-alikes named by when they move, and not by where they go."""
    if not example.unordered:
        return example
    demo, timed = example.demo, sorted(example.moves, key=lambda move: move.first)
    raw, steady = (in_order_of_moving(graph, look_alikes) for graph in (demo.raw, demo.steady))
    moves = [Move(move.mover, then.bouts) for move, then in zip(example.moves, timed, strict=True)]
    return Example(replace(demo, raw=raw, steady=steady), tuple(moves))


def _pieces(frames: int, count: int) -> list[range]:
    return [range(*ends) for ends in pairwise(frames * cut // count for cut in range(count + 1))]


def _within(move: Move, piece: range) -> Move:
    bouts = [(max(first, piece.start), min(last, piece.stop - 1)) for first, last in move.bouts]
    return Move(move.mover, tuple(bout for bout in bouts if bout[0] < bout[1]))
