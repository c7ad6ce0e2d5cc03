"""The end of every taught run: train, export, evaluate and report."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from onlooker.core.files import read_json, write_json
from onlooker.core.progress import Progress
from onlooker.envs.tasks import OWN
from onlooker.graph_reward.learning import LearnedReward
from onlooker.graph_reward.look_alikes import named_as_stages
from onlooker.graph_reward.onnx_export import replace_weights
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.policies import team
from onlooker.policies.library import POLICY_FILE
from onlooker.policies.manipulation.ledger import Demos
from onlooker.policies.ppo import PpoSettings
from onlooker.policies.seeds import training_seed
from onlooker.policies.training import Learner, Schedule, Trainer
from onlooker.runtime.reward import Reward
from onlooker.workflows import reward_files
from onlooker.workflows.own_task.scene import SCENE_FILE
from onlooker.workflows.report import write_report
from onlooker.workflows.reward import episodes_of, load_reward
from onlooker.workflows.reward_files import REWARD_JSON, REWARD_ONNX, REWARD_WEIGHTS
from onlooker.workflows.run_folder import EVALUATION_JSON, TRAINING_JSON, RunConfig, write_result
from onlooker.workflows.training_result import TrainResult, seconds_left
from onlooker.workflows.venues.venue import Pupil, Venue

_log = logging.getLogger(__name__)


def finish_run(
    venue: Venue,
    run: Path,
    config: RunConfig,
    started: float,
    minutes: float | None,
    episodes: int,
    progress: Progress,
) -> TrainResult:
    """For a locked run that holds its reward."""
    learned = load_reward(run)
    Reward(run / REWARD_ONNX)  # A damaged one is refused now, and not after training.
    for name, why in learned.left_out.items():
        _log.warning("%s is left out: %s.", name, why)
    for name, why in learned.audit.get("ignored_objects", {}).items():
        _log.warning("There is no stage for %s: %s.", name, why)
    progress("train", 0.0, f"building {config.num_envs} worlds")
    pupil, probe = pupil_for(venue, run, config, learned)

    def report(run: Path) -> Path:
        _keep_probed(run, learned.reward.cpu(), probe)
        return write_report(run)

    return school(venue, pupil, run, config, started, minutes, episodes, progress, report)


def pupil_for(
    venue: Venue, run: Path, config: RunConfig, learned: LearnedReward
) -> tuple[Pupil, Probe]:
    demos = demos_of(run, learned)
    probe = Probe(learned.reward, demos, config.seed)
    return venue.pupil(run, config, learned.reward, demos, probe), probe


def demos_of(run: Path, learned: LearnedReward) -> Demos:
    """Those that the reward kept, with their segments."""
    graphs = [episode.graph() for episode in episodes_of(run)]
    return [
        (named_as_stages(graph, learned.reward.look_alikes, learned.reward.stages, cuts), cuts)
        for graph, cuts in zip(graphs, learned.segments, strict=True)
        if graph and cuts
    ]


def school(
    venue: Venue,
    pupil: Pupil,
    run: Path,
    config: RunConfig,
    started: float,
    minutes: float | None,
    episodes: int,
    progress: Progress,
    reporter: Callable[[Path], Path],
) -> TrainResult:
    """Whatever the pupil is paid, it gets the same learner, budget and test."""
    trainer = trainer_for(pupil, run, config)
    trainer.train(seconds_left(started, minutes), progress)
    record, policy = trainer.record, run / POLICY_FILE
    write_result(run / TRAINING_JSON, record)

    progress("export", 0.0, POLICY_FILE)
    pupil.export(policy, config.source(run, record.steps))
    progress("export", 1.0, POLICY_FILE)
    found = venue.evaluate(policy, episodes, config.seed, "cpu", None, progress)
    write_result(run / EVALUATION_JSON, found)
    progress("report", 0.0, "drawing")
    report = reporter(run)
    progress("report", 1.0, report.name)
    return TrainResult(
        success_rate=found.success_rate,
        interval=found.interval,
        episodes=found.episodes,
        stages=pupil.stages,
        milestones=found.milestones,
        steps=record.steps,
        seconds=time.monotonic() - started,
        policy=policy,
        report=report,
        judged_by=found.judged_by,
        judge_checks=pupil.judge_checks,
        scene=run / SCENE_FILE if config.task == OWN else None,
        mean_score=found.mean_score,
    )


def trainer_for(pupil: Pupil, run: Path, config: RunConfig) -> Trainer:
    learner, schedule = _learner(pupil, config), Schedule()
    if config.steps is not None:
        rollout = (learner or PpoSettings()).rollout_steps * config.num_envs * team.size()
        schedule = Schedule(max_iterations=max(config.steps // rollout, 1))
    return Trainer(pupil.lesson, run, schedule, learner)


def _learner(pupil: Pupil, config: RunConfig) -> Learner | None:
    if "learner" not in config.inputs:
        return None
    from onlooker.policies.sb3.learner import make_learner

    return make_learner(config.inputs["learner"], pupil.lesson, training_seed(config.seed))


def _keep_probed(run: Path, reward: GraphReward, probe: Probe) -> None:
    """The run's reward is the one that its policy ended on."""
    if probe.findings:
        reward.save(run / REWARD_WEIGHTS)
        replace_weights(run / REWARD_ONNX, reward)
        described = read_json(run / REWARD_JSON, reward_files.FORMAT_VERSION)
        write_json(run / REWARD_JSON, described | {"probe": list(map(asdict, probe.findings))})
