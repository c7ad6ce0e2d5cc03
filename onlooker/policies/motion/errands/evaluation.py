"""True success of the whole chain, in unseen rooms and with unseen wording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from onlooker.core.errands import Skill
from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import G1Motors
from onlooker.envs.rooms.layouts import draw_room
from onlooker.policies.motion.errands.outing import Outing, Trial
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.words.wording import sentence_for
from onlooker.policies.parallel import in_parallel
from onlooker.policies.rates import Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.tracker import Tracker

VARIANTS = ("unseen-kinds", "blind", "shuffled-images", "shuffled-sentences")
_TOGETHER = 50


@dataclass(frozen=True)
class ErrandEvaluation:
    success_rate: float
    interval: tuple[float, float]
    episodes: int
    scenes: list[Rate]
    two_candidates: Rate
    """Success where the sentence decides between two things."""
    failures: dict[str, int]
    planning_seconds: float
    """The median, from picture and sentence to the G1's motion."""
    changes_of_plan: float
    """The mean in an episode."""


def trial_of(skill: Skill, number: int, seed: int, variant: str | None = None) -> Trial:
    """The controls take the picture or the sentence of the next room."""
    if variant not in (None, *VARIANTS):
        raise OnlookerError(f"There is no variant {variant!r}. Choose from {', '.join(VARIANTS)}.")

    def drawn(number: int) -> Trial:
        rng = np.random.default_rng([evaluation_seed(seed), number, *skill.encode()])
        room = draw_room(skill, rng, variant == "unseen-kinds")
        return Trial(room, sentence_for(room, rng, unseen=True), room, int(rng.integers(2**31)))

    if variant == "shuffled-images":
        return drawn(number)._replace(shown=drawn(number + 1).room)
    if variant == "shuffled-sentences":
        return drawn(number)._replace(sentence=drawn(number + 1).sentence)
    return drawn(number)


def evaluate_errands(
    policy: Path,
    generator: Path,
    skills: Sequence[Skill],
    episodes: int,
    seed: int,
    variant: str | None = None,
    device: str = "cpu",
    motors: G1Motors | None = None,
    progress: Progress = silent,
) -> ErrandEvaluation:
    """The scenes share the episodes."""
    check_episodes(episodes)
    trials = [
        trial_of(skills[n % len(skills)], n // len(skills), seed, variant) for n in range(episodes)
    ]
    own = {skill: [t for t in trials if t.room.errand.skill == skill] for skill in skills}
    groups = [
        each[n : n + _TOGETHER] for each in own.values() for n in range(0, len(each), _TOGETHER)
    ]
    jobs = [(policy, generator, group, variant == "blind", device, motors) for group in groups]
    verdicts: list[str] = []
    seconds: list[float] = []
    changes: list[int] = []
    progress("evaluate", 0.0, f"{episodes} episodes")
    for judged, took, changed in in_parallel(_run, jobs, serial=device != "cpu" or episodes < 80):
        verdicts, seconds, changes = verdicts + judged, seconds + took, changes + changed
        progress("evaluate", len(verdicts) / episodes, f"{verdicts.count('')} of {len(verdicts)}")
    _loaded.cache_clear()
    rooms, won = [t.room for group in groups for t in group], np.equal(verdicts, "")
    whole = Rate.of("success", won)
    return ErrandEvaluation(
        whole.rate,
        whole.interval,
        episodes,
        [Rate.of(f"g1-{s}", won[[room.errand.skill == s for room in rooms]]) for s in skills],
        Rate.of("two candidates", won[[room.has_rival for room in rooms]]),
        dict(Counter(filter(None, verdicts)).most_common()),
        float(np.median(seconds or [np.nan])),
        float(np.mean(changes or [0])),
    )


_loaded = lru_cache(1)(Generator.load)


def _run(
    policy: Path,
    generator: Path,
    trials: Sequence[Trial],
    blind: bool,
    device: str,
    motors: G1Motors | None,
) -> tuple[list[str], list[float], list[int]]:
    outing = Outing(_loaded(generator), Tracker(policy), trials, blind, device, motors)
    for _ in outing.frames():
        pass
    return outing.verdicts, outing.planning_seconds, [p.changes for p in outing.pilots.values()]
