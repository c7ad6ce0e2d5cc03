"""`train track`: a tracker from nothing, with its evaluation and report."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.core.progress import Progress
from onlooker.core.rig import G1Motors, Rig
from onlooker.envs.tasks import TRACK
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.motion.files import load_motion, save_motion
from onlooker.policies.motion.tracking.evaluation import evaluate_tracker, unseen_motions
from onlooker.policies.motion.tracking.export import WholeTracker, export_tracker
from onlooker.policies.motion.tracking.training import train_tracker
from onlooker.policies.seeds import training_seed
from onlooker.policies.training import TrainingRecord
from onlooker.workflows.motion.inputs import Settings, find_motion_files, open_motions
from onlooker.workflows.motion.motors import chosen_motors
from onlooker.workflows.report import REPORT
from onlooker.workflows.report.track import write_track_report
from onlooker.workflows.run_folder import (
    EVALUATION_JSON,
    TRAINING_JSON,
    RunConfig,
    open_run,
    write_result,
)
from onlooker.workflows.training_result import TrainResult, check_budget, seconds_left

WORLDS = {"cpu": 128, "cuda": 4096}
_MOTIONS = "motions"
_MINUTES = 170
"""With its evaluation and report, a run then ends within three hours on a slow CPU too."""
_MOST_HOURS, _LEAD_IN_AND_OUT_SECONDS = 24, 4


@dataclass(frozen=True)
class TrackTrainResult(TrainResult):
    key_part_error_m: float
    mpjpe_m: float


def train_track(
    *,
    motions: Sequence[Path],
    rig: Path | None,
    out: Path | None,
    seed: int,
    device: str,
    minutes: float | None,
    resume: bool,
    num_envs: int | None,
    episodes: int,
    progress: Progress,
) -> TrackTrainResult:
    started = time.monotonic()
    check_budget(minutes, episodes)
    files = find_motion_files(motions)
    asked = Rig(g1=chosen_motors(rig, G1Motors())) if rig else None
    opened = open_run(
        TRACK, out, resume, seed, device, num_envs, rig=asked, motions=files, worlds=WORLDS
    )
    with opened as (run, config):
        tracker, record = trained_tracker(run, config, started, minutes, progress)
        write_result(run / TRAINING_JSON, record)
        policy = run / POLICY_FILE
        progress("export", 0.0, POLICY_FILE)
        names = [Path(file).stem for file in config.motions or ()]
        source = config.source(run, record.steps) | {"motions": names}
        export_tracker(tracker, policy, source, config.stored_rig().g1)
        progress("export", 1.0, POLICY_FILE)
        unseen = unseen_motions(config.seed)[:episodes]
        found = evaluate_tracker(policy, unseen, episodes, config.seed, progress=progress)
        write_result(run / EVALUATION_JSON, found)
        progress("report", 0.0, "drawing")
        write_track_report(run / REPORT, policy, found, unseen, asdict(record))
        progress("report", 1.0, REPORT)
    return TrackTrainResult(
        success_rate=found.success_rate,
        interval=found.interval,
        episodes=found.episodes,
        stages=1,
        milestones=[],
        steps=record.steps,
        seconds=time.monotonic() - started,
        policy=policy,
        report=run / REPORT,
        key_part_error_m=found.key_part_error_m,
        mpjpe_m=found.mpjpe_m,
    )


def trained_tracker(
    run: Path, config: RunConfig, started: float, minutes: float | None, progress: Progress
) -> tuple[WholeTracker, TrainingRecord]:
    return train_tracker(
        run,
        kept_motions(run, config, progress),
        seed=training_seed(config.seed),
        device=config.device,
        num_worlds=config.num_envs,
        seconds=seconds_left(started, minutes or _MINUTES),
        progress=progress,
        motors=config.stored_rig().g1,
    )


def kept_motions(run: Path, config: RunConfig, progress: Progress) -> list[Motion]:
    """A run keeps its motions as converted, so that it resumes whatever happens to the sources."""
    sources = [Path(file) for file in config.motions or ()]
    copies = [run / _MOTIONS / f"{number:05}.npz" for number in range(len(sources))]
    if not all(copy.exists() for copy in copies):
        converted, hours = [], 0.0
        for motion in open_motions(sources, Settings(), progress):
            converted.append(motion)
            hours += (motion.seconds + _LEAD_IN_AND_OUT_SECONDS) / 3600
            if hours > _MOST_HOURS:
                raise OnlookerError(
                    f"The first {len(converted)} motions last over {_MOST_HOURS} hours with their "
                    "lead-ins, which is all that fits in 8 GiB. Give fewer."
                )
        (run / _MOTIONS).mkdir(exist_ok=True)
        for copy, motion in zip(copies, converted, strict=True):
            save_motion(copy, motion)
    return [load_motion(copy) for copy in copies]
