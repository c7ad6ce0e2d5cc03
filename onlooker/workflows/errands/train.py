"""`train g1-...`: the generator, the tracker's tuning, and the whole chain's evaluation."""

import time
from pathlib import Path

from onlooker.core.errands import ERRANDS
from onlooker.core.errors import OnlookerError
from onlooker.core.files import copy_file, read_json
from onlooker.core.progress import Progress
from onlooker.core.rig import G1Motors, Rig
from onlooker.envs.tasks import TRACK
from onlooker.policies.library import (
    GENERATOR_FILE,
    POLICY_FILE,
    find_generator,
    find_policy,
    task_of,
)
from onlooker.policies.motion.clips.clip import Clip, split_clips
from onlooker.policies.motion.clips.store import read_clips
from onlooker.policies.motion.errands.evaluation import evaluate_errands
from onlooker.policies.motion.errands.tuning import tune_tracker
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.training import check_models, train_generator
from onlooker.policies.motion.tracking.export import copy_for_task, export_tracker
from onlooker.policies.seeds import training_seed
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.motion.motors import chosen_motors
from onlooker.workflows.motion.train import WORLDS
from onlooker.workflows.report import REPORT
from onlooker.workflows.report.errands import write_errands_report
from onlooker.workflows.run_folder import (
    EVALUATION_JSON,
    FORMAT_VERSION,
    TRAINING_JSON,
    RunConfig,
    open_run,
    write_result,
)
from onlooker.workflows.training_result import TrainResult, check_budget, seconds_left

PARTS = "parts"
_MINUTES, _FOR_THE_GENERATOR = 160, 0.6


def train_errands(
    task: str,
    clips: Path | None,
    model: str | None,
    base: str | Path | None,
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
) -> TrainResult:
    """From a `base`, only the generator is trained if there are clips or a model for it.

    Otherwise only the base's tracker is.
    """
    started = time.monotonic()
    check_budget(minutes, episodes)
    if base is not None and task_of(base) not in ERRANDS:
        raise OnlookerError(f"{base} is for {task_of(base)}. Give --base a run of the G1's scenes.")
    if base is not None and rig and (clips or model):
        raise OnlookerError(
            "With --clips or --model, the tracker of --base is kept, so --rig would do nothing. "
            "Give it in a second run, with this one as its --base."
        )
    if model is not None and Path(model).is_dir():
        model = str(Path(model).resolve())
    if clips is not None:
        read_clips(clips)
    check_models(model)
    given = {"clips": clips and str(clips.resolve()), "model": model, "base": _lasting(base)}
    inputs: dict[str, object] = {name: value for name, value in given.items() if value}
    asked = Rig(g1=chosen_motors(rig, _motors_of(base))) if rig else None
    opened = open_run(
        task,
        out,
        resume,
        seed,
        device,
        num_envs,
        rig=asked,
        inputs=inputs,
        first_inputs={"minutes": minutes or _MINUTES},  # They size the dataset and the lessons.
        worlds=WORLDS,
    )
    with opened as (run, config):
        policy, generator, kept = run / POLICY_FILE, run / GENERATOR_FILE, config.inputs.get("base")
        generates = not kept or "clips" in config.inputs or "model" in config.inputs
        tunes, budget = not kept or not generates, 60 * config.inputs.get("minutes", _MINUTES)
        of_generator = budget * generates * (_FOR_THE_GENERATOR if tunes else 1)
        if not generator.exists() and generates:
            _train_generator(run, config, of_generator, progress)
        elif not generator.exists():
            copy_file(find_generator(str(kept)), generator)
        if tunes:
            seconds = seconds_left(started, minutes or _MINUTES)
            _tune(run, config, seconds, budget - of_generator, progress)
        else:
            copy_for_task(find_policy(str(kept)), policy, task)
        found = evaluate_errands(
            policy, generator, ERRANDS[task], episodes, config.seed, progress=progress
        )
        write_result(run / EVALUATION_JSON, found)
        tuning = read_json(run / TRAINING_JSON, FORMAT_VERSION) if tunes else None
        progress("report", 0.0, "drawing")
        write_errands_report(run / REPORT, task, policy, generator, found, config.seed, tuning)
        progress("report", 1.0, REPORT)
    return TrainResult(
        success_rate=found.success_rate,
        interval=found.interval,
        episodes=found.episodes,
        stages=1,
        milestones=found.scenes,
        steps=tuning["steps"] if tuning else 0,
        seconds=time.monotonic() - started,
        policy=policy,
        report=run / REPORT,
    )


def _lasting(base: str | Path | None) -> str | None:
    if base is None or base in ERRANDS:
        return base and str(base)
    find_generator(base)
    return str(Path(base).resolve())


def _motors_of(base: str | Path | None) -> G1Motors:
    return Tracker(find_policy(base)).motors if base else G1Motors()


def _train_generator(run: Path, config: RunConfig, seconds: float, progress: Progress) -> None:
    inputs = config.inputs
    clips: list[Clip] = read_clips(Path(inputs["clips"])) if "clips" in inputs else []
    base = Generator.load(find_generator(inputs["base"])) if "base" in inputs else None
    job = Job("", run / PARTS / GENERATOR_FILE, seconds, config.seed, config.device, progress)
    train_generator(job, *split_clips(clips), inputs.get("model"), base).save(run / GENERATOR_FILE)


def _tune(run: Path, config: RunConfig, seconds: float, budget: float, progress: Progress) -> None:
    motors = config.stored_rig().g1 if config.rig else _motors_of(config.inputs.get("base"))
    tracker, record = tune_tracker(
        run,
        find_policy(config.inputs.get("base", TRACK)),
        ERRANDS[config.task],
        seed=training_seed(config.seed),
        device=config.device,
        num_worlds=config.num_envs,
        seconds=seconds,
        progress=progress,
        motors=motors,
        whole_budget=budget,
    )
    write_result(run / TRAINING_JSON, record)
    progress("export", 0.0, POLICY_FILE)
    source = config.source(run, record.steps)
    export_tracker(tracker, run / POLICY_FILE, source, motors, config.task)
    progress("export", 1.0, POLICY_FILE)
