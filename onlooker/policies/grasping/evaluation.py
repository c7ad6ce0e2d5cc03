"""True success of an exported mug policy, on mugs that it has not been trained on."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.worlds import LIFT, MugWorlds
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.grasping.episodes import Episodes, PoseError
from onlooker.policies.grasping.practice import POSES
from onlooker.policies.parallel import in_parallel
from onlooker.policies.rates import Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed

GENERATED_MUGS = 100
MILESTONES = ("mug found", "both pads on the handle", "lifted 10 cm")
_BATCH = 26
_PLACE = re.compile(r" (at|and) \(.*?\) m")


@dataclass(frozen=True)
class Trial:
    mug: int
    inverted: bool
    x: float
    y: float
    yaw: float
    left_out: float
    success: bool
    milestones: list[bool]
    seconds: float
    refusal: str | None


@dataclass(frozen=True)
class MugResult:
    name: str
    episodes: int
    success_rate: float
    upright: float
    inverted: float


@dataclass(frozen=True)
class MugEvaluation:
    success_rate: float
    interval: tuple[float, float]
    episodes: int
    seed: int
    mean_seconds: float
    """Simulated time until the mug had been held for 1 s, or time ran out."""
    milestones: list[Rate]
    upright: float
    inverted: float
    poses: list[Rate]
    mugs: list[MugResult]
    left_out: float
    """The share of places and handle directions that were not tried, being out of reach."""
    refusals: dict[str, int]
    """How many episodes ended with the policy refusing to move, by its reason."""
    skipped: dict[str, str]
    """The files in a folder of mugs that are no usable mug, with the reason."""


def unseen_mugs(seed: int) -> list[Mug]:
    return generate_mugs(GENERATED_MUGS, evaluation_seed(seed))


def run_trials(
    policy: Path,
    mugs: Sequence[Mug],
    episodes: int,
    seed: int,
    *,
    true_shapes: bool = False,
    rig: Rig | None = None,
    device: str = "cpu",
    pose_error: PoseError | None = None,
    progress: Progress = silent,
) -> list[Trial]:
    """The episodes go round the mugs, and each mug takes the two poses in turn."""
    check_episodes(episodes)
    opened = MugPolicy(policy)
    rig = rig or opened.rig
    opened.check_rig(rig)
    turns = (divmod(number, len(mugs)) for number in range(episodes))
    plan = [(mug, bool((mug + lap) % 2)) for lap, mug in turns]
    groups = [plan]
    if true_shapes:
        groups = [[entry for entry in plan if entry[0] == mug] for mug in range(len(mugs))]
    batches = [group[at : at + _BATCH] for group in groups for at in range(0, len(group), _BATCH)]
    seeds = np.random.SeedSequence(evaluation_seed(seed)).generate_state(len(batches)).tolist()
    jobs = [
        (policy, {mug: mugs[mug] for mug, _ in batch}, batch, own, true_shapes, rig, device)
        for batch, own in zip(batches, seeds, strict=True)
    ]
    trials: list[Trial] = []
    progress("evaluate", 0.0, f"{episodes} episodes")
    for done in in_parallel(
        _run_batch, [(*job, pose_error) for job in jobs], serial=device != "cpu"
    ):
        trials += done
        rate = np.mean([trial.success for trial in trials])
        progress("evaluate", len(trials) / episodes, f"{rate:.1%} of {len(trials)} episodes")
    return trials


def summarise(
    trials: Sequence[Trial], mugs: Sequence[Mug], seed: int, skipped: dict[str, str] | None = None
) -> MugEvaluation:
    success, inverted, which = (
        np.array([getattr(trial, name) for trial in trials])
        for name in ("success", "inverted", "mug")
    )

    def share(chosen: np.ndarray) -> float:
        return float(success[chosen].mean()) if chosen.any() else math.nan

    overall = Rate.of("success", success)
    reached = np.array([trial.milestones for trial in trials]).T
    tried = [(mug.name, which == index) for index, mug in enumerate(mugs) if index in which]
    reasons = [_PLACE.sub("", trial.refusal).split(".")[0] for trial in trials if trial.refusal]
    return MugEvaluation(
        success_rate=overall.rate,
        interval=overall.interval,
        episodes=len(trials),
        seed=seed,
        mean_seconds=float(np.mean([trial.seconds for trial in trials])),
        milestones=[Rate.of(*named) for named in zip(MILESTONES, reached, strict=True)],
        upright=share(~inverted),
        inverted=share(inverted),
        poses=[Rate.of(pose, success[inverted == flip]) for flip, pose in enumerate(POSES)],
        mugs=[
            MugResult(name, int(own.sum()), *map(share, (own, own & ~inverted, own & inverted)))
            for name, own in tried
        ],
        left_out=float(np.mean([trial.left_out for trial in trials])),
        refusals=dict(Counter(reasons)),
        skipped=skipped or {},
    )


def _run_batch(
    policy: Path,
    mugs: dict[int, Mug],
    plan: list[tuple[int, bool]],
    seed: int,
    true_shape: bool,
    rig: Rig,
    device: str,
    pose_error: PoseError | None,
) -> list[Trial]:
    own_plan = [(list(mugs).index(mug), inverted) for mug, inverted in plan]
    worlds = MugWorlds(
        list(mugs.values()),
        len(plan),
        plan=own_plan,
        true_shape=true_shape,
        seed=seed,
        device=device,
        rig=rig,
    )
    start = worlds.mug()
    places = np.column_stack([part.cpu() for part in (start.origin[:, :2], start.yaw)]).tolist()
    episodes = Episodes(MugPolicy(policy), worlds, np.random.default_rng(seed), pose_error)
    success, steps = np.zeros(len(plan), bool), np.zeros(len(plan))
    reached = np.zeros((len(plan), len(MILESTONES)), bool)
    for _ in episodes.run():
        counts = episodes.running & ~worlds.spoiled.cpu().numpy()
        pinched, high = worlds.pinched().cpu().numpy(), (worlds.lift() >= LIFT).cpu().numpy()
        found = [action is not None for action in episodes.actions]
        reached |= np.column_stack([found, pinched, pinched & high]) & counts[:, None]
        success |= worlds.success().cpu().numpy() & counts
        steps += episodes.running
        episodes.running &= ~success
    worlds.physics.check_capacity()
    outcomes = (worlds.left_out, success, reached, steps * worlds.period)
    rows = zip(plan, places, *(part.tolist() for part in outcomes), episodes.refusals, strict=True)
    return [Trial(*planned, *place, *outcome) for planned, place, *outcome in rows]
