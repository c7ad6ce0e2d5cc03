"""An errand as it is acted: steps and gestures are noted in order, and then become a plan."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from onlooker.core import g1
from onlooker.policies.motion.synthesis.plan import (
    ARMS,
    SIDES,
    STANCE_WIDTH,
    WAIST_PITCH,
    Plan,
    turned,
)

BEAT = 0.24
"""Seconds. A step takes two, and one motion token lasts one."""
_BOTH_DOWN, _CLEARANCE = 0.1, 0.065
_ARMS_AT_EASE = np.array([0.1, 0.28, 0, 0.75, 0, 0, 0])


class Posture(NamedTuple):
    """What is added to standing ready, from the hips up."""

    sink: float = 0.0
    bow: float = 0.0
    waist: float = 0.0
    arm: np.ndarray = _ARMS_AT_EASE
    """The left arm's angles, which the right one mirrors."""
    swing: float = 1.0
    """How freely the arms swing with the legs."""
    sits_back: float = 0.0
    """How far the pelvis is held behind the ankles."""
    borne: float = 0.0
    """1 where the pelvis is held so, and 0 where it goes wherever balance asks."""


class Script:
    def __init__(self) -> None:
        self.pose, self.last_step = np.zeros(3), np.zeros(3)
        self.beats, self.posture = 2, Posture()
        self._foot: int | None = None
        self._moves: list[Callable[[Plan], None]] = []
        self._postures = [(0.0, Posture(arm=g1.STANDING_JOINTS[ARMS[0]])), (2 * BEAT, Posture())]

    @property
    def now(self) -> float:
        return self.beats * BEAT

    def step(self, change: np.ndarray) -> None:
        """Move one foot, for the body to go ahead, left and round by `change`."""
        foot = int(change[1] + 0.2 * change[2] < 0) if self._foot is None else self._foot
        self.pose = self.pose + np.r_[turned(self.pose[2], *change[:2]), change[2]]
        # A foot that steps or turns inwards must stay clear of the other.
        inwards = -SIDES[foot] * np.array([change[1] - change[0] * change[2] / 2, change[2]])
        out = STANCE_WIDTH / 2 + inwards.clip(0) @ (0.5, 0.07) - 0.06 * max(change[0], 0)
        place = np.r_[self.pose[:2] + turned(self.pose[2], 0, SIDES[foot] * out), self.pose[2]]
        lift, heel = self.now, float(np.clip(1.2 * change[0], 0, 0.4))
        land = lift + 2 * BEAT - _BOTH_DOWN
        self._moves.append(lambda plan: plan.step(foot, lift, land, place, _CLEARANCE, heel))
        self._foot, self.last_step, self.beats = 1 - foot, change, self.beats + 2

    def halt(self) -> None:
        """Bring the feet together."""
        self.step(np.zeros(3))
        self._foot = None

    def assume(self, beats: int, posture: Posture) -> None:
        self._postures += [(self.now, self.posture), (self.now + beats * BEAT, posture)]
        self.beats, self.posture = self.beats + beats, posture

    def add(self, beats: int, move: Callable[[Plan], None]) -> None:
        self._moves.append(move)
        self.beats += beats

    def plan(self) -> Plan:
        plan = Plan(self.now - 1 / g1.RATE_HZ)
        postures = dict(self._postures)
        curves = plan.through(list(postures), [np.hstack(each) for each in postures.values()])
        sink, bow, waist, *arm, swing, sits_back, borne = curves.T
        plan.height -= sink
        plan.lean[:, 1] += bow
        plan.joints[:, WAIST_PITCH] += waist
        plan.joints[:, ARMS[0]] = np.transpose(arm)
        plan.joints[:, ARMS[1]] = np.transpose(arm) * g1.MIRROR_SIGNS[ARMS[0]]
        for move in self._moves:
            move(plan)
        yaw, apart = plan.foot_yaw.mean(1), plan.feet[:, 0, :2] - plan.feet[:, 1, :2]
        left_ahead = gaussian_filter1d(np.vecdot(apart, turned(yaw, 1, 0)), 3)
        for side, joints in zip(SIDES, ARMS, strict=True):
            plan.joints[:, joints.start] += 0.5 * side * swing * left_ahead
        plan.borne = borne
        plan.seat = plan.feet[..., :2].mean(1) - turned(yaw, sits_back, 0)
        return plan
