"""`bench step`: a control step with all that a learner needs, beside its physics alone."""

import math

from onlooker.core.progress import Progress
from onlooker.envs.physics.backends import make_physics
from onlooker.workflows.speed.subject import TASK, WORLDS, Stepper, Subject
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_rate

_STEPS = 32_768
_MANY_WORLDS = 8 * WORLDS


def bench_step(steps: int | None, seed: int, progress: Progress) -> SpeedBench:
    progress("prepare", 0.0, TASK)
    subject = Subject.for_stepping(TASK, seed)
    progress("prepare", 1.0, TASK)
    pairs = [_pair(subject, worlds, steps or _STEPS, progress) for worlds in (WORLDS, _MANY_WORLDS)]
    return by_rate([timing for pair in pairs for timing in pair])


def _pair(subject: Subject, worlds: int, steps: int, progress: Progress) -> tuple[Timing, Timing]:
    """They take turns from the same states, so that both meet the same contacts and load."""
    ours = Stepper(subject, worlds, f"{worlds} worlds, whole step")
    simulation, limit = ours.simulation, Timing(f"{worlds} worlds, physics alone")
    bare, turns = make_physics(simulation.model, worlds), math.ceil(steps / worlds)
    for turn in range(1, turns + 1):
        for part, values in zip(bare.state, simulation.physics.state, strict=True):
            part.copy_(values)
        with limit.running(worlds):
            bare.step(simulation.scene.arm.substeps, poses=False)
        ours.step()
        progress(f"{worlds} worlds", turn / turns, f"{limit.steps:,} steps")
    return ours.timing, limit
