"""Figures on an episode's tracks, which tell a fault of perception from one of the reward."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np

from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.store import Episode
from onlooker.perception.timeline import runs_of

if TYPE_CHECKING:
    from onlooker.perception.shake import Shake

Verdict = Literal["good", "doubtful", "bad"]

_VERDICTS: tuple[Verdict, ...] = ("good", "doubtful", "bad")
_DOUBTFUL_ABSENT, _BAD_ABSENT = 0.1, 0.5
_DOUBTFUL_INFERRED = 0.4
_DOUBTFUL_JITTER = 0.1
_DOUBTFUL_SIZE_CHANGE = 2.0
_BAD_JUMPS = 3
_JUMP_SIDES = 1.5
_JUMP_RATIO = 4.0
_SAME_THING_SIDES = 0.25
_SAME_THING_SHARE = 0.8
# Frames closer than this may have been interpolated, which hides their jitter.
_JITTER_SECONDS = 0.06


@dataclass(frozen=True)
class TrackQuality:
    """Lengths are in the object's own size: the mean of its box's sides."""

    seen: float
    inferred: float
    absent: float
    longest_gap_s: float
    jitter: float
    jumps: int
    """Long steps with no motion before or after them: the box may have changed objects."""
    size_change: float
    """Its largest size over its smallest: the box may have shrunk to a part."""
    travel: float
    """The furthest that it gets from where it starts."""
    confidence: float
    verdict: Verdict
    faults: list[str]


@dataclass(frozen=True)
class EpisodeQuality:
    verdict: Verdict
    faults: list[str]
    """All of the episode's, in words."""
    shake_px: float | None
    """The furthest that the picture strayed from the first frame, if that was measured."""
    objects: dict[str, TrackQuality]


def quality_of(
    episode: Episode, graph: SceneGraph[np.ndarray], shake: Shake | None = None
) -> EpisodeQuality:
    """Of a 2-D or 3-D graph. Hands come and go, so they have figures but no faults."""
    # In pixels, a step up is as long as a step across.
    unit = (episode.width or 1, episode.height or 1) if graph.space == "2d" else (1, 1, 1)
    centers, sizes = (values[..., : len(unit)] * unit for values in (graph.center, graph.size))
    objects = {
        node.track_id: _track_quality(graph, column, centers[:, column], sizes[:, column])
        for column, node in enumerate(graph.nodes)
    }
    faults = [f"{name!r} {fault}" for name, track in objects.items() for fault in track.faults]
    general = _shared_things(graph, centers, sizes)
    if shake and shake.travels:
        general.append("the camera moves too far to be steadied, so things seem to move with it")
    verdicts = [track.verdict for track in objects.values()]
    verdict = worst([*verdicts, "doubtful"] if general else verdicts)
    shake_px = round(shake.size * max(episode.width, episode.height), 1) if shake else None
    return EpisodeQuality(verdict, faults + general, shake_px, objects)


def worst(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=_VERDICTS.index, default="good")


def _track_quality(
    graph: SceneGraph[np.ndarray], column: int, centers: np.ndarray, sizes: np.ndarray
) -> TrackQuality:
    state, times = graph.state[:, column], graph.times
    absent, seen, inferred = (float((state == value).mean()) for value in NodeState)
    is_seen, known = state == NodeState.SEEN, state != NodeState.ABSENT
    gaps = [times[min(gap.stop, len(times) - 1)] - times[gap.start] for gap in runs_of(~is_seen)]
    jitter, jumps, travel, size_change = 0.0, 0, 0.0, 1.0
    if known.any():
        path = centers / max(float(np.median(sizes[known].mean(axis=1))), 1e-6)
        jitter, jumps = _jitter(times, path, is_seen), _jumps(times, path, is_seen)
        travel = float(np.linalg.norm(path[known] - path[known][0], axis=1).max())
        smallest, largest = np.quantile(sizes[known].mean(axis=1), [0.03, 0.97])
        size_change = float(largest / max(smallest, 1e-6))
    checks = [
        (size_change > _DOUBTFUL_SIZE_CHANGE, f"changes size {size_change:.1f}-fold"),
        (absent == 1, "was never found"),
        (_DOUBTFUL_ABSENT < absent < 1, f"is missing from {absent:.0%} of the frames"),
        (inferred > _DOUBTFUL_INFERRED, f"is hidden in {inferred:.0%} of the frames"),
        (jitter > _DOUBTFUL_JITTER, f"jitters by {jitter:.0%} of its size"),
        (jumps > 0, f"jumps {'once' if jumps == 1 else f'{jumps} times'}"),
    ]
    faults = [text for failed, text in checks if failed and graph.nodes[column].role == "object"]
    is_bad = absent > _BAD_ABSENT or jumps >= _BAD_JUMPS
    return TrackQuality(
        seen=round(seen, 3),
        inferred=round(inferred, 3),
        absent=round(absent, 3),
        longest_gap_s=round(float(max(gaps, default=0)), 2),
        jitter=round(jitter, 4),
        jumps=jumps,
        size_change=round(size_change, 2),
        travel=round(travel, 2),
        confidence=round(float(graph.confidence[is_seen, column].mean()) if seen else 0.0, 3),
        verdict="good" if not faults else "bad" if is_bad else "doubtful",
        faults=faults,
    )


def _jitter(times: np.ndarray, path: np.ndarray, is_seen: np.ndarray) -> float:
    """The standard deviation of white noise that would bend the path as much as it is bent."""
    if len(times) < 3:
        return 0.0
    stride = int(np.ceil(_JITTER_SECONDS / max(np.median(np.diff(times)), 1e-3)))
    bends = np.diff(np.where(is_seen[:, None], path, np.nan)[::stride], 2, axis=0)
    bends = bends[np.isfinite(bends)]
    return float(1.4826 * np.median(np.abs(bends)) / np.sqrt(6)) if len(bends) else 0.0


def _jumps(times: np.ndarray, path: np.ndarray, is_seen: np.ndarray) -> int:
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1) * (is_seen[1:] & is_seen[:-1])
    long = steps > _JUMP_SIDES / 2  # Interpolation may have spread a jump over two frames.
    speeds = np.pad(steps / np.maximum(np.diff(times), 1e-6), 1)
    return sum(
        bool(
            steps[run].sum() > _JUMP_SIDES
            and run.stop - run.start <= 2
            and speeds[run.start + 1] > _JUMP_RATIO * max(speeds[run.start], speeds[run.stop + 1])
        )
        for run in runs_of(long)
    )


def _shared_things(
    graph: SceneGraph[np.ndarray], centers: np.ndarray, sizes: np.ndarray
) -> list[str]:
    faults = []
    for first, second in combinations(map(graph.index, graph.ids_with_role("object")), 2):
        both = (graph.state[:, [first, second]] == NodeState.SEEN).all(axis=1)
        apart = (
            np.abs(centers[:, first] - centers[:, second])
            + np.abs(sizes[:, first] - sizes[:, second]) / 2
        )
        same = (apart <= _SAME_THING_SIDES * sizes[:, first]).all(axis=1)
        if both.any() and same[both].mean() > _SAME_THING_SHARE:
            names = graph.track_ids
            faults.append(f"{names[first]!r} and {names[second]!r} seem to be one thing")
    return faults
