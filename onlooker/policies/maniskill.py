"""An exported policy in ManiSkill, judged by ManiSkill's own test within its own step limit."""

from collections.abc import Iterator

import numpy as np

from onlooker.core.progress import Progress, silent
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.policies.evaluation import Evaluation, run_steps
from onlooker.policies.rates import TRUE_TEST, Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.policy import Action, Policy

_MOST_WORLDS = {"cpu": 25, "cuda": 500}


def run_episode(policy: Policy, simulation: ManiSkillSimulation) -> Iterator[Action]:
    """Start an episode and yield after each step. It goes on after the policy has finished."""
    simulation.reset()
    yield from run_steps(policy, simulation, simulation.step_limit)


def evaluate_in_maniskill(
    policy: Policy,
    env_id: str,
    episodes: int,
    seed: int,
    device: str = "cpu",
    progress: Progress = silent,
) -> Evaluation:
    """Success at any step counts, since ManiSkill ends an episode there: its `success_once`."""
    check_episodes(episodes)
    worlds = min(episodes, _MOST_WORLDS[device])
    simulation = ManiSkillSimulation(env_id, worlds, seed=evaluation_seed(seed), device=device)
    batches = []
    for first in range(0, episodes, worlds):
        progress("evaluate", first / episodes, f"{episodes} episodes")
        steps = [
            (simulation.success().cpu().numpy(), ~action.finished, action.stage + action.finished)
            for action in run_episode(policy, simulation)
        ]
        batches.append(np.array(steps))
    success, busy, stages_done = np.concatenate(batches, -1)[..., :episodes].swapaxes(0, 1)
    once = Rate.of("success at any step", success.any(0))
    progress("evaluate", 1.0, f"{once.rate:.1%} of {episodes} episodes")
    return Evaluation(
        success_rate=once.rate,
        interval=once.interval,
        episodes=episodes,
        seed=seed,
        mean_seconds=float(busy.sum(0).mean() * simulation.period),
        milestones=[once, Rate.of(f"success at step {len(success)}", success[-1])],
        stages=[
            Rate.of(f"{number}: {stage.mover}", stages_done.max(0) >= number)
            for number, stage in enumerate(policy.stages, 1)
        ],
        judged_by=TRUE_TEST,
    )
