"""Tunes a trained tracker on acted errands, with their things."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.random import Generator

from onlooker.core import g1
from onlooker.core.errands import Skill
from onlooker.core.motion import Motion
from onlooker.core.progress import Progress
from onlooker.core.rig import G1Motors
from onlooker.envs.rooms.errand import Errand
from onlooker.envs.rooms.layouts import Room, draw_room
from onlooker.envs.rooms.things import Thing
from onlooker.envs.rooms.worlds import RoomWorlds
from onlooker.policies.fusing import without_denormals
from onlooker.policies.motion.acting.actor import act
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.errands.practice import Lesson, RoomPractice
from onlooker.policies.motion.retargeting.retarget import retarget
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.export import WholeTracker
from onlooker.policies.motion.tracking.imagination import Imagination, ImaginationSettings
from onlooker.policies.motion.tracking.training import worth_fusing
from onlooker.policies.motion.variants import at_frames
from onlooker.policies.networks import seeded
from onlooker.policies.training import Schedule, Trainer, TrainingRecord

_SCHEDULE = Schedule(mastery=2.0, cool_down=180, max_iterations=450)
# The world model is new, and must be good before a policy that already works follows it.
_SETTINGS = ImaginationSettings(warm_up_rounds=400, policy_rate=2.5e-4)
_SHARES = {"avoid": 0.08, "kick": 0.25, "sit": 0.3, "box": 0.25, "move": 0.12}
_LESSONS_EACH, _SECONDS_FOR_A_LESSON = 40, 10
_LAST_SECONDS = {"kick": 3.5, "sit": 6.0}
"""Of these, only the end is practised: the others have walking enough."""
_HOLD_SECONDS = 2
_MISPLACED = (0.035, 0.035, 0.1, 0.015)
"""How far a seat is from where it was thought to be: along x and y, in yaw and in height."""


def tune_tracker(
    run: Path,
    tracker: Path,
    skills: Sequence[Skill],
    *,
    seed: int,
    device: str,
    num_worlds: int,
    seconds: float,
    progress: Progress,
    motors: G1Motors | None = None,
    whole_budget: float = np.inf,
) -> tuple[WholeTracker, TrainingRecord]:
    """Carries on from whatever `run` holds, and otherwise from the exported `tracker`.

    `seconds` bounds this call. `whole_budget` sizes the lessons, and must be the same in each.
    """
    started, lessons = time.monotonic(), []
    lessons_each = int(np.clip(whole_budget / _SECONDS_FOR_A_LESSON, 1, _LESSONS_EACH))
    for number, skill in enumerate((*skills, "move")):
        progress("train", 0.0, "acting out errands")
        lessons += _lessons(skill, lessons_each, np.random.default_rng([seed, number]))
    rooms = [lesson.room for lesson in lessons]
    worlds = RoomWorlds(rooms, num_worlds, seed=seed, device=device, motors=motors)
    with seeded(seed):
        practice = RoomPractice(lessons, worlds)
        saved = {part.name: part for part in onnx.load(tracker).graph.initializer}
        for name, weights in practice.model.state_dict().items():
            if name in saved:
                weights.copy_(torch.tensor(onnx.numpy_helper.to_array(saved[name])))
        learner = Imagination(practice, _SETTINGS, worth_fusing(seconds, device))
    trainer = Trainer(practice, run, _SCHEDULE, learner)
    with without_denormals():
        trainer.train(seconds - (time.monotonic() - started), progress)
    return WholeTracker(practice.features, practice.model), trainer.record


def _lessons(skill: Skill, count: int, rng: Generator) -> list[Lesson]:
    share = _SHARES[skill] / count
    if skill == "move":
        goal = Thing("mat", "", 0, 0, 0, 0, 0, 0)
        bare = Room((goal,), Errand(skill), goal, None, False, 0)
        return [Lesson(m, bare, share / 2) for m in synthesise(2 * count, int(rng.integers(2**31)))]
    lessons: list[Lesson] = []
    while len(lessons) < count:
        room = draw_room(skill, rng)
        if (acted := act(room, rng)) is not None:
            motion = _practised(retarget(figure_of(acted.motion, 3)), skill)
            lessons.append(Lesson(motion, _within_reach(room, rng), share))
    return lessons


def _practised(motion: Motion, skill: Skill) -> Motion:
    first = max(len(motion) - _LAST_SECONDS.get(skill, np.inf) * g1.RATE_HZ, 0)
    frames = np.arange(first, len(motion) + _HOLD_SECONDS * g1.RATE_HZ * (skill == "sit"))
    return at_frames(motion, frames.clip(max=len(motion) - 1))


def _within_reach(room: Room, rng: Generator) -> Room:
    """Only the things that are to be touched, since the others cost time and teach nothing."""
    target = room.target
    if target.group == "seat":
        x, y, yaw, higher = rng.normal(0, _MISPLACED).tolist()
        moved = {"x": target.x + x, "y": target.y + y, "yaw": target.yaw + yaw}
        target = replace(target, **moved, top=target.top + higher, bottom=higher)  # type: ignore[arg-type]
    tables = [thing for thing in room.things if thing.group == "table"]
    return replace(room, things=(target, *tables), target=target)
