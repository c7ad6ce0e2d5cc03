"""True success of an exported policy on fresh scenes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.envs.rebuilt.task import SceneTask
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import ArmWorlds, Simulation
from onlooker.envs.task import Task
from onlooker.envs.tasks import OWN, make_task
from onlooker.policies.rates import TRUE_TEST, Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Action, Policy, damaged_metadata

_MAX_WORLDS = 500


@dataclass(frozen=True)
class Evaluation:
    success_rate: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""
    episodes: int
    seed: int
    mean_seconds: float
    """Simulated time until the policy finished or ran out of it."""
    milestones: list[Rate]
    """How often each of the task's true tests was ever met."""
    stages: list[Rate]
    """How often the policy itself judged each stage done."""
    judged_by: str
    """`true test`, or `reward` where there is none and the milestones are the reward's goals."""
    mean_score: float | None = None
    """From 0 to 1, for a task that gives part marks."""


def task_for(policy: Policy) -> Task:
    """A policy for the user's own task carries its scene."""
    try:
        return (
            SceneTask.from_dict(policy.metadata["scene"])
            if policy.task == OWN
            else make_task(policy.task)
        )
    except (KeyError, TypeError) as error:
        raise damaged_metadata(policy.path, error) from error


def rig_for(policy: Policy, file: Path | None = None) -> Rig:
    """The rig that the policy was trained for, changed by what `file` says."""
    try:
        trained = rig_from_dict(policy.metadata["rig"])
    except (AttributeError, TypeError) as error:
        raise damaged_metadata(policy.path, error) from error
    rig = trained if file is None else read_rig(file, trained)
    if rig.arm.rate_hz != policy.rate_hz:
        raise OnlookerError(
            f"{file} has arm.rate_hz = {rig.arm.rate_hz:g}, and {policy.path} runs at "
            f"{policy.rate_hz:g}. Remove the key, or train with this rig."
        )
    return rig


def run_steps(policy: Policy, simulation: ArmWorlds, steps: int) -> Iterator[Action]:
    """Yield after each control step, whether or not the policy has finished."""
    state = policy.initial_state(simulation.num_worlds)
    for _ in range(steps):
        action, state = policy.act(simulation.graph().map(lambda a: a.cpu().numpy()), state)
        parts = (action.position, action.quat_wxyz, action.grasp)
        simulation.step(Command(*[torch.from_numpy(part).to(simulation.device) for part in parts]))
        yield action


def run_policy(policy: Policy, simulation: Simulation) -> Iterator[Action]:
    """Yield after each control step, until every world has finished or run out of time."""
    for action in run_steps(policy, simulation, simulation.step_limit):
        yield action
        if action.finished.all():
            return


def evaluate_policy(
    policy: Policy,
    episodes: int,
    seed: int,
    device: str = "cpu",
    progress: Progress = silent,
    rig_file: Path | None = None,
) -> Evaluation:
    """An episode is judged once: when the policy says that it has finished, or at the limit."""
    check_episodes(episodes)
    task, worlds = task_for(policy), min(episodes, _MAX_WORLDS)
    rig = rig_for(policy, rig_file)
    simulation = Simulation(task, worlds, seed=evaluation_seed(seed), device=device, rig=rig)
    batches = []
    for first in range(0, episodes, worlds):
        batches.append(_run_batch(policy, simulation, progress, first, episodes))
        simulation.physics.check_capacity()
        simulation.reset()
    success, seconds, milestones, stages = (
        np.concatenate(column)[:episodes] for column in zip(*batches, strict=True)
    )
    overall = Rate.of("success", success)
    progress("evaluate", 1.0, f"{overall.rate:.1%} of {episodes} episodes")
    milestone_names = task.milestones(simulation.scene)
    stage_names = [f"{number}: {stage.mover}" for number, stage in enumerate(policy.stages, 1)]
    return Evaluation(
        success_rate=overall.rate,
        interval=overall.interval,
        episodes=episodes,
        seed=seed,
        mean_seconds=float(seconds.mean()),
        milestones=[Rate.of(*named) for named in zip(milestone_names, milestones.T, strict=True)],
        stages=[Rate.of(name, stages > number) for number, name in enumerate(stage_names)],
        judged_by=TRUE_TEST if task.has_true_test else "reward",
    )


def _run_batch(
    policy: Policy, simulation: Simulation, progress: Progress, first: int, episodes: int
) -> tuple[np.ndarray, ...]:
    task, scene, worlds = simulation.task, simulation.scene, simulation.num_worlds
    running, success = np.ones(worlds, bool), np.zeros(worlds, bool)
    steps, stages_done = np.zeros(worlds), np.zeros(worlds, int)
    reached = np.zeros((worlds, len(task.milestones(scene))), bool)
    for action in run_policy(policy, simulation):
        sound = ~simulation.spoiled.cpu().numpy()
        # Goals can hold from the start, as a shut drawer's does, so the stages must be done too.
        counts = sound & (action.finished | task.has_true_test)
        success[running] = (task.success(scene).cpu().numpy() & counts)[running]
        met = torch.stack(list(task.milestones(scene).values()), 1).cpu().numpy()
        reached |= met & (running & sound)[:, None]
        stages_done = np.maximum(stages_done, action.stage + action.finished)
        steps += running
        running &= ~action.finished
        ended = np.maximum(~running, steps / simulation.step_limit).sum()
        progress("evaluate", min((first + ended) / episodes, 0.99), f"{episodes} episodes")
    return success, steps * simulation.period, reached, stages_done
