"""Where the demonstrations' hand took hold of each stage's object, read from their graphs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState, SceneGraph, has_square_footprint
from onlooker.core.stages import Segment, Stage
from onlooker.envs.rotations import turn, wrap, yaw_of


@dataclass(frozen=True)
class Guide:
    """Medians over the demonstrations of one stage."""

    grip_point: Vector
    """The hand's position in the mover's frame while that moves."""
    grip_yaw: float
    """The hand's heading relative to the mover's."""
    usual_yaw: float
    """The hand's heading in the base frame, which picks between equivalent grips."""
    opening: float
    goal: Vector
    """The mover's last position in the anchor's frame."""
    motion_seconds: float


def square_objects(demo: SceneGraph[np.ndarray], track_ids: Sequence[str]) -> tuple[bool, ...]:
    """Which objects have no heading that a camera could tell."""
    objects = demo.select(track_ids)
    known = objects.state != NodeState.ABSENT
    sizes = [np.median(objects.size[known[:, node], node], 0) for node in range(len(track_ids))]
    return tuple(has_square_footprint(size.tolist()) for size in sizes)


def hand_of(demo: SceneGraph[np.ndarray]) -> str:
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
    points, yaws, hand_yaws, openings, goals, seconds = [], [], [], [], [], []
    for demo, segment in examples:
        graph = demo.map(lambda array: torch.tensor(array).float())
        moving = graph[segment.motion_start : segment.motion_end]
        hand, mover = graph.index(hand_of(demo)), graph.index(stage.mover)
        heading = yaw_of(moving.quat_wxyz)
        offset = moving.center[:, hand] - moving.center[:, mover]
        known = (moving.state[:, [hand, mover]] != NodeState.ABSENT).all(1)
        points.append(turn(offset, -heading[:, mover])[known])
        yaws.append((heading[:, hand] - heading[:, mover])[known])
        hand_yaws.append(heading[known, hand][:1])
        openings.append(moving.size[known, hand, 1])
        goals.append(_in_anchor_frame(graph[segment.motion_end - 1 : segment.end], stage, square))
        seconds.append(float(moving.times[-1] - moving.times[0]))

    x, y, z = torch.cat(points).median(0).values.tolist()
    goal_x, goal_y, goal_z = torch.stack(goals).mean(0).tolist()
    return Guide(
        grip_point=(0.0, 0.0, z) if square[stage.mover] else (x, y, z),
        grip_yaw=_circular_mean(torch.cat(yaws), grip_period(square[stage.mover])),
        usual_yaw=_circular_mean(torch.cat(hand_yaws), 2 * math.pi),
        opening=float(torch.cat(openings).median()),
        goal=(goal_x, goal_y, goal_z),
        motion_seconds=float(np.median(seconds)),
    )


def grip_period(square: bool) -> float:
    """The turn of the hand after which a grip is the same grip."""
    return math.pi / 2 if square else math.pi


def _in_anchor_frame(graph: SceneGraph[Tensor], stage: Stage, square: dict[str, bool]) -> Tensor:
    position = graph.center[:, graph.index(stage.mover)]
    if stage.anchor is not None:
        anchor = graph.index(stage.anchor)
        heading = yaw_of(graph.quat_wxyz[:, anchor]) * (not square[stage.anchor])
        position = turn(position - graph.center[:, anchor], -heading)
    return position.median(0).values


def _circular_mean(angles: Tensor, period: float) -> float:
    phase = angles * (2 * math.pi / period)
    return float(wrap(torch.atan2(phase.sin().mean(), phase.cos().mean()) * period / (2 * math.pi)))
