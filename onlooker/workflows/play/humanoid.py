"""A G1 beside the figure that it follows: under a tracker in physics, or posed as retargeted."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.camera import Camera
from onlooker.core.motion import Motion
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.robots.g1 import g1_model, g1_spec, on_floor
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.files import is_g1_file
from onlooker.policies.motion.human.body import BONES
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.retarget import retarget_with_times
from onlooker.policies.motion.retargeting.timing import at_times
from onlooker.policies.motion.tracking.episodes import run_playback, stand_at_start
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.motion.inputs import load_motions
from onlooker.workflows.play.moment import Moment, Rollout

_SHOWN_EVERY = 2
_CAMERA = Camera.looking_at((3.0, -2.65, 1.5), (0.35, 0.0, 0.8), 640, 424, vertical_fov=0.55)
_BESIDE = np.array([-0.7, -0.7, 0.0])


class Clip(NamedTuple):
    motion: Motion
    human: np.ndarray | None = None
    """(T, 14, 3) at the motion's frames."""


def read_clip(file: Path) -> Clip:
    if is_g1_file(file):
        return Clip(load_motions([file])[0])
    human = read_human(file)
    motion, times = retarget_with_times(human)
    return Clip(motion, at_times(human, times).positions)


class HumanoidRollout(Rollout):
    """The clips take turns. Where one has no human, the figure is the robot's own reference."""

    camera, floor_size = _CAMERA, 20.0

    def __init__(
        self,
        clips: Sequence[Clip],
        tracker: Tracker | None,
        seed: int,
        device: str,
        motors: G1Motors | None = None,
    ) -> None:
        super().__init__(g1_model(), _SHOWN_EVERY / g1.RATE_HZ, stages=1)
        self._clips, self._tracker, self._upright = cycle(clips), tracker, True
        self._worlds = G1Worlds(1, seed=evaluation_seed(seed), device=device, motors=motors)

    def _succeeded(self) -> bool:
        return self._upright

    def _moments(self) -> Iterator[Moment]:
        motion, figure = next(self._clips)
        figure = figure_of(motion).positions if figure is None else figure
        self.model = model = _with_figure(figure)
        data, start = mujoco.MjData(model), motion.root_pos[0] * (1, 1, 0)
        bones = [model.geom(f"bone_{number}").id for number in range(len(BONES))]
        for step, (frame, qpos) in enumerate(self._poses(motion)):
            if step % _SHOWN_EVERY:
                continue
            data.qpos = np.r_[qpos[:3] - start, qpos[3:]]
            mujoco.mj_kinematics(model, data)
            places, turns = data.geom_xpos.copy(), data.geom_xmat.reshape(-1, 3, 3).copy()
            within = min(max(frame, 0), len(motion) - 1)
            inner, outer = figure[within, np.transpose(BONES)] - start + _BESIDE
            places[bones], turns[bones] = (inner + outer) / 2, _along(outer - inner)
            doing = "starting" if frame < 0 else "stopping" if frame > within else "following"
            yield Moment(
                places,
                turns,
                step / g1.RATE_HZ,
                within / (len(motion) - 1),
                f"{motion.name}: {doing if self._tracker else 'as retargeted, with no physics'}",
                shift=(0.35, 0, 0) - (data.qpos[:3] + _BESIDE / 2) * (1, 1, 0),
            )

    def _poses(self, motion: Motion) -> Iterator[tuple[int, np.ndarray]]:
        if self._tracker is None:
            yield from enumerate(_qpos(motion))
            return
        playback = self._tracker.start(motion)
        stand_at_start(self._worlds, playback)
        for alive in run_playback(self._worlds, playback):
            self._upright = bool(alive[0])
            yield (
                playback.frame - playback.own_frames.start,
                self._worlds.physics.qpos[0].cpu().numpy(),
            )


def _qpos(motion: Motion) -> np.ndarray:
    return np.hstack([motion.root_pos, motion.root_quat_wxyz, motion.joint_pos])


def _with_figure(figure: np.ndarray) -> mujoco.MjModel:
    spec, (inner, outer) = g1_spec(), figure[0, np.transpose(BONES)]
    for number, length in enumerate(np.linalg.norm(outer - inner, axis=1)):
        spec.worldbody.add_geom(
            name=f"bone_{number}",
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            size=(0.028, length / 2, 0),
            rgba=(0.15, 0.45, 0.9, 1),
        )
    return on_floor(spec)


def _along(directions: np.ndarray) -> np.ndarray:
    """Rotations that turn z into each direction."""
    halfway = directions / np.linalg.norm(directions, axis=1, keepdims=True) + (1e-6, 0, 1)
    return np.asarray(Rotation.from_quat(np.pad(halfway, ((0, 0), (0, 1)))).as_matrix())
