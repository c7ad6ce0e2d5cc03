"""A learned reward's progress and stage, from scene graphs as they arrive."""

import math
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onlooker.core.scene_graph import SceneGraph, joined
from onlooker.runtime.policy import Policy
from onlooker.runtime.reward import Reward, missing_objects
from onlooker.sim2real.panda.half_turn import Attempt

_RATE_HZ = 10.0
_REST_FRAMES, _REST_METRES = 20, 0.01
_MOST_FRAMES = 600


class Standing(NamedTuple):
    progress: float
    """From 0 to 1 over the whole task."""
    stage: int


class Follower:
    """Graphs are taken at `rate_hz`, however fast the camera is."""

    rate_hz = _RATE_HZ

    def reset(self) -> None:
        self._last_slot = math.nan

    def update(self, graph: SceneGraph[np.ndarray]) -> Standing | None:
        """None if the graph comes too soon, or an object has not yet been seen."""
        slot = math.floor(graph.times[0] * self.rate_hz + 1e-3)
        if slot == self._last_slot:
            return None
        self._last_slot = slot
        return self._judge(graph)

    def _judge(self, graph: SceneGraph[np.ndarray]) -> Standing | None:
        raise NotImplementedError


class RewardFollower(Follower):
    """What `onlooker score` would say of the attempt so far."""

    def __init__(self, path: Path) -> None:
        self._reward = Reward(path)
        self.stages = self._reward.stages
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._frames: deque[SceneGraph[np.ndarray]] = deque(maxlen=_MOST_FRAMES)

    def _judge(self, graph: SceneGraph[np.ndarray]) -> Standing | None:
        graph = graph.select(self._reward.track_ids)
        recent = list(self._frames)[-_REST_FRAMES:]
        if not recent and missing_objects(graph, graph.track_ids):
            return None
        # The middle of a long rest says nothing, and would crowd out the stages that were done.
        moved = [np.abs(frame.center - graph.center).max() for frame in recent]
        if len(recent) == _REST_FRAMES and max(moved) < _REST_METRES:
            del self._frames[-_REST_FRAMES // 2]
        self._frames.append(graph)
        judgement = self._reward.judge(joined(self._frames))
        return Standing(float(judgement.progress[-1]), int(judgement.stage[-1]))


class PolicyFollower(Follower):
    """The reward inside a taught policy, with that policy's own rules for changing stage."""

    def __init__(self, path: Path) -> None:
        self._policy = Policy(path)
        self.stages, self.rate_hz = self._policy.stages, self._policy.rate_hz
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._attempt = Attempt(self._policy)

    def _judge(self, graph: SceneGraph[np.ndarray]) -> Standing | None:
        if not self._attempt.begun and missing_objects(graph, self._policy.metadata["objects"]):
            return None
        action = self._attempt.act(graph)
        stage = int(action.stage[0])
        return Standing((stage + float(action.progress[0].clip(0, 1))) / len(self.stages), stage)
