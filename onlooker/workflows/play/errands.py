"""A G1 on an errand, with what its camera sees."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import mujoco
import numpy as np

from onlooker.core import g1
from onlooker.core.camera import Camera
from onlooker.core.errands import Skill
from onlooker.core.rig import G1Motors
from onlooker.envs.robots.g1 import g1_model
from onlooker.envs.rooms.worlds import display_model
from onlooker.policies.motion.errands.evaluation import trial_of
from onlooker.policies.motion.errands.outing import Outing
from onlooker.policies.motion.generation.generator import Generator
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.play.moment import Moment, Rollout

_SHOWN_EVERY, _LONGEST_CAPTION = 3, 60
_CAMERA = Camera.looking_at((-1.6, -3.1, 2.3), (0.95, 0.0, 0.6), 640, 424, vertical_fov=0.62)


class ErrandRollout(Rollout):
    """The scenes take turns, with the rooms and sentences that `eval` has."""

    camera, floor_size = _CAMERA, 12.0

    def __init__(
        self,
        generator: Path,
        tracker: Tracker,
        skills: Sequence[Skill],
        seed: int,
        device: str = "cpu",
        motors: G1Motors | None = None,
    ) -> None:
        super().__init__(g1_model(), _SHOWN_EVERY / g1.RATE_HZ, stages=1)
        loaded = Generator.load(generator)
        self._outings = (
            Outing(loaded, tracker, [trial_of(skill, number, seed)], False, device, motors)
            for number in count()
            for skill in skills
        )

    def _succeeded(self) -> bool:
        return not self._outing.verdicts[0]

    def _moments(self) -> Iterator[Moment]:
        self._outing = outing = next(self._outings)
        room, sentence, *_ = outing.trials[0]
        self.model = model = display_model(room)
        data = mujoco.MjData(model)
        for frame in outing.frames():
            if frame % _SHOWN_EVERY:
                continue
            data.qpos = outing.worlds.physics.qpos[0].cpu().numpy()
            mujoco.mj_kinematics(model, data)
            planned = len(outing.pilots[0].motion) if outing.pilots else np.inf
            yield Moment(
                data.geom_xpos.copy(),
                data.geom_xmat.reshape(-1, 3, 3).copy(),
                max(frame, 0) / g1.RATE_HZ,
                float(np.clip(frame / planned, 0, 1)),
                sentence[:_LONGEST_CAPTION],
                inset=outing.photograph(0)[::2, ::2],
                shift=(0.35, 0, 0) - data.qpos[:3] * (1, 1, 0),
            )
