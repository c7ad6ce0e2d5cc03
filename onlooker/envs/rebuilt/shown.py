"""What the demonstrations show of each object: its size, its rests, its path and its grip."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.core.rotations import mean_turn, yaw_of
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.runtime.reward import steady_boxes

Demos = Sequence[tuple[SceneGraph[np.ndarray], Sequence[Segment]]]


@dataclass(frozen=True)
class Shown:
    """Poses are x, y, z and yaw, in the base frame unless said otherwise."""

    name: str
    size: np.ndarray
    rests: np.ndarray
    """(demonstrations, stages + 1, 4): before each stage, and at the end."""
    path: np.ndarray
    """(N, 4): all of its poses while it is moved, each in the frame of that episode's start."""
    grip: np.ndarray | None
    """The hand's usual pose in its frame, and then the opening."""

    @property
    def starts(self) -> np.ndarray:
        return self.rests[:, 0]

    @property
    def moves(self) -> bool:
        return len(self.path) > 0


def what_is_shown(demos: Demos, names: Sequence[str], stages: Sequence[Stage]) -> list[Shown]:
    steady = [(steady_boxes(graph.select(names)), graph, cuts) for graph, cuts in demos]
    found = []
    for node, name in enumerate(names):
        rests, paths, grips = [], [np.zeros((0, 4))], [np.zeros((0, 5))]
        for objects, graph, cuts in steady:
            poses = _poses(objects, node)
            ends = [0, *(cut.motion_end - 1 for cut in cuts)]
            starts = [*(cut.motion_start + 1 for cut in cuts), len(poses)]
            rests.append(
                [np.median(poses[a : max(a + 1, b)], 0) for a, b in zip(ends, starts, strict=True)]
            )
            for stage, cut in zip(stages, cuts, strict=True):
                if stage.mover == name:
                    moving = slice(cut.motion_start, cut.motion_end)
                    paths.append(relative(poses[moving], rests[-1][0]))
                    grips += _grips(graph[moving], poses[moving])
        size = np.median(np.concatenate([objects.size[:, node] for objects, *_ in steady]), axis=0)
        held = np.concatenate(grips)
        grip = np.median(held, axis=0) if len(held) else None
        if grip is not None:
            grip[3] = mean_turn(held[:, 3], math.pi)
        found.append(Shown(name, size, np.array(rests), np.concatenate(paths), grip))
    return found


def relative(pose: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Poses (..., 4) as seen from others."""
    x, y, z, yaw = np.moveaxis(pose - frame, -1, 0)
    cos, sin = np.cos(frame[..., 3]), np.sin(frame[..., 3])
    return np.stack([cos * x + sin * y, cos * y - sin * x, z, yaw], -1)


def _poses(graph: SceneGraph[np.ndarray], node: int) -> np.ndarray:
    yaw = np.unwrap(yaw_of(graph.quat_wxyz[:, node]))
    return np.column_stack([graph.center[:, node], yaw])


def _grips(graph: SceneGraph[np.ndarray], mover: np.ndarray) -> list[np.ndarray]:
    hands = map(graph.index, graph.ids_with_role("hand")[:1])
    return [
        np.column_stack([relative(_poses(graph, hand), mover), graph.size[:, hand, 1]])[
            graph.state[:, hand] != NodeState.ABSENT
        ]
        for hand in hands
    ]
