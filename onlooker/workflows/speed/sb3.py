"""`bench sb3`: the time to 90% true success, of our PPO and of Stable-Baselines3's."""

from collections import deque

import torch

from onlooker.core.progress import Progress
from onlooker.envs.box_camera import HAND
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation
from onlooker.policies.manipulation.staged_policy import StagedPolicy
from onlooker.policies.ppo import Ppo, PpoSettings
from onlooker.policies.rates import check_episodes
from onlooker.policies.sb3.learner import check_installed, make_learner
from onlooker.policies.seeds import evaluation_seed, training_seed
from onlooker.policies.training import Learner
from onlooker.workflows.speed.subject import TASK, WORLDS, Subject
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_time

_SUCCESS, _MOST_STEPS = 0.9, 3_000_000
_TEST_EVERY = 5
# A test costs as much as ten iterations, so none is made while some stage mostly fails.
_WORTH_TESTING = 0.5


def bench_sb3(steps: int | None, episodes: int, seed: int, progress: Progress) -> SpeedBench:
    """Both get the same reward, probe, worlds and network size. The tests are not timed."""
    check_episodes(episodes)
    check_installed()
    progress("reward", 0.0, TASK)
    subject = Subject.for_learning(TASK, seed)
    progress("reward", 1.0, TASK)
    timings = [
        _time_to_success(subject, name, steps or _MOST_STEPS, episodes, seed, progress)
        for name in ("ppo", "sb3-ppo")
    ]
    return by_time(timings, _SUCCESS)


def _time_to_success(
    subject: Subject, name: str, steps: int, episodes: int, seed: int, progress: Progress
) -> Timing:
    practice, simulation, policy = subject.begin(WORLDS, probed=True)
    learner: Learner = (
        Ppo(practice.model, practice, PpoSettings(), simulation.generator)
        if name == "ppo"
        else make_learner(name, practice, training_seed(seed))
    )
    timing, iteration = Timing(name), 0
    reviews: deque[tuple[list[int], list[int]]] = deque(maxlen=_TEST_EVERY)
    while timing.steps < steps and (timing.success_rate or 0) < _SUCCESS:
        with timing.running(WORLDS * learner.rollout_steps):
            learner.iterate(1.0)
            reviews.append(practice.review())
        iteration += 1
        done, ended = torch.tensor(list(reviews)).sum(0)
        weakest = float((done / ended.clamp(min=1)).min())
        if timing.steps >= steps or (iteration % _TEST_EVERY == 0 and weakest >= _WORTH_TESTING):
            fresh = Simulation(subject.task, episodes, seed=evaluation_seed(seed))
            timing.success_rate = true_success(policy, fresh)
        note = f"{timing.steps:,} steps, weakest stage {weakest:.0%}"
        progress(name, min(timing.steps / steps, 0.99), note)
    progress(name, 1.0, f"{timing.success_rate:.0%} after {timing.steps:,} steps")
    return timing


@torch.inference_mode()
def true_success(policy: StagedPolicy, simulation: Simulation) -> float:
    """As `eval` judges it, without waiting for an export."""
    state = torch.zeros(simulation.num_worlds, policy.width)
    running = torch.ones(simulation.num_worlds, dtype=torch.bool)
    success = ~running
    for _ in range(simulation.step_limit):
        graph = simulation.graph().select([*policy.reward.track_ids, HAND.track_id])
        boxes = graph.center, graph.size, graph.quat_wxyz, graph.state
        position, quat, grasp, *_, finished, state = policy(*boxes, state)
        simulation.step(Command(position, quat, grasp))
        success = torch.where(running, simulation.success() & ~simulation.spoiled, success)
        running &= ~finished
        if not running.any():
            break
    return int(success.sum()) / len(success)
