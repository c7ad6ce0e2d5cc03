"""The score of an exported policy on fresh episodes."""

import numpy as np

from onlooker.core.progress import Progress, silent
from onlooker.envs.regions.model import MATCHING
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.policies.evaluation import Evaluation
from onlooker.policies.pushing.policy_file import Pusher
from onlooker.policies.rates import TRUE_TEST, Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed

_MAX_WORLDS = 500
_MILESTONES = ("one block inside", "both blocks inside")


def evaluate_pusher(
    pusher: Pusher,
    variant: str | None,
    episodes: int,
    seed: int,
    device: str = "cpu",
    progress: Progress = silent,
) -> Evaluation:
    """Each episode is scored once, at its last step. A world that went wrong scores nothing."""
    check_episodes(episodes)
    worlds, stages = min(episodes, _MAX_WORLDS), len(pusher.stages)
    simulation = RegionsSimulation(
        worlds, variant=variant, seed=evaluation_seed(seed), device=device
    )
    batches = []
    for first in range(0, episodes, worlds):
        busy, most_inside, most_done = np.zeros((3, worlds))
        for step, (done, _) in enumerate(pusher.drive(simulation)):
            inside = simulation.inside()[:, :MATCHING].sum(1).cpu().numpy()
            most_inside, most_done = np.maximum(most_inside, inside), np.maximum(most_done, done)
            busy += done < max(stages, 1)
            ended = first + worlds * step / simulation.step_limit
            progress("evaluate", min(ended / episodes, 0.99), f"{episodes} episodes")
        score = (simulation.score() * ~simulation.spoiled).cpu().numpy()
        batches.append(np.stack([score, busy, most_inside, most_done]))
        simulation.check_capacity()
        simulation.reset()
    score, busy, most_inside, most_done = np.concatenate(batches, 1)[:, :episodes]
    perfect = Rate.of("success", score == 1)
    progress("evaluate", 1.0, f"mean score {score.mean():.3f} in {episodes} episodes")
    return Evaluation(
        success_rate=perfect.rate,
        interval=perfect.interval,
        episodes=episodes,
        seed=seed,
        mean_seconds=float(busy.mean() * simulation.period),
        milestones=[Rate.of(name, most_inside > n) for n, name in enumerate(_MILESTONES)],
        stages=[
            Rate.of(f"{n + 1}: {stage.mover}", most_done > n)
            for n, stage in enumerate(pusher.stages)
        ],
        judged_by=TRUE_TEST,
        mean_score=float(score.mean()),
    )
