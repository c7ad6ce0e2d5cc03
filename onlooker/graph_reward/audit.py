"""Checks a reward on demonstrations that it was not trained on, and on spoiled copies of them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from onlooker.core.scene_graph import NODE_FIELDS, Node
from onlooker.graph_reward.examples import Example
from onlooker.graph_reward.goals import Boxes
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.scenes import shifted
from onlooker.graph_reward.tracks import Objects
from onlooker.runtime.reward import steady_boxes

_STALL_TIMES = np.arange(0, 3, 0.1)
# Hovering is this many half-widths from the goal's centre.
_HOVER = 1.5


@dataclass(frozen=True)
class _Trial:
    """One demonstration put to the reward. Each check yields a figure per stage, or just one."""

    reward: GraphReward
    example: Example
    objects: Objects
    rng: np.random.Generator

    def finish(self) -> Iterator[float]:
        yield float(self.reward.judge(self.example.demo.raw).success)

    def order(self) -> Iterator[float]:
        for stage in range(len(self.reward.stages)):
            bouts = self.example.moves[stage].bouts
            frames = np.concatenate([np.arange(first, last + 1) for first, last in bouts])
            yield rank_correlation(self._progress(self.example.demo.steady[frames], stage))

    def reversal(self) -> Iterator[float]:
        raw = self.example.demo.raw
        backwards = replace(raw[::-1], times=raw.times[-1] - raw.times[::-1])
        if self.reward.judge(backwards).success and not self._ends_as_it_began():
            yield 1.0
        for stage in range(len(self.reward.stages)):
            progress = self._progress(self.example.motion(stage)[::-1], stage)
            yield float(progress[-1] - progress[0])

    def stalling(self) -> Iterator[float]:
        for stage in range(len(self.reward.stages)):
            motion = self.example.motion(stage)
            still = motion[np.full(len(_STALL_TIMES), len(motion) // 2)]
            noise = self.rng.normal(size=still.center.shape) * self.objects.jitter[:, None]
            center = still.center + noise * (np.arange(3) < self.objects.axes)
            noisy = steady_boxes(replace(still, times=_STALL_TIMES, center=center))
            yield float(self._progress(noisy, stage).max() - self._progress(still, stage)[0])

    def hand_only(self) -> Iterator[float]:
        for stage, move in enumerate(self.example.moves):
            motion = self.example.motion(stage)
            still = motion[np.zeros(len(motion), int)]
            arrays: dict[str, Any] = {
                name: np.concatenate(
                    [getattr(motion, name)[:, [move.mover]], getattr(still, name)], axis=1
                )
                for name in NODE_FIELDS
            }
            mimed = replace(still, nodes=(Node("", "hand", "hand"), *still.nodes), **arrays)
            yield float(np.ptp(self._progress(mimed, stage)))

    def hovering(self) -> Iterator[float]:
        for stage, model in enumerate(self.reward.models):
            goal, width = model.goal, np.array(model.goal.half_width)
            rest = steady_boxes(self.example.after(stage))
            end = rest[[len(rest) // 2]]
            approach = (goal.relation.offset(self.example.motion(stage)) - goal.center) / width
            last_outside = approach[np.abs(approach).max(axis=-1) > 1][-1:]
            sides = [(np.abs(way).argmax(), way[np.abs(way).argmax()]) for way in last_outside]
            if self.reward.space == "3d":
                sides.append((2, 1.0))
            miss = goal.relation.offset(end)[0] - goal.center
            for axis, side in sides:
                shift = np.eye(3)[axis] * (np.sign(side) * _HOVER * width - miss)
                hovering = shifted(end, goal.relation, shift)
                yield float(self._progress(end, stage)[0] - self._progress(hovering, stage)[0])

    def _progress(self, scenes: Boxes, stage: int) -> np.ndarray:
        return self.reward.per_stage(scenes)[0][:, stage]

    def _ends_as_it_began(self) -> bool:
        """Opening a door and shutting it is the same task backwards."""
        at_goal = self.reward.per_stage(self.example.demo.steady[:1])[1][0]
        lasting = [model.completion.lasting for model in self.reward.models]
        return len(lasting) > 1 and bool(at_goal[lasting].all())


@dataclass(frozen=True)
class _Check:
    measure: Callable[[_Trial], Iterator[float]]
    summarise: Callable[[list[float]], Any]
    passes: Callable[[float, float], bool]
    limit: float
    meaning: str


_CHECKS = {
    "finish": _Check(
        _Trial.finish, np.mean, operator.ge, 0.8, "share of demonstrations judged a success"
    ),
    "order": _Check(
        _Trial.order,
        np.mean,
        operator.ge,
        0.9,
        "mean rank correlation of progress with time while an object moves",
    ),
    "reversal": _Check(
        _Trial.reversal, max, operator.lt, 0.0, "most progress gained by a stage played backwards"
    ),
    "stalling": _Check(
        _Trial.stalling, max, operator.le, 0.1, "most progress gained by stopping half way"
    ),
    "hand_only": _Check(
        _Trial.hand_only,
        max,
        operator.le,
        1e-4,
        "largest change in progress when a hand takes the route and no object does",
    ),
    "hovering": _Check(
        _Trial.hovering,
        lambda margins: min(margins, default=0.0),
        operator.gt,
        0.0,
        "least progress that finishing gains over hovering just outside the goal",
    ),
}


def audit_reward(
    reward: GraphReward,
    held_back: Sequence[Example],
    trained_on: Sequence[Example],
    objects: Objects,
    seed: int,
) -> dict[str, Any]:
    """Every check's value and verdict. With nothing held back, it checks the training set."""
    rng = np.random.default_rng(seed)
    trials = [_Trial(reward, example, objects, rng) for example in held_back or trained_on]
    checks = {}
    for name, check in _CHECKS.items():
        value = float(check.summarise([v for trial in trials for v in check.measure(trial)]))
        checks[name] = {
            "value": round(value, 4),
            "limit": check.limit,
            "passed": check.passes(value, check.limit),
            "meaning": check.meaning,
        }
    return {
        "passed": all(check["passed"] for check in checks.values()),
        "held_back": [example.demo.name for example in held_back],
        "note": f"Checked on {len(held_back)} held back from training."
        if held_back
        else "Nothing could be held back, so these checks ran on the training demonstrations. "
        "Record at least four for a fair audit.",
        "checks": checks,
    }


def rank_correlation(values: np.ndarray) -> float:
    """Spearman's correlation with the order that the values come in. Zero if they are all equal."""
    if np.ptp(values) == 0:
        return 0.0
    return float(np.corrcoef(rankdata(values), np.arange(len(values)))[0, 1])
