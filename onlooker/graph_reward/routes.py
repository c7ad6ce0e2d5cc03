"""How far any scene is from a stage's goal, going by the demonstrated routes.

These distances label the training scenes. The network smooths them and is far cheaper to run.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.distance import cdist

from onlooker.graph_reward.examples import Example
from onlooker.graph_reward.goals import Boxes, Goal, resting_places
from onlooker.graph_reward.relations import Relation
from onlooker.graph_reward.reward import active_relations
from onlooker.graph_reward.tracks import Objects

# What a unit of distance costs off the routes, where one along them costs 1.
_OFF_ROUTE = 3.0
# Undoing an earlier stage costs more than it could bring the mover closer.
_UNDOING = 4.0
# Ends may be spread widely. Without this slope the last part of a move would earn nothing.
_AMONG_ENDS = 0.4
_POINTS_PER_ROUTE = 40
_MOST_ROUTES = 40
_ONE_DOOR = 0.9


class Routes:
    """The demonstrated routes of one stage's mover, in the frame of its goal."""

    def __init__(
        self, examples: Sequence[Example], goals: Sequence[Goal], stage: int, objects: Objects
    ) -> None:
        examples = examples[:: -(-len(examples) // _MOST_ROUTES)]
        self.relation, *earlier = active_relations(goals, stage)
        relation, jitter = self.relation, float(objects.jitter[self.relation.mover])
        starts = resting_places(relation, [example.before(stage) for example in examples])
        ends = resting_places(relation, [example.after(stage) for example in examples])
        motions = [example.motion(stage) for example in examples]
        self.points = np.stack(
            [
                _even_route(np.vstack([start, relation.offset(motion), end]), 5 * jitter)
                for start, motion, end in zip(starts, motions, ends, strict=True)
            ]
        )
        steps = np.linalg.norm(np.diff(self.points, axis=1), axis=-1)
        self._goal_box = np.stack([ends.min(axis=0), ends.max(axis=0)])
        self._goal_region = _corners(goals[stage])
        approach = (ends - self.points[:, -_POINTS_PER_ROUTE // 4]).mean(axis=0)
        self._approach = approach / max(float(np.linalg.norm(approach)), 1e-9)
        self.best_ends = ends[np.argsort(-ends @ self._approach)[: -(-len(ends) // 4)]]
        left = np.pad(steps[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        if _starts_sunk(relation, motions, objects):
            # All starts are then equally far off, or dragging it to the nearest wall would pay.
            left *= np.median(left[:, 0]) / np.maximum(left[:, :1], 1e-9)
        self._left = (left + self._shortfall(ends)[:, None]).ravel()
        self._leeway = np.maximum(_spacing(self.points), 2 * jitter)
        reached = {goal.relation: goal for goal in goals[:stage]}
        self._kept = [(kept, _room_to_stay_in(reached[kept], motions)) for kept in earlier]
        self.entry = self._find_entry(objects)
        self.travel = max(float(np.median(self._mover_distance(starts))), jitter)

    def distance(self, scenes: Boxes) -> np.ndarray:
        """What is left to do in each scene: about 1 at the stage's start, 0 at its goal."""
        total = self._mover_distance(self.relation.offset(scenes))
        for relation, box in self._kept:
            total += _UNDOING * _distance_to_box(relation.offset(scenes), box)
        return np.asarray(total / self.travel)

    def _mover_distance(self, offset: np.ndarray) -> np.ndarray:
        """Beside a container the way leads back to its opening, not through its wall."""
        if self.entry is None:
            return self._route_distance(offset)
        normal, inner, outer = self.entry
        beside = ((np.abs(offset) - inner) / (outer - inner) * (normal == 0)).max(axis=-1)
        depth = np.maximum(outer @ np.abs(normal) - offset @ normal, 0) * np.clip(beside, 0, 1)
        return self._route_distance(offset + depth[:, None] * normal) + _OFF_ROUTE * depth

    def _route_distance(self, offset: np.ndarray) -> np.ndarray:
        points, left, leeway = (
            torch.tensor(array).float()
            for array in (self.points.reshape(-1, 3), self._left, self._leeway)
        )
        nearest = []
        for part in torch.tensor(offset).float().split(512):
            apart = torch.cdist(part, points)
            nearest.append((apart + (_OFF_ROUTE - 1) * (apart - leeway).relu() + left).amin(1))
        direct = _distance_to_box(offset, self._goal_box) + self._shortfall(offset)
        direct += (_OFF_ROUTE - 1) * _distance_to_box(offset, self._goal_region)
        return np.asarray(np.minimum(torch.cat(nearest).numpy(), direct))

    def _shortfall(self, offset: np.ndarray) -> np.ndarray:
        """Among the demonstrated ends, further along the approach is a little better."""
        behind = self.best_ends.mean(axis=0) - np.clip(offset, *self._goal_box)
        return np.asarray(_AMONG_ENDS * np.maximum(behind @ self._approach, 0))

    def _find_entry(self, objects: Objects) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """If the goal is inside the anchor: the face that routes enter by, as its normal, and how
        far the mover's centre can go from within and from without."""
        anchor = self.relation.anchor
        if anchor is None or objects.space == "2d":
            return None
        half, mover_half = objects.size[anchor] / 2, objects.size[self.relation.mover] / 2
        inside = (np.abs(self.points) < half).all(axis=-1)
        entering = inside[:, -1] & ~inside.all(axis=1)
        if entering.mean() < 0.5:
            return None
        last_outside = [
            route[~rows][-1]
            for route, rows in zip(self.points[entering], inside[entering], strict=True)
        ]
        faces = np.argmax(np.hstack([last_outside - half, -half - last_outside]), axis=1)
        shares = np.bincount(faces, minlength=6) / len(faces)
        # What is entered by several sides, as a mat is, has no walls.
        if shares[2::3].sum() < 0.5 and shares.max() < _ONE_DOOR:
            return None
        door = np.median(last_outside, axis=0)
        normal = np.sign(door) * np.eye(3)[np.argmax(np.abs(door) - half)]
        reached = np.abs(self.points[:, -1]).max(axis=0)
        inner = np.maximum(half - mover_half, reached)
        return normal, inner, np.maximum(half + mover_half, inner + 1e-3)


def _starts_sunk(goal: Relation, motions: Sequence[Boxes], objects: Objects) -> bool:
    """Whether the mover usually starts wholly inside something but its anchor, and ends outside."""
    mover = goal.mover

    def inside(other: int, frame: int) -> bool:
        relation = Relation(mover, other, other if objects.has_heading(other) else None)
        offsets = np.stack([relation.offset(motion[[frame]])[0] for motion in motions])
        room = (objects.size[other] - objects.size[mover]) / 2
        # It may lie either way round, so sideways only its centre counts.
        room[:2] = objects.size[other, :2] / 2
        return bool(((np.abs(offsets) < room).all(axis=-1)).mean() > 0.5)

    others = (node for node in range(len(objects.size)) if node not in (mover, goal.anchor))
    return objects.space == "3d" and any(inside(n, 0) and not inside(n, -1) for n in others)


def _room_to_stay_in(goal: Goal, motions: Sequence[Boxes]) -> np.ndarray:
    """Corners of a box around an earlier goal and wherever its mover is during this stage."""
    offsets = np.vstack([goal.relation.offset(motion) for motion in motions])
    low, high = np.quantile(offsets, [0.05, 0.95], axis=0)
    return np.stack([np.minimum(low, _corners(goal)[0]), np.maximum(high, _corners(goal)[1])])


def _corners(goal: Goal) -> np.ndarray:
    return np.stack(
        [np.subtract(goal.center, goal.half_width), np.add(goal.center, goal.half_width)]
    )


def _even_route(track: np.ndarray, stride: float) -> np.ndarray:
    """Evenly spaced points along a track. Steps under `stride` are noise, and add no length."""
    corners = [track[-1]]
    for point in track[-2:0:-1]:
        if min(np.linalg.norm(point - corners[-1]), np.linalg.norm(point - track[0])) > stride:
            corners.append(point)
    route = np.array([track[0], *reversed(corners)])
    along = np.pad(np.linalg.norm(np.diff(route, axis=0), axis=-1).cumsum(), (1, 0))
    even = np.linspace(0, along[-1], _POINTS_PER_ROUTE)
    return np.stack([np.interp(even, along, axis) for axis in route.T], axis=-1)


def _spacing(points: np.ndarray) -> np.ndarray:
    """Per point, how far off the nearest other routes pass. Between routes is not off them."""
    routes = len(points)
    apart = cdist(points.reshape(-1, 3), points.reshape(-1, 3))
    to_route = np.sort(apart.reshape(-1, routes, _POINTS_PER_ROUTE).min(axis=-1), axis=-1)
    return np.asarray(to_route[:, 1:4].mean(axis=-1))


def _distance_to_box(offset: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(offset - np.clip(offset, *box), axis=-1))
