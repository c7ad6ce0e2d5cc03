"""`train mug`: a policy from nothing, with its evaluation and report."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass
from pathlib import Path

from onlooker.core.progress import Progress
from onlooker.core.rig import mug_rig
from onlooker.envs.tasks import MUG
from onlooker.policies.grasping.evaluation import run_trials, summarise, unseen_mugs
from onlooker.policies.grasping.student import export_student
from onlooker.policies.grasping.training import train_student
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.seeds import training_seed
from onlooker.workflows.mug.inputs import chosen_rig
from onlooker.workflows.report import REPORT
from onlooker.workflows.report.mug import write_mug_report
from onlooker.workflows.run_folder import EVALUATION_JSON, TRAINING_JSON, open_run, write_result
from onlooker.workflows.training_result import TrainResult, check_budget, seconds_left


@dataclass(frozen=True)
class MugTrainResult(TrainResult):
    upright: float
    inverted: float


def train_mug(
    *,
    rig: Path | None,
    out: Path | None,
    seed: int,
    device: str,
    minutes: float | None,
    resume: bool,
    num_envs: int | None,
    episodes: int,
    progress: Progress,
) -> MugTrainResult:
    started = time.monotonic()
    check_budget(minutes, episodes)
    given = chosen_rig(rig, mug_rig()) if rig else None
    opened = open_run(MUG, out, resume, seed, device, num_envs, rig=given, default_rig=mug_rig())
    with opened as (run, config):
        student, record = train_student(
            run,
            config.stored_rig(),
            seed=training_seed(config.seed),
            device=config.device,
            num_worlds=config.num_envs,
            seconds=seconds_left(started, minutes),
            progress=progress,
        )
        write_result(run / TRAINING_JSON, record)
        policy = run / POLICY_FILE
        progress("export", 0.0, POLICY_FILE)
        export_student(student, policy, config.source(run, record.steps))
        progress("export", 1.0, POLICY_FILE)
        mugs = unseen_mugs(config.seed)
        trials = run_trials(policy, mugs, episodes, config.seed, progress=progress)
        found = summarise(trials, mugs, config.seed)
        write_result(run / EVALUATION_JSON, found)
        progress("report", 0.0, "drawing")
        write_mug_report(run / REPORT, policy, found, trials, mugs, training=asdict(record))
        progress("report", 1.0, REPORT)
    return MugTrainResult(
        success_rate=found.success_rate,
        interval=found.interval,
        episodes=found.episodes,
        stages=1,
        milestones=found.milestones,
        steps=record.steps,
        seconds=time.monotonic() - started,
        policy=policy,
        report=run / REPORT,
        upright=found.upright,
        inverted=found.inverted,
    )
