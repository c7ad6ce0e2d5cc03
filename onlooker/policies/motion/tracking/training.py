"""From motions to a trained tracker."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from onlooker.core.motion import Motion
from onlooker.core.progress import Progress
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import G1Worlds
from onlooker.policies.fusing import can_fuse, without_denormals
from onlooker.policies.motion.tracking.baseline import tracking_ppo
from onlooker.policies.motion.tracking.export import WholeTracker
from onlooker.policies.motion.tracking.imagination import Imagination
from onlooker.policies.motion.tracking.lessons import lessons_from
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.networks import seeded
from onlooker.policies.training import Schedule, Trainer, TrainingRecord

Learner = Literal["world-model", "ppo"]

# No share of episodes is good enough to stop at: the error goes on falling.
_SCHEDULES = {
    "world-model": Schedule(mastery=2.0, cool_down=700, max_iterations=2600),
    "ppo": Schedule(mastery=2.0, cool_down=500, max_iterations=15000),
}
_WORTH_COMPILING = 8 * 60
_AS_GOOD_AS_DONE = 0.98


def worth_fusing(seconds: float, device: str) -> bool:
    return seconds > _WORTH_COMPILING and device == "cpu" and can_fuse()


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
    motors: G1Motors | None = None,
    counts_earlier_time: bool = False,
) -> tuple[WholeTracker, TrainingRecord]:
    """Carries on from whatever `run` holds. Synthesised motions are always among the lessons.

    `seconds` bounds this call or, with `counts_earlier_time`, all of the run's training.
    """
    started = time.monotonic()
    progress("train", 0.0, "preparing motions")
    worlds = G1Worlds(num_worlds, seed=seed, device=device, motors=motors)
    with seeded(seed):
        practice = TrackingPractice(*lessons_from(motions, seed), worlds, key_parts)
        fuse = learner != "ppo" and worth_fusing(seconds, device)
        chosen = tracking_ppo(practice) if learner == "ppo" else Imagination(practice, fuse=fuse)
    trainer = Trainer(practice, run, _SCHEDULES[learner], chosen)
    spent = trainer.record.seconds if counts_earlier_time else time.monotonic() - started
    if not (counts_earlier_time and spent > _AS_GOOD_AS_DONE * seconds):
        with without_denormals():
            trainer.train(seconds - spent, progress)
    return WholeTracker(practice.features, practice.model), trainer.record
