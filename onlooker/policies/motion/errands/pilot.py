"""One robot's errand as it goes: when to look, and how a new plan joins the old."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onlooker.core.motion import Motion
from onlooker.envs.rooms.camera import camera_at
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.planner import LAG_STEPS, SAMPLES, Planner
from onlooker.policies.motion.generation.tokens.path import FRAMES, ROBOT_FRAMES
from onlooker.policies.motion.retargeting.retarget import retarget

STEP_FRAMES = FRAMES * ROBOT_FRAMES
_LOOKS_EVERY_STEPS, _FAR, _TOO_NEAR = 2, 1.7, 0.7
_SWITCH_FRAMES = (2 * STEP_FRAMES, 3 * STEP_FRAMES + STEP_FRAMES // 2)
"""After a look. Until the first of them the old plan stands, which leaves 0.48 s for planning."""


class Pilot:
    """`qpos` is where the robot believes that it is. A blind one takes its first sample."""

    def __init__(
        self,
        generator: Generator,
        sentence: str,
        photograph: Callable[[], np.ndarray],
        qpos: np.ndarray,
        seed: int,
        blind: bool = False,
    ) -> None:
        self._photograph, self._looks = photograph, not blind
        samples = 1 if blind else SAMPLES
        self.planner = Planner(generator, sentence, photograph(), camera_at(qpos), seed, samples)
        self.motion, self.changes = retarget(self.planner.choice.human), 0

    def reconsider(self, frame: int, qpos: np.ndarray) -> bool:
        """Call it at each frame. It says whether `motion` has changed."""
        step, within = divmod(frame, STEP_FRAMES)
        if within or not step or step % _LOOKS_EVERY_STEPS or not self._looks:
            return False
        target = self.planner.situation.target
        distance = np.linalg.norm(target.front - qpos[:2]) if target else 0
        self._looks = bool(distance > _TOO_NEAR)
        if not self._looks or (distance > _FAR and step % (2 * _LOOKS_EVERY_STEPS)):
            return False
        if not self.planner.look_again(self._photograph(), camera_at(qpos), step + LAG_STEPS):
            return False
        self.motion = _joined(self.motion, retarget(self.planner.choice.human), frame)
        self.changes += 1
        return True


def _joined(old: Motion, new: Motion, looked_at: int) -> Motion:
    frames = np.arange(len(new))
    share = np.interp(frames - looked_at, _SWITCH_FRAMES, (0, 1))
    mixed = {}
    for name in ("root_pos", "root_quat_wxyz", "joint_pos", "key_pos"):
        before = getattr(old, name).take(frames, 0, mode="clip")
        mixed[name] = (before.T + share * (getattr(new, name) - before).T).T
    quats = mixed["root_quat_wxyz"]
    mixed["root_quat_wxyz"] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    return replace(new, **mixed)
