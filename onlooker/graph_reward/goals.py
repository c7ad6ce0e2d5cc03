"""What a stage's goal is fixed to, and how much room the demonstrations leave around it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from onlooker.core.scene_graph import SceneGraph
from onlooker.graph_reward.relations import Relation
from onlooker.graph_reward.tracks import Objects

# An object that touches the mover is the anchor unless the base frame fits this many times better.
_BASE_FRAME_PENALTY = 3.0
# The share of further demonstrations that should end inside the region, along each axis.
_COVERAGE = 0.995
# Two or three demonstrations would otherwise leave a goal that tests nothing.
_MOST_DEVIATIONS = 6.0
# The least half-width, in standard deviations of the jitter between mover and anchor.
_JITTER_WIDTHS = 1.75
# More room than this, in metres, lets unfinished work pass: past it, noise gets one deviation.
_ROOMY = 0.012
# Boxes from depth can be steadily this far off, in metres, which their jitter does not show.
_DEPTH_BIAS = (0.006, 0.006, 0.008)

Boxes = SceneGraph[np.ndarray]


@dataclass(frozen=True)
class Goal:
    """A box in a relation's frame that the mover's centre must be in."""

    relation: Relation
    center: tuple[float, ...]
    half_width: tuple[float, ...]
    any_order: bool = False
    """Whether it may be reached before or after the neighbouring goals that say so too."""

    def holds(self, offset: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(offset - self.center) <= self.half_width).all(axis=-1))


def resting_places(relation: Relation, rests: Sequence[Boxes]) -> np.ndarray:
    """Per demonstration, where the mover lies over frames in which it rests, (D, 3)."""
    return np.stack([np.median(relation.offset(rest), axis=0) for rest in rests])


def choose_relation(
    mover: int,
    before: Sequence[Boxes],
    after: Sequence[Boxes],
    objects: Objects,
    no_anchors: Collection[int] = (),
) -> Relation:
    """The frame in which the demonstrations end most alike, with a preference for near objects."""
    size, noise = objects.size, float(objects.jitter[mover]) + _chance(mover, len(after), objects)

    def travel(relation: Relation) -> float:
        shift = resting_places(relation, after) - resting_places(relation, before)
        return float(np.median(np.linalg.norm(shift, axis=-1)))

    def cost(relation: Relation) -> float:
        ends = resting_places(relation, after)
        spread = np.median(np.linalg.norm(ends - np.median(ends, axis=0), axis=-1)) + noise
        if relation.anchor is None:
            return float(spread * _BASE_FRAME_PENALTY)
        gap = np.linalg.norm(np.maximum(np.abs(ends) - size[relation.anchor] / 2, 0), axis=-1)
        remoteness = np.median(gap + 0.1 * np.linalg.norm(ends, axis=-1))
        borrowed_heading = 2 if relation.heading == mover else 1
        return float(spread * borrowed_heading * (1 + remoteness / np.linalg.norm(size[mover])))

    base = Relation(mover, None, None)
    candidates = [base]
    for anchor in (node for node in range(len(size)) if node not in no_anchors):
        # The mover itself and its passengers keep their distance, and so tell nothing.
        if travel(Relation(mover, anchor, None)) < 0.5 * travel(base):
            continue
        candidates.append(Relation(mover, anchor, anchor if objects.has_heading(anchor) else None))
        if objects.has_heading(mover) and not objects.has_heading(anchor):
            candidates.append(Relation(mover, anchor, mover))
    return min(candidates, key=cost)


def fit_goal(relation: Relation, ends: np.ndarray, travel: float, objects: Objects) -> Goal:
    """A prediction interval around the demonstrated ends, no tighter than boxes can be measured."""
    count = len(ends)
    deviations = stats.t.ppf((1 + _COVERAGE) / 2, count - 1) * np.sqrt(1 + 1 / count)
    center = ends.mean(axis=0)
    # Widely spread ends must not make a region that reaches back to the start.
    widest = np.maximum(0.35 * travel, 1.1 * np.abs(ends - center).max(axis=0))
    spread = np.minimum(min(deviations, _MOST_DEVIATIONS) * ends.std(axis=0, ddof=1), widest)
    nodes = [node for node in (relation.mover, relation.anchor) if node is not None]
    jitter = float(np.linalg.norm(objects.jitter[nodes]))
    floor = _JITTER_WIDTHS * jitter
    if objects.space == "3d":
        floor = min(floor, max(jitter, _ROOMY))
    floor = max(floor, _chance(relation.mover, count, objects))
    if objects.space == "3d":
        spread = np.maximum(spread, _DEPTH_BIAS)
    center, spread = _within_anchor(relation, ends, center, spread, objects)
    return Goal(relation, tuple(center.tolist()), tuple(np.maximum(spread, floor).tolist()))


def _within_anchor(
    relation: Relation, ends: np.ndarray, center: np.ndarray, spread: np.ndarray, objects: Objects
) -> tuple[np.ndarray, np.ndarray]:
    """If every demonstration ends over the anchor, the goal stops short of the anchor's edge."""
    if relation.anchor is None or relation.heading == relation.mover:
        return center, spread
    edge = np.append(objects.size[relation.anchor, :2] / 2, np.inf)
    if (np.abs(ends) >= edge).any():
        return center, spread
    limit = np.maximum(edge - objects.smallest_side(relation.mover) / 4, np.abs(ends).max(axis=0))
    low, high = np.maximum(center - spread, -limit), np.minimum(center + spread, limit)
    return (low + high) / 2, (high - low) / 2


def _chance(mover: int, count: int, objects: Objects) -> float:
    """A few ends can agree this well by chance: in an image no contact pins an axis down."""
    return objects.smallest_side(mover) / (2 * max(count - 1, 1)) if objects.space == "2d" else 0.0
