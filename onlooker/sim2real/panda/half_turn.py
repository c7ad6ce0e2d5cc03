"""A taught policy's attempt, with the hand the way round that suits the wrist.

The gripper is the same after half a turn, and joint 7 is not. A simulated arm gains a heading by
leaning on that joint's stop, which a real one must keep clear of.
"""

import math
from dataclasses import replace

import numpy as np

from onlooker.core.rotations import yaw_of
from onlooker.core.scene_graph import SceneGraph
from onlooker.runtime.policy import Action, Policy

# Joint 7 when the hand points down and heads away from the base, and how far it may go unhelped.
_AHEAD, _COMFORTABLE = math.pi / 4, 2.0
_MOST_PLANNED_STEPS = 100


class Attempt:
    """The first graph decides, by where the policy's planned move will end."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._state = policy, policy.initial_state()
        self.begun = self.half_turned = False

    def act(self, graph: SceneGraph[np.ndarray]) -> Action:
        if not self.begun:
            self.half_turned, self.begun = _suits_half_turn(self._policy, graph), True
        if self.half_turned:
            position, quat_wxyz = _hand(graph)
            graph = _with_hand_at(graph, position, _half_turned(quat_wxyz))
        action, self._state = self._policy.act(graph, self._state)
        if self.half_turned:
            return replace(action, quat_wxyz=_half_turned(action.quat_wxyz))
        return action


def _suits_half_turn(policy: Policy, graph: SceneGraph[np.ndarray]) -> bool:
    imagined, state = graph, policy.initial_state()
    for _ in range(_MOST_PLANNED_STEPS):
        action, state = policy.act(imagined, state)
        if not action.planned[0]:
            break
        imagined = _with_hand_at(imagined, action.position[0], action.quat_wxyz[0])
    (bearing, heading), (next_bearing, next_heading) = map(_angles, (graph, imagined))
    joint = math.remainder(_AHEAD + bearing - heading, math.tau) + next_bearing - bearing
    plain, turned = (
        abs(joint - math.remainder(next_heading + extra - heading, math.tau))
        for extra in (0, math.pi)
    )
    return plain > max(_COMFORTABLE, turned)


def _angles(graph: SceneGraph[np.ndarray]) -> tuple[float, float]:
    """Seen from above: the direction from the base to the hand, and that of the hand's x axis."""
    position, quat_wxyz = _hand(graph)
    return math.atan2(position[1], position[0]), float(yaw_of(quat_wxyz))


def _hand(graph: SceneGraph[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    node = graph.index(graph.ids_with_role("hand")[0])
    return graph.center[0, node], graph.quat_wxyz[0, node]


def _with_hand_at(
    graph: SceneGraph[np.ndarray], position: np.ndarray, quat_wxyz: np.ndarray
) -> SceneGraph[np.ndarray]:
    graph = graph.map(np.copy)
    for part, value in zip(_hand(graph), (position, quat_wxyz), strict=True):
        part[:] = value
    return graph


def _half_turned(quat_wxyz: np.ndarray) -> np.ndarray:
    """About the hand's own z axis."""
    return np.asarray(quat_wxyz[..., ::-1] * (-1, 1, -1, 1))
