"""`--learner sb3-ppo` and `sb3-sac`. This imports without Stable-Baselines3."""

from onlooker.core.errors import OnlookerError
from onlooker.policies.sb3 import check_installed
from onlooker.policies.training import Learner, Lesson

__all__ = ["LEARNERS", "check_installed", "make_learner"]

LEARNERS = ("sb3-ppo", "sb3-sac")


def make_learner(name: str, lesson: Lesson, seed: int) -> Learner:
    """SB3's network becomes the lesson's actor, so call this before a checkpoint is loaded."""
    if name not in LEARNERS:
        raise OnlookerError(f"There is no learner {name!r}. Choose one of: {', '.join(LEARNERS)}.")
    check_installed()
    from onlooker.policies.sb3.algorithms import PpoLearner, SacLearner

    return PpoLearner(lesson, seed) if name == "sb3-ppo" else SacLearner(lesson, seed)
