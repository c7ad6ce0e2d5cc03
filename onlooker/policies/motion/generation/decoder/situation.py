"""What the decoder is shown at each step: the things, from where its path has led so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.core.errands import Skill
from onlooker.envs.rooms.errand import SKILLS
from onlooker.envs.rooms.things import Thing, clearance

_RINGS = ((0.3, 8), (0.6, 12), (1.0, 12))
_AROUND = np.concatenate([r * np.exp(2j * np.pi * np.arange(n) / n) for r, n in _RINGS])
# Along the straight way to the goal, and beside it.
_ALONG = np.add.outer([0.4, 0.8, 1.2, 1.7, 2.3], 1j * np.array([-1, -0.5, 0, 0.5, 1])).ravel()
_PER_THING = 22
WIDTH = len(SKILLS) + 2 * _PER_THING + len(_AROUND) + len(_ALONG) + 9


@dataclass(frozen=True)
class Situation:
    """In the frame of the motion's start."""

    skill: Skill
    target: Thing | None = None
    table: Thing | None = None
    others: Sequence[Thing] = ()
    context: np.ndarray | None = None
    """For a plain move: the sentence's meaning, and then the picture's gist."""

    def seen_from(self, poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(N, WIDTH), at poses (N, 3) that were reached after so many steps."""
        place, facing = poses[:, 0] + 1j * poses[:, 1], np.exp(1j * poses[:, 2])
        way = (complex(*self.target.place) if self.target else 0) - place
        along = (way / (np.abs(way) + 1e-6))[:, None] * _ALONG
        points = place[:, None] + np.c_[facing[:, None] * _AROUND, along]
        near = (0.7 - clearance(self.others, np.stack([points.real, points.imag], -1))).clip(0)
        near[:, len(_AROUND) :] *= _ALONG.real < np.abs(way)[:, None]
        # A plain move has no goal, so it is told how far it has come.
        come = np.c_[poses / 2, np.sin(poses[:, 2]), steps / 16, np.cos(steps[:, None] / (2, 5))]
        terms = [
            np.tile(np.equal(SKILLS, self.skill), (len(poses), 1)),
            *(_of_thing(thing, place, facing) for thing in (self.target, self.table)),
            3 * near,
            come * (self.skill == "move"),
            steps[:, None] == (0, 1),
        ]
        return np.hstack(terms, dtype=np.float32)


def _of_thing(thing: Thing | None, place: np.ndarray, facing: np.ndarray) -> np.ndarray:
    if thing is None:
        return np.zeros((len(place), _PER_THING))
    way, solid = complex(*thing.place) - place, thing.group != "mat"
    ahead = way / (np.abs(way) + 1e-6) if thing.is_round or not solid else np.exp(1j * thing.yaw)
    way = way - solid * thing.half_depth * ahead
    own, its, turn = way / facing, way / ahead * solid, ahead / facing * solid
    lengths = np.c_[own.real, own.imag, its.real, its.imag, np.abs(way)]
    is_box, is_furniture = thing.group == "box", thing.group in ("seat", "table")
    sizes = [
        20 * (thing.top - {"seat": 0.33, "table": 0.69}.get(thing.group, 0)) * is_furniture,
        20 * (thing.bottom - 0.69) * is_box,
        25 * (thing.top - thing.bottom - 0.2) * is_box,
        50 * (thing.half_depth - 0.11) * is_box,
        50 * (thing.half_width - 0.13) * is_box,
    ]
    scales = [lengths / 1.5, 2 * np.tanh(lengths / 0.6), 2 * np.tanh(lengths / 0.15)]
    return np.hstack([*scales, 2 * np.c_[turn.real, turn.imag], np.tile(sizes, (len(place), 1))])
