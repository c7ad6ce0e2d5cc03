"""`bench mug`: what the mug's frame is worth on each side, and what an error in it costs."""

import math
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.progress import Progress, prefixed
from onlooker.core.rig import mug_rig
from onlooker.envs.tasks import MUG
from onlooker.policies.grasping.control import Frames
from onlooker.policies.grasping.episodes import PoseError
from onlooker.policies.grasping.evaluation import run_trials, unseen_mugs
from onlooker.policies.grasping.student import export_student
from onlooker.policies.grasping.training import train_student
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.ppo import PpoSettings
from onlooker.policies.rates import Rate, check_episodes
from onlooker.policies.seeds import training_seed
from onlooker.policies.training import Schedule
from onlooker.workflows.doctor import describe_machine
from onlooker.workflows.run_folder import BENCH_JSON, open_run, write_result
from onlooker.workflows.training_result import check_steps

VARIANTS = {
    "both": Frames(observation=True, action=True),
    "observation only": Frames(observation=True, action=False),
    "action only": Frames(observation=False, action=True),
    "world frame": Frames(observation=False, action=False),
}
POSE_ERRORS = ((5, 5), (10, 10), (15, 20), (20, 30), (30, 45))
"""Millimetres and degrees."""
STEPS = 1_200_000
_READER_EFFORT = 0.3
_FIXED_GRIP = "fixed-grip.onnx"


@dataclass(frozen=True)
class MugBench:
    ours: float
    baseline: float
    ratio: float
    unit: str
    machine: str
    steps: int
    episodes: int
    variants: list[Rate]
    fixed_grip: Rate
    """Of the variant `both`, with the mean grip in place of the one that it reads."""
    pose_error: list[Rate]
    """Of the variant `both`, with a bias added to the estimated frame."""


def bench_mug(
    out: Path | None,
    steps: int | None,
    episodes: int,
    seed: int,
    device: str,
    resume: bool,
    progress: Progress,
) -> MugBench:
    check_episodes(episodes)
    check_steps(steps)
    rig, name = mug_rig(), f"bench-{MUG}"
    budget = steps if resume else steps or STEPS
    with open_run(name, out, resume, seed, device, None, rig=rig, steps=budget) as (run, config):
        budget = config.steps or STEPS
        per_iteration = config.num_envs * PpoSettings().rollout_steps
        iterations = math.ceil(budget / per_iteration)
        schedule = Schedule(math.inf, cool_down=iterations // 4 + 1, max_iterations=iterations)
        mugs = unseen_mugs(config.seed)

        def rate(label: str, policy: Path, error: PoseError | None = None) -> Rate:
            trials = run_trials(
                policy,
                mugs,
                episodes,
                config.seed,
                pose_error=error,
                progress=prefixed(progress, label),
            )
            return Rate.of(label, [trial.success for trial in trials])

        variants = []
        for label, frames in VARIANTS.items():
            folder = run / label.replace(" ", "-")
            folder.mkdir(exist_ok=True)
            student, record = train_student(
                folder,
                rig,
                seed=training_seed(config.seed),
                device=config.device,
                num_worlds=config.num_envs,
                seconds=math.inf,
                progress=prefixed(progress, label),
                frames=frames,
                schedule=schedule,
                reader_file=run / f"reader-{'mug' if frames.observation else 'world'}.safetensors",
                reader_effort=_READER_EFFORT * min(1, budget / STEPS),
            )
            export_student(student, folder / POLICY_FILE, config.source(run, record.steps))
            variants.append(rate(label, folder / POLICY_FILE))
            if frames == Frames():
                student.reader.ignore_view()
                export_student(student, run / _FIXED_GRIP, config.source(run, record.steps))
        ours, baseline = variants[0].rate, variants[-1].rate
        result = MugBench(
            ours=ours,
            baseline=baseline,
            ratio=ours / baseline if baseline else math.nan,
            unit="success rate",
            machine=describe_machine(),
            steps=record.steps,
            episodes=episodes,
            variants=variants,
            fixed_grip=rate("one grip for all mugs", run / _FIXED_GRIP),
            pose_error=[
                rate(
                    f"{mm} mm, {degrees}°",
                    run / "both" / POLICY_FILE,
                    PoseError(mm / 1000, math.radians(degrees)),
                )
                for mm, degrees in POSE_ERRORS
            ],
        )
        write_result(run / BENCH_JSON, result)
    return result
