"""`bench track`: the world model against PPO at equal time, and what key-part targets are worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.progress import Progress, prefixed
from onlooker.envs.tasks import TRACK
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.motion.tracking.evaluation import evaluate_tracker, unseen_motions
from onlooker.policies.motion.tracking.export import export_tracker
from onlooker.policies.motion.tracking.training import Learner, train_tracker
from onlooker.policies.seeds import training_seed
from onlooker.workflows.doctor import describe_machine
from onlooker.workflows.motion.inputs import find_motion_files
from onlooker.workflows.motion.train import WORLDS, kept_motions
from onlooker.workflows.run_folder import BENCH_JSON, open_run, write_result
from onlooker.workflows.training_result import check_budget

VARIANTS: dict[str, tuple[Learner, bool]] = {
    "world model": ("world-model", True),
    "PPO": ("ppo", True),
    "world model without key parts": ("world-model", False),
}
MINUTES = 15.0
_HELD_OUT = slice(4, None, 5)


@dataclass(frozen=True)
class Variant:
    name: str
    success_rate: float
    interval: tuple[float, float]
    key_part_error_m: float
    mpjpe_m: float
    steps: int
    seconds: float


@dataclass(frozen=True)
class TrackBench:
    ours: float
    baseline: float
    ratio: float | None
    unit: str
    machine: str
    episodes: int
    variants: list[Variant]


def bench_track(
    out: Path | None,
    motions: Sequence[Path],
    minutes: float | None,
    episodes: int,
    seed: int,
    device: str,
    resume: bool,
    progress: Progress,
) -> TrackBench:
    check_budget(minutes, episodes)
    name, files = f"bench-{TRACK}", find_motion_files(motions)
    opened = open_run(name, out, resume, seed, device, None, motions=files, worlds=WORLDS)
    with opened as (run, config):
        given = kept_motions(run, config, progress)
        unseen = (given[_HELD_OUT] or unseen_motions(config.seed))[:episodes]
        del given[_HELD_OUT]
        variants = []
        for label, (learner, key_parts) in VARIANTS.items():
            folder, told = run / label.replace(" ", "-"), prefixed(progress, label)
            folder.mkdir(exist_ok=True)
            tracker, record = train_tracker(
                folder,
                given,
                seed=training_seed(config.seed),
                device=config.device,
                num_worlds=config.num_envs,
                seconds=60 * (minutes or MINUTES),
                progress=told,
                learner=learner,
                key_parts=key_parts,
                counts_earlier_time=True,
            )
            export_tracker(tracker, folder / POLICY_FILE, config.source(run, record.steps))
            found = evaluate_tracker(
                folder / POLICY_FILE, unseen, episodes, config.seed, progress=told
            )
            figures = (found.success_rate, found.interval, found.key_part_error_m, found.mpjpe_m)
            variants.append(Variant(label, *figures, record.steps, record.seconds))
        ours, baseline = (variant.success_rate for variant in variants[:2])
        ratio = ours / baseline if baseline else None
        result = TrackBench(
            ours, baseline, ratio, "success rate", describe_machine(), found.episodes, variants
        )
        write_result(run / BENCH_JSON, result)
    return result
