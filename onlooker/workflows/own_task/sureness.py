"""How far the reward can be trusted as the judge of a task that has no true test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from onlooker.core.scene_graph import SceneGraph
from onlooker.core.stages import Segment
from onlooker.envs.rebuilt.shown import Demos
from onlooker.graph_reward.reward import GraphReward
from onlooker.policies.rates import Rate

_NEAR_MISS = 0.04
_DIRECTIONS = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1))


def judge_checks(reward: GraphReward, demos: Demos) -> list[Rate]:
    """The share of right verdicts, on the demonstrations and on copies that are known to fail."""
    mover = reward.stages[-1].mover
    shown = [graph for graph, _ in demos]
    cut = [graph[: (cuts[-1].motion_start + cuts[-1].motion_end) // 2] for graph, cuts in demos]
    missed = [miss for graph, cuts in demos for miss in _near_misses(graph, cuts, mover)]

    def passed(graphs: Sequence[SceneGraph[np.ndarray]]) -> np.ndarray:
        return np.array([reward.judge(graph).success for graph in graphs])

    return [
        Rate.of("demonstrations accepted", passed(shown)),
        Rate.of("copies cut short rejected", ~passed(cut)),
        Rate.of(f"copies that end {100 * _NEAR_MISS:g} cm off rejected", ~passed(missed)),
    ]


def _near_misses(
    graph: SceneGraph[np.ndarray], cuts: Sequence[Segment], mover: str
) -> Iterator[SceneGraph[np.ndarray]]:
    share = np.interp(np.arange(len(graph)), (cuts[-1].motion_start, cuts[-1].motion_end), (0, 1))
    for direction in _DIRECTIONS:
        center = graph.center.copy()
        center[:, graph.index(mover)] += _NEAR_MISS * np.outer(share, direction)
        yield replace(graph, center=center)
