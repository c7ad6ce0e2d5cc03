"""Where the demonstrations' hand took hold of each stage's object, read from their graphs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from onlooker.core import panda
from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState, SceneGraph, has_square_footprint
from onlooker.core.stages import Segment, Stage
from onlooker.envs.rotations import turn, wrap, yaw_of

# A grip swings if it strays this far, and a line through the mover's positions explains most of it.
_LEAST_SWING, _LEFT_BY_SWING = 0.012, 0.5
_RIDGE = 0.005
_NO_HEADING = 0.4
HOLDS_WITHIN = 0.03


@dataclass(frozen=True)
class Guide:
    """Medians over the demonstrations of one stage."""

    grip_point: Vector
    """The hand's position while the mover moves: in its frame or, if square, along the anchor's."""
    grip_yaw: float
    """The hand's heading relative to the mover's."""
    usual_yaw: float
    """The hand's heading in the base frame, which picks between equivalent grips."""
    opening: float
    goal: Vector
    """The mover's last position in the anchor's frame."""
    first_goal: Vector
    """The same in the first demonstration alone."""
    motion_seconds: float
    grip_swing: tuple[Vector, Vector, Vector]
    """How the grip shifts with the mover's offset from its goal, as it does on a hinged lid."""
    grip_spread: float
    """How far the demonstrated hands are from that grip. So with `grip_yaw_spread`."""
    grip_yaw_spread: float
    goal_yaw: float
    """The mover's last heading in the anchor's frame."""
    goal_yaw_spread: float
    """Infinite if the demonstrations show no such heading."""
    keeps_hold: bool
    """Whether the demonstrations end with the mover still in the hand."""


def square_objects(demo: SceneGraph[np.ndarray], track_ids: Sequence[str]) -> tuple[bool, ...]:
    """Which objects have no heading that a camera could tell."""
    objects = demo.select(track_ids)
    known = objects.state != NodeState.ABSENT
    sizes = [np.median(objects.size[known[:, node], node], 0) for node in range(len(track_ids))]
    return tuple(has_square_footprint(size.tolist()) for size in sizes)


def hand_of(demo: SceneGraph[Any]) -> str:
    hands = demo.ids_with_role("hand")
    if demo.space != "3d" or len(hands) != 1:
        raise OnlookerError(
            f"A policy needs demonstrations with 3-D boxes and one hand, and these have "
            f"{demo.space} boxes and {len(hands)} hands. Make them with `onlooker record`, or "
            "learn only the reward with `onlooker reward`."
        )
    return hands[0]


def find_guide(
    stage: Stage,
    examples: Sequence[tuple[SceneGraph[np.ndarray], Segment]],
    square: dict[str, bool],
) -> Guide:
    carried, ends, last, hand_yaws, seconds = [], [], [], [], []
    for demo, segment in examples:
        graph = demo.map(lambda array: torch.tensor(array).float())
        moving = graph[segment.motion_start : segment.motion_end]
        carried.append(_Grips.of(moving, stage, square))
        ends.append(_in_anchor_frame(graph[segment.motion_end - 1 : segment.end], stage, square))
        hand_seen = graph.state[-1:, graph.index(hand_of(graph))] == NodeState.SEEN
        last.append(_Grips.of(graph[-1:][hand_seen], stage, square))
        hand_yaws.append(carried[-1].hand_yaw[:1])
        seconds.append(float(moving.times[-1] - moving.times[0]))
    grips, final = (_Grips(*map(torch.cat, zip(*part, strict=True))) for part in (carried, last))
    goals = torch.stack([end[:, :3].median(0).values for end in ends])
    goal = goals.mean(0)

    point, swing = _fit_grip(grips.point, grips.mover - goal)
    if square[stage.mover]:
        # A hand round it may come from any side. One beside it pushes, from the side shown.
        point, swing = grips.point.median(0).values, torch.zeros(3, 3)
        point[:2] *= point[:2].norm() > grips.width.median() / 2
    period, opening = grip_period(square[stage.mover]), float(grips.opening.median())
    grip_yaw = _circular_mean(grips.yaw, period)
    end_yaws = torch.tensor([_circular_mean(end[:, 3], math.pi) for end in ends])
    goal_yaw = _circular_mean(end_yaws, math.pi)
    goal_yaw_spread = float(wrap(end_yaws - goal_yaw, math.pi).square().mean().sqrt())
    faces = not square[stage.mover] and goal_yaw_spread < _NO_HEADING
    still_there = (final.point - point).norm(dim=-1) < HOLDS_WITHIN
    still_shut = final.opening < (opening + panda.MAX_OPENING) / 2
    x, y, z = map(_vector, swing)
    return Guide(
        grip_point=_vector(point),
        grip_yaw=grip_yaw,
        usual_yaw=_circular_mean(torch.cat(hand_yaws), 2 * math.pi),
        opening=opening,
        goal=_vector(goal),
        first_goal=_vector(goals[0]),
        motion_seconds=float(np.median(seconds)),
        grip_swing=(x, y, z),
        grip_spread=_spread(grips.point - point - (grips.mover - goal) @ swing),
        grip_yaw_spread=float(wrap(grips.yaw - grip_yaw, period).abs().median()),
        goal_yaw=goal_yaw,
        goal_yaw_spread=goal_yaw_spread if faces else math.inf,
        keeps_hold=bool((still_there & still_shut).sum() > len(examples) / 2),
    )


class _Grips(NamedTuple):
    """One row for each frame that shows both the hand and the mover."""

    point: Tensor
    yaw: Tensor
    hand_yaw: Tensor
    opening: Tensor
    mover: Tensor
    """In the anchor's frame."""
    width: Tensor

    @staticmethod
    def of(graph: SceneGraph[Tensor], stage: Stage, square: dict[str, bool]) -> "_Grips":
        hand, mover = graph.index(hand_of(graph)), graph.index(stage.mover)
        graph = graph[(graph.state[:, [hand, mover]] != NodeState.ABSENT).all(1)]
        heading = yaw_of(graph.quat_wxyz)
        place = _in_anchor_frame(graph, stage, square)
        axes = heading[:, mover] - place[:, 3] * square[stage.mover]
        return _Grips(
            turn(graph.center[:, hand] - graph.center[:, mover], -axes),
            heading[:, hand] - heading[:, mover],
            heading[:, hand],
            graph.size[:, hand, 1],
            place[:, :3],
            graph.size[:, mover, 0],
        )


def _fit_grip(points: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """The grip at the goal, and its change with the mover's offset from there."""
    steady, centred = points.median(0).values, offsets - offsets.mean(0)
    scatter = centred.T @ centred + len(points) * _RIDGE**2 * torch.eye(3)
    swing = torch.linalg.solve(scatter, centred.T @ points)
    at_goal, strays = points - offsets @ swing, _spread(points - steady)
    swung = at_goal.median(0).values
    if strays < _LEAST_SWING or _spread(at_goal - swung) > _LEFT_BY_SWING * strays:
        return steady, torch.zeros(3, 3)
    return swung, swing


def _spread(vectors: Tensor) -> float:
    return float(vectors.norm(dim=-1).median())


def _vector(values: Tensor) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def grip_period(square: bool) -> float:
    """The turn of the hand after which a grip is the same grip."""
    return math.pi / 2 if square else math.pi


def _in_anchor_frame(graph: SceneGraph[Tensor], stage: Stage, square: dict[str, bool]) -> Tensor:
    """The mover's position and heading in each frame."""
    mover = graph.index(stage.mover)
    position, yaw = graph.center[:, mover], yaw_of(graph.quat_wxyz[:, mover])
    if stage.anchor is not None:
        anchor = graph.index(stage.anchor)
        heading = yaw_of(graph.quat_wxyz[:, anchor]) * (not square[stage.anchor])
        position, yaw = turn(position - graph.center[:, anchor], -heading), yaw - heading
    return torch.cat([position, yaw[:, None]], 1)


def _circular_mean(angles: Tensor, period: float) -> float:
    phase = angles * (2 * math.pi / period)
    return float(wrap(torch.atan2(phase.sin().mean(), phase.cos().mean()) * period / (2 * math.pi)))
