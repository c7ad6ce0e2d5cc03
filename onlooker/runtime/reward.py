"""Runs an exported reward over a sequence of scene graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.look_alikes import Groups, swapped, swaps
from onlooker.core.parsing import MALFORMED
from onlooker.core.scene_graph import NodeState, SceneGraph, Space
from onlooker.core.stages import Stage
from onlooker.runtime.onnx_file import open_onnx

KIND = "reward"
FORMAT_VERSION = 1
INPUT_NAMES = ("center", "size", "quat_wxyz")
OUTPUT_NAMES = ("progress", "at_goal")
_BLOCK = 1024

SMOOTHING_SECONDS = 0.45
# The ends of a video are judged over this long, so that one bad box decides nothing.
_END_SECONDS = 0.3
# Progress that a stage must gain, so that moving within the goal the wrong way does not count.
_LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Completion:
    """What finishes a stage in a sequence, beyond being at its goal. From the demonstrations."""

    least_move: float
    """How far the mover must have come: to lie at the goal is not to have done the task."""
    rest_seconds: float
    rest_radius: float
    """The mover must stay this still for `rest_seconds`: to pass through is not to arrive."""
    in_view: bool
    """Whether the mover must have a box there, as it does unless the task hides it."""
    lasting: bool
    """Whether the goal must still hold when the task is over."""
    any_order: bool = False
    """Whether it may change places with its neighbours that say so too."""


@dataclass(frozen=True)
class Judgement:
    """How far a sequence got."""

    progress: np.ndarray
    """Per frame, from 0 to 1 over the whole task."""
    stage: np.ndarray
    """Per frame, the index of the stage under way. It stays at the last one when all are done."""
    success: bool
    """Whether the stages were done, in order if they have one, and still hold at the end."""
    reason: str = ""
    """Why it is no success."""


class Reward:
    """A `reward.onnx` file, ready to run."""

    def __init__(self, path: Path) -> None:
        self._session, metadata = open_onnx(path, KIND, FORMAT_VERSION)
        self._path = path
        try:
            self.track_ids: tuple[str, ...] = tuple(metadata["track_ids"])
            self.space: Space = metadata["space"]
            self.any_order = bool(metadata.get("any_order"))
            self.look_alikes: Groups = tuple(map(tuple, metadata.get("look_alikes", ())))
            self.stages = tuple(Stage(s["mover"], s["anchor"]) for s in metadata["stages"])
            self.staged_objects = {n for s in self.stages for n in (s.mover, s.anchor) if n}
            """The movers and anchors. The other objects need not be seen."""
            self.completions = [Completion(**s["completion"]) for s in metadata["stages"]]
        except MALFORMED as error:
            raise OnlookerError(
                f"{path} has damaged metadata ({error!r}). Learn the reward again."
            ) from error

    def per_stage(self, graph: SceneGraph[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's progress and goal test, (B, K), for B unrelated scenes without gaps.

        Look-alikes count as a set: their second goal holds when two of them are placed.
        """
        values = [naming[1:] for naming in self.namings(graph)]
        progress, at_goal = map(np.stack, zip(*values, strict=True))
        for group in self.look_alikes:
            rules = enumerate(zip(self.stages, self.completions, strict=True))
            own = [k for k, (stage, rule) in rules if stage.mover in group and not rule.any_order]
            if len({self.stages[k].mover for k in own}) == len(own):
                at_goal[..., own] = np.logical_and.accumulate(at_goal[..., own], axis=-1)
        return progress.max(axis=0), np.asarray(at_goal.any(axis=0))

    def namings(
        self, graph: SceneGraph[np.ndarray]
    ) -> list[tuple[SceneGraph[np.ndarray], np.ndarray, np.ndarray]]:
        """For each way to name the look-alikes: the objects so named, progress and goal tests."""
        self._require(graph, missing_objects(graph, self.track_ids))
        objects = graph.select(self.track_ids)
        named = [swapped(objects, order) for order in swaps(self.track_ids, self.look_alikes)]
        return [(each, *self._as_named(each)) for each in named]

    def judge(self, graph: SceneGraph[np.ndarray]) -> Judgement:
        """Follow the stages through a sequence in time.

        If a stage's object was looked for and is in no frame, that is no success.
        """
        self._require(graph, [name for name in self.track_ids if name not in graph.track_ids])
        graph = graph.select(self.track_ids)
        unseen = missing_objects(graph, self.track_ids)
        if lacking := [name for name in unseen if name in self.staged_objects]:
            reason = f"it never shows {', '.join(map(repr, lacking))}"
            return Judgement(np.zeros(len(graph)), np.zeros(len(graph), int), False, reason)
        steady = steady_boxes(_with_stand_ins(graph, unseen))
        return judge_as_sets(
            steady, self._as_named, self.stages, self.completions, self.any_order, self.look_alikes
        )

    def _as_named(self, objects: SceneGraph[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        def run(block: SceneGraph[np.ndarray]) -> Any:
            inputs = {name: getattr(block, name).astype(np.float32) for name in INPUT_NAMES}
            return self._session.run(OUTPUT_NAMES, inputs)

        return in_blocks(run, objects)

    def _require(self, graph: SceneGraph[np.ndarray], missing: Sequence[str]) -> None:
        if graph.space != self.space:
            raise OnlookerError(
                f"{self._path} was learned from {self.space} boxes, and these are {graph.space}. "
                "Record as the demonstrations were recorded, or learn a reward from this kind."
            )
        if missing:
            raise OnlookerError(
                f"{self._path} needs {', '.join(map(repr, missing))}, which the scene never "
                f'shows. Detect with --objects "{",".join(self.track_ids)}".'
            )


def in_blocks(
    network: Callable[[SceneGraph[np.ndarray]], Sequence[np.ndarray]],
    scenes: SceneGraph[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """A reward's two outputs. Its working memory then stays small, and within the cache."""
    starts = range(0, max(len(scenes), 1), _BLOCK)
    blocks = [network(scenes[start : start + _BLOCK]) for start in starts]
    progress, at_goal = map(np.concatenate, zip(*blocks, strict=True))
    return progress, at_goal


def _with_stand_ins(graph: SceneGraph[np.ndarray], names: Sequence[str]) -> SceneGraph[np.ndarray]:
    """Any box will do for objects that no stage looks at."""
    unseen = np.array([name in names for name in graph.track_ids])
    boxes = {name: np.where(unseen[:, None], 1.0, getattr(graph, name)) for name in INPUT_NAMES}
    state = np.where(unseen, NodeState.INFERRED, graph.state)
    return SceneGraph(
        graph.nodes, graph.space, graph.times, **boxes, confidence=graph.confidence, state=state
    )


def known_boxes(graph: SceneGraph[np.ndarray]) -> np.ndarray:
    """Which nodes have a box, (..., N)."""
    box = np.concatenate([graph.center, graph.size, graph.quat_wxyz], axis=-1)
    return np.asarray((graph.state != NodeState.ABSENT) & np.isfinite(box).all(axis=-1))


def missing_objects(graph: SceneGraph[np.ndarray], track_ids: Sequence[str]) -> list[str]:
    """Those of `track_ids` that have no box in any frame."""
    shown = dict(zip(graph.track_ids, map(np.any, known_boxes(graph).T), strict=True))
    return [track_id for track_id in track_ids if not shown.get(track_id)]


def steady_boxes(
    graph: SceneGraph[np.ndarray], seconds: float = SMOOTHING_SECONDS
) -> SceneGraph[np.ndarray]:
    """Boxes under a running median. Through a gap, an object stays where it was last known."""
    times = np.asarray(graph.times, float)
    boxes = np.concatenate([graph.center, graph.size, graph.quat_wxyz], axis=-1).astype(float)
    for node, known in enumerate(known_boxes(graph).T):
        if not known.any():
            continue  # A stretch of steady boxes that lies within a gap.
        track, at = boxes[known, node], times[known]
        # q and -q are one rotation, and their median is none.
        flips = np.where((track[1:, 6:] * track[:-1, 6:]).sum(axis=-1) < 0, -1, 1)
        track[1:, 6:] *= np.cumprod(flips)[:, None]
        windows = np.searchsorted(at, np.stack([at - seconds / 2, at + seconds / 2 + 1e-9], 1))
        smooth = _medians(track, *windows.T)
        boxes[:, node] = smooth[np.maximum(np.cumsum(known) - 1, 0)]
    center, size, quat = np.split(boxes, [3, 6], axis=-1)
    quat = quat / np.maximum(np.linalg.norm(quat, axis=-1, keepdims=True), 1e-9)
    return SceneGraph(
        graph.nodes, graph.space, times, center, size, quat, graph.confidence, graph.state
    )


def _medians(rows: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of each window of rows. Windows of one length are taken together, a few hundred at a time."""
    medians, lengths = np.empty_like(rows), ends - firsts
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for some in np.array_split(alike, len(alike) // 256 + 1):
            medians[some] = np.median(rows[firsts[some, None] + np.arange(length)], axis=1)
    return medians


def judge_as_sets(
    steady: SceneGraph[np.ndarray],
    per_stage: Callable[[SceneGraph[np.ndarray]], tuple[np.ndarray, np.ndarray]],
    stages: Sequence[Stage],
    completions: Sequence[Completion],
    any_order: bool,
    look_alikes: Groups,
) -> Judgement:
    """The best judgement that any naming of the look-alikes gets."""
    namings = (swapped(steady, order) for order in swaps(steady.track_ids, look_alikes))
    judgements = (follow_stages(g, *per_stage(g), stages, completions, any_order) for g in namings)
    return max(judgements, key=lambda found: (found.success, found.progress.mean()))


def follow_stages(
    steady: SceneGraph[np.ndarray],
    progress: np.ndarray,
    at_goal: np.ndarray,
    stages: Sequence[Stage],
    completions: Sequence[Completion],
    any_order: bool = False,
) -> Judgement:
    """Judge a sequence of steady boxes by its (T, K) per-stage values."""

    def attempt(index: int, start: int) -> _Attempt:
        values, there = progress[:, index], at_goal[:, index]
        return _attempt(steady, values, there, stages[index], completions[index], start)

    if any_order:
        return _in_any_order([attempt(index, 0) for index in range(len(stages))])
    whole, under_way = np.zeros(len(steady)), np.zeros(len(steady), int)
    start, undone, count = 0, "", len(stages)
    for _, run in groupby(range(count), lambda k: None if completions[k].any_order else k):
        numbers = list(run)
        attempts = [attempt(index, start) for index in numbers]
        together = _in_any_order(attempts)
        whole[start:] = (numbers[0] + len(numbers) * together.progress[start:]) / count
        under_way[start:] = numbers[0] + together.stage[start:]
        if unsettled := [tried.shortfall for tried in attempts if not tried.settled[-1]]:
            return Judgement(whole, under_way, False, "; ".join(unsettled))
        start = max(int(tried.settled.argmax()) for tried in attempts)
        for index, tried in zip(numbers, attempts, strict=True):
            last, lasting = index == count - 1, completions[index].lasting
            if not (tried.ends_there if last else tried.last_seen_there or not lasting):
                undone = undone or tried.shortfall
    return Judgement(whole, under_way, not undone, undone)


@dataclass(frozen=True)
class _Attempt:
    """One stage, followed from a frame on."""

    part: np.ndarray
    settled: np.ndarray
    ends_there: bool
    last_seen_there: bool
    shortfall: str
    """What to say if the stage is not done, or does not stay done."""


def _attempt(
    steady: SceneGraph[np.ndarray],
    values: np.ndarray,
    at_goal: np.ndarray,
    stage: Stage,
    rule: Completion,
    start: int,
) -> _Attempt:
    times, mover = steady.times, steady.index(stage.mover)
    track, begun = steady.center[:, mover], np.arange(len(steady)) >= start
    first = float(np.median(values[begun & (times <= times[start] + _END_SECONDS)]))
    moved = begun & (np.linalg.norm(track - track[start], axis=-1) >= rule.least_move)
    there = moved & at_goal & (values >= first + _LEAST_GAIN)
    arrived = there & (steady.state[:, mover] != NodeState.ABSENT) if rule.in_view else there
    settled = np.logical_or.accumulate(arrived & _at_rest(times, track, rule))
    # A start further off than the demonstrated ones stretches the scale, and is not clipped.
    zero = min(first, 0.0)
    part = np.where(settled & arrived, 1.0, np.clip((values - zero) / (1 - zero), 0, 1))
    # Where a hidden object is, is a guess: only seeing it elsewhere undoes its stage.
    seen = settled & (steady.state[:, mover] == NodeState.SEEN)
    goal = f"its goal at {stage.anchor}" if stage.anchor else "its goal"
    if there[-1] and not arrived[-1]:
        shortfall = "is lost from view"
    elif settled[-1]:
        shortfall = f"does not stay at {goal}"
    elif there.any():
        shortfall = f"does not come to rest at {goal}"
    else:
        shortfall = f"is not brought to {goal}" if moved.any() else "is not moved"
    return _Attempt(
        part,
        settled,
        _holds_at_end(times, arrived),
        _holds_at_end(times[seen], at_goal[seen]),
        f"{stage.mover} {shortfall}",
    )


def _in_any_order(attempts: Sequence[_Attempt]) -> Judgement:
    settled = np.stack([tried.settled for tried in attempts], axis=1)
    # The stage under way is the one that will be done next.
    order = np.argsort(-settled.sum(axis=0), kind="stable")
    under_way = order[np.minimum(settled.sum(axis=1), len(attempts) - 1)]
    short = [t.shortfall for t in attempts if not (t.settled[-1] and t.last_seen_there)]
    whole = np.mean([tried.part for tried in attempts], axis=0)
    return Judgement(whole, under_way, not short, "; ".join(short))


def _holds_at_end(times: np.ndarray, holds: np.ndarray) -> bool:
    return not len(times) or bool(holds[times >= times[-1] - _END_SECONDS].mean() > 0.5)


def _at_rest(times: np.ndarray, track: np.ndarray, rule: Completion) -> np.ndarray:
    since = np.maximum(np.searchsorted(times, times - rule.rest_seconds + 1e-9, "right") - 1, 0)
    drift = [
        np.linalg.norm(track[i : j + 1] - track[j], axis=-1).max() for j, i in enumerate(since)
    ]
    return np.asarray(np.array(drift) <= rule.rest_radius)
