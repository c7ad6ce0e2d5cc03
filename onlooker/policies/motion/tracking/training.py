"""From motions to a trained tracker."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from onlooker.core.motion import Motion
from onlooker.core.progress import Progress
from onlooker.envs.humanoid import G1Worlds
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.export import WholeTracker
from onlooker.policies.motion.tracking.imagination import Imagination
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.variants import mirrored, retimed
from onlooker.policies.networks import seeded
from onlooker.policies.training import Schedule, Trainer, TrainingRecord
from onlooker.runtime.blending import between_stands

Learner = Literal["world-model", "ppo"]

# No share of episodes is good enough to stop at: the error goes on falling.
_SCHEDULES = {
    "world-model": Schedule(mastery=2.0, cool_down=500, max_iterations=1800),
    "ppo": Schedule(mastery=2.0, cool_down=500, max_iterations=15000),
}
_SYNTHESISED = 150
_SPEEDS = (0.85, 1.0, 1.12)
_SHARE_OF_GIVEN = 0.75


def train_tracker(
    run: Path,
    motions: Sequence[Motion],
    *,
    seed: int,
    device: str,
    num_worlds: int,
    seconds: float,
    progress: Progress,
    learner: Learner = "world-model",
    key_parts: bool = True,
    counts_earlier_time: bool = False,
) -> tuple[WholeTracker, TrainingRecord]:
    """Carries on from whatever `run` holds. Synthesised motions are always among the lessons.

    `seconds` bounds this call or, with `counts_earlier_time`, all of the run's training.
    """
    started = time.monotonic()
    progress("train", 0.0, "preparing motions")
    given = [between_stands(retimed(motion, speed))[0] for motion in motions for speed in _SPEEDS]
    groups = {_SHARE_OF_GIVEN: given, 1 - _SHARE_OF_GIVEN: synthesise(_SYNTHESISED, seed)}
    lessons = [
        (side, share / len(group))
        for share, group in groups.items()
        for motion in group
        for side in (motion, mirrored(motion))
    ]
    worlds = G1Worlds(num_worlds, seed=seed, device=device)
    with seeded(seed):
        practice = TrackingPractice(
            [m for m, _ in lessons], [s for _, s in lessons], worlds, key_parts
        )
        chosen = Imagination(practice) if learner == "world-model" else None
    trainer = Trainer(practice, run, _SCHEDULES[learner], chosen)
    spent = trainer.record.seconds if counts_earlier_time else time.monotonic() - started
    trainer.train(seconds - spent, progress)
    return WholeTracker(practice.features, practice.model), trainer.record
