"""Follows a reward's stages step by step in many worlds, and says what each step earns.

Every step costs something until all stages are done, and nothing after. What is on the way earns
less than what is done, so hovering and regrasping cannot pay, however the episode ends.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlooker.core.errors import OnlookerError
from onlooker.core.look_alikes import swaps
from onlooker.core.rotations import yaw_of
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.runtime.reward import INPUT_NAMES, SMOOTHING_SECONDS, Reward, known_boxes

# Shares of a stage's worth. The rest comes when the stage is done.
_FOR_PROGRESS, _FOR_REACH = 0.6, 0.2
# Progress below zero keeps a slope but has this floor, so that no stage is worse than the last.
_FLOOR = -0.25


class Standing(NamedTuple):
    """A row for each world."""

    reward: np.ndarray
    stage: np.ndarray
    """The index of the stage under way. It stays at the last one when all are done."""
    progress: np.ndarray
    """From 0 to 1 over the whole task."""
    done: np.ndarray
    """A flag for each stage."""


class _Sight(NamedTuple):
    """A column for each stage."""

    progress: np.ndarray
    """With a floor below zero."""
    at_goal: np.ndarray
    position: np.ndarray
    """The mover's, from its anchor."""
    nearness: np.ndarray
    """Of the hand to the mover, from 0 to 1."""


class StageFollower:
    """`reward` is a run folder or its `reward.onnx`. Scenes come `rate_hz` times a second.

    `discount` is the learner's. With `reach`, a hand among the boxes is paid for nearing the mover.
    """

    def __init__(
        self, reward: str | Path, rate_hz: float, *, discount: float = 0.99, reach: bool = True
    ) -> None:
        check_discount(discount)
        if not rate_hz > 0:
            raise OnlookerError(f"rate_hz is {rate_hz}. Give the steps in a simulated second.")
        path = Path(reward)
        self.reward = Reward(path / "reward.onnx" if path.is_dir() else path)
        self.stages, self._reach, self._horizon = self.reward.stages, reach, 1 / (1 - discount)
        rules = self.reward.completions
        self._rest_steps = np.array([max(rule.rest_seconds * rate_hz, 1) for rule in rules])
        self._rest_radius = np.array([rule.rest_radius for rule in rules])
        self._least_move = np.array([rule.least_move for rule in rules])
        lasting = [rule.lasting for rule in rules]
        self._slack = np.where(lasting, 2 * self._rest_radius, self._least_move)
        self._window = 2 * int(SMOOTHING_SECONDS * rate_hz / 2) + 1
        free = np.array([self.reward.any_order or rule.any_order for rule in rules])
        joins_last = np.append(False, free[1:] & free[:-1])
        self._waits_for = np.maximum.accumulate(np.arange(len(rules)) * ~joins_last)
        """How many stages must be done before each. Neighbours without an order open together."""
        self._held_until = np.array([self._released_by(at, lasting) for at in range(len(rules))])
        self._movers = [self.reward.track_ids.index(stage.mover) for stage in self.stages]
        namings = np.array(swaps(self.reward.track_ids, self.reward.look_alikes))[:, self._movers]
        self._same_mover = namings[:, None] == namings
        self._scenes: SceneGraph[np.ndarray] | None = None

    def reset(self, scenes: SceneGraph[np.ndarray], mask: ArrayLike | None = None) -> Standing:
        """Begin an episode in the masked worlds, or in all. The others' scenes are not read."""
        if mask is None or self._scenes is None:
            shape, mask = (len(scenes), len(self.stages)), np.ones(len(scenes), bool)
            self._scenes, self._done = None, np.zeros(shape, bool)
            self._steps_in, self._recent = np.zeros(shape), np.zeros((self._window, *shape, 4))
            self._settled_at, self._naming = np.zeros((*shape, 3)), np.zeros(len(scenes), int)
        begins = np.asarray(mask, bool)
        scenes = self._needed(scenes)
        lacking = ~known_boxes(scenes)[begins].all(0)
        if names := [name for name, lacks in zip(scenes.track_ids, lacking, strict=True) if lacks]:
            raise OnlookerError(
                f"An episode begins without a box for {', '.join(map(repr, names))}. "
                "Give every box, without NaN, at a reset."
            )
        self._done[begins], self._steps_in[begins] = False, 0
        sight = self._look(scenes, begins[:, None])
        self._settled_at[begins] = sight.position[begins]
        self._recent[:, begins] = _place(sight)[begins]
        return self._standing(sight, np.zeros_like(begins))

    def step(self, scenes: SceneGraph[np.ndarray], terminated: ArrayLike = False) -> Standing:
        """A world that has `terminated` pays at once for staying as it is for ever."""
        if self._scenes is None or len(scenes) != len(self._scenes):
            raise OnlookerError(f"These {len(scenes)} worlds have not begun. Call reset first.")
        over = np.broadcast_to(np.asarray(terminated, bool), len(scenes))
        scenes = self._needed(scenes)
        sight = self._look(scenes, known_boxes(scenes))
        at_goal, position = self._steadied(sight, over)
        shift = np.linalg.norm(position - self._settled_at, axis=-1)
        rests = at_goal & (shift <= self._rest_radius)
        self._steps_in = (self._steps_in + 1) * (rests & self._under_way())
        self._settled_at[at_goal & ~rests] = position[at_goal & ~rests]

        arrived = (self._steps_in >= self._rest_steps) | (over[:, None] & at_goal)
        self._done |= arrived & self._under_way()
        undone = ~at_goal & (shift > self._slack)
        self._done &= ~(undone & (self._done.sum(1, keepdims=True) < self._held_until))
        self._done &= self._reached()
        return self._standing(sight, over)

    def _steadied(self, sight: _Sight, over: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Goal tests and positions under a running median. An episode's last scene stands alone."""
        self._recent = np.concatenate([self._recent[1:], _place(sight)[None]])
        steady = np.where(over[:, None, None], self._recent[-1], np.median(self._recent, 0))
        return steady[..., 0] > 0.5, steady[..., 1:]

    def _released_by(self, at: int, lasting: list[bool]) -> int:
        """How many stages are done when this one's goal need hold no longer."""
        count, mover = len(self.stages), self.stages[at].mover
        later = [i for i in range(count) if self._waits_for[i] > at]
        again = (int(self._waits_for[i]) for i in later if self.stages[i].mover == mover)
        return next(again, count + 1 if lasting[at] or not later else later[0])

    def _reached(self) -> np.ndarray:
        leading = np.logical_and.accumulate(self._done, 1).sum(1, keepdims=True)
        return np.asarray(leading >= self._waits_for)

    def _under_way(self) -> np.ndarray:
        return np.asarray(self._reached() & ~self._done)

    def _needed(self, scenes: SceneGraph[np.ndarray]) -> SceneGraph[np.ndarray]:
        wanted = self.reward.track_ids
        if missing := [name for name in wanted if name not in scenes.track_ids]:
            raise OnlookerError(
                f"The reward needs a box for {', '.join(map(repr, missing))}, and there are boxes "
                f"for {', '.join(map(repr, scenes.track_ids))}. Give all of: {', '.join(wanted)}."
            )
        return scenes.select([*wanted, *(scenes.ids_with_role("hand")[:1] if self._reach else ())])

    def _look(self, scenes: SceneGraph[np.ndarray], fresh: np.ndarray) -> _Sight:
        """A box that is not `fresh` stays where it last was."""
        last = scenes if self._scenes is None else self._scenes
        if last.track_ids != scenes.track_ids:
            raise OnlookerError("The hand's box comes and goes. Always give it, as NaN if unseen.")
        boxes = {
            name: np.where(fresh[..., None], getattr(scenes, name), getattr(last, name))
            for name in INPUT_NAMES
        }
        self._scenes = replace(scenes, **boxes, state=np.full_like(scenes.state, NodeState.SEEN))
        has_hand = len(scenes.nodes) > len(self.reward.track_ids)
        hand = self._scenes.center[:, -1] if has_hand else None
        sights = [self._sight(*naming, hand) for naming in self.reward.namings(self._scenes)]
        return self._best_naming(_Sight(*map(np.stack, zip(*sights, strict=True))))

    def _sight(
        self,
        objects: SceneGraph[np.ndarray],
        progress: np.ndarray,
        at_goal: np.ndarray,
        hand: np.ndarray | None,
    ) -> _Sight:
        anchors = [objects.index(stage.anchor or stage.mover) for stage in self.stages]
        anchored = np.array([[stage.anchor is not None] for stage in self.stages])
        position = objects.center[:, self._movers] - objects.center[:, anchors] * anchored
        gap = np.inf if hand is None else _distance_to_boxes(hand, objects)[:, self._movers]
        nearness = np.broadcast_to(self._least_move / (self._least_move + gap), progress.shape)
        floored = progress / (1 + np.minimum(progress, 0) / _FLOOR)
        return _Sight(floored, at_goal, position, nearness)

    def _best_naming(self, each: _Sight) -> _Sight:
        """Look-alikes may take one another's stages, but for those that are done."""
        allowed = (self._same_mover[:, self._naming] | ~self._done).all(-1)
        merit = self._on_the_way(each) + (each.at_goal & self._under_way()).sum(-1)
        self._naming = np.where(allowed, merit, -np.inf).argmax(0)
        return _Sight(*[part[self._naming, np.arange(len(self._naming))] for part in each])

    def _on_the_way(self, sight: _Sight) -> np.ndarray:
        progress, nearness = sight.progress * self._under_way(), sight.nearness * self._under_way()
        return np.asarray(_FOR_PROGRESS * progress.sum(-1) + _FOR_REACH * nearness.max(-1))

    def _standing(self, sight: _Sight, over: np.ndarray) -> Standing:
        under_way, done, count = self._under_way(), self._done.sum(1), len(self.stages)
        progress, earned = sight.progress * under_way, done + self._on_the_way(sight)
        # An end at the goal costs next to nothing, and an early end no less than idling.
        for_ever = ((done + progress.sum(1)) / count - 1) * self._horizon
        foremost = np.where(under_way, progress, -np.inf).argmax(1)
        return Standing(
            reward=np.where(over, for_ever, earned / count - 1),
            stage=np.where(done == count, count - 1, foremost),
            progress=(done + progress.clip(0, 1).sum(1)) / count,
            done=self._done.copy(),
        )


def check_discount(discount: float) -> None:
    if not 0 <= discount < 1:
        raise OnlookerError(f"discount is {discount}. Give one from 0 to just under 1.")


def _place(sight: _Sight) -> np.ndarray:
    return np.concatenate([sight.at_goal[..., None], sight.position], -1)


def _distance_to_boxes(point: np.ndarray, scenes: SceneGraph[np.ndarray]) -> np.ndarray:
    """From a point in each scene to its upright boxes. It is zero inside one."""
    x, y, z = np.moveaxis(point[:, None] - scenes.center, -1, 0)
    level = (x + 1j * y) * np.exp(-1j * yaw_of(scenes.quat_wxyz))
    outside = np.abs(np.stack([level.real, level.imag, z], -1)) - scenes.size / 2
    return np.asarray(np.linalg.norm(outside.clip(min=0), axis=-1))
