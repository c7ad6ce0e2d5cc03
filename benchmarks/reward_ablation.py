"""What each loss does for the reward, on every fourth demonstration, which it never sees.

python benchmarks/reward_ablation.py DEMOS [--seeds 0 1 2]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from onlooker.graph_reward.audit import rank_correlation
from onlooker.graph_reward.discovery import Example, discover
from onlooker.graph_reward.goals import Boxes
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.losses import LossWeights
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.scenes import shifted
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from onlooker.perception.store import open_episodes

ALL = LossWeights(ranking=0.02, stalled=0.3)
VARIANTS = {
    "all six losses": ALL,
    "no cycle consistency": replace(ALL, cycle=0),
    "no reconstruction": replace(ALL, reconstruction=0),
    "no route distance": replace(ALL, route=0),
    "no displaced negatives": replace(ALL, displaced=0),
    "no ranking (reversed clips)": replace(ALL, ranking=0),
    "no stalled negatives": replace(ALL, stalled=0),
    "no ranking, no stalled": replace(ALL, ranking=0, stalled=0),
    "cycle and reconstruction only": replace(ALL, route=0, displaced=0, ranking=0, stalled=0),
}
COLUMNS = ("order", "left at the end", "flicker", "overrated", "climbs to the goal")
PROBES = 12


def measure(
    reward: GraphReward, example: Example, stage: int, rng: np.random.Generator
) -> Iterator[float]:
    """The columns, for one stage of one demonstration."""
    model, move = reward.models[stage], example.moves[stage]
    relation, axes = model.goal.relation, 3 if reward.space == "3d" else 2

    def progress(scenes: Boxes) -> np.ndarray:
        return reward.per_stage(scenes)[0][:, stage]

    # Distances are scaled by that at the start, since some variants leave the scale free.
    scale = 1 - progress(example.rest(stage)).mean()
    resting = progress(example.rest(stage + 1))
    yield rank_correlation(progress(example.demo.raw[move.first : move.last + 1]))
    yield (1 - resting.mean()) / scale
    yield np.abs(np.diff(resting)).mean() / scale

    end = example.motion(stage)[np.full(PROBES, -1)]
    away = rng.normal(size=(PROBES, 3)) * (np.arange(3) < axes)
    away *= rng.uniform(0.5, 1, (PROBES, 1)) / np.linalg.norm(away, axis=-1, keepdims=True)
    probes = shifted(end, relation, model.travel * away)
    far = ~reward.per_stage(probes)[1][:, stage]
    yield np.mean((1 - progress(probes)[far]) / scale < 0.25)

    steps = np.pad(list(product((0, -1, 1), repeat=axes)), ((0, 0), (0, 3 - axes)))
    for _ in range(80):
        repeated = probes[np.arange(PROBES).repeat(len(steps))]
        options = shifted(repeated, relation, 0.02 * model.travel * np.tile(steps, (PROBES, 1)))
        best = progress(options).reshape(PROBES, -1).argmax(axis=1)
        if not best.any():
            break
        probes = options[np.arange(PROBES) * len(steps) + best]
    yield reward.per_stage(probes)[1][:, stage].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demos", type=Path, help="a folder of demonstrations with graphs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    episodes = open_episodes(arguments.demos)
    graphs = [episode.graph() for episode in episodes]
    objects, demos, _ = prepare(graphs, [episode.name for episode in episodes])
    examples = discover(demos, objects).examples
    unseen = list(examples)[3::4]
    training = [graph for index, graph in enumerate(graphs) if index not in unseen]
    print(f"| Losses | {' | '.join(COLUMNS)} |\n{'|---' * (1 + len(COLUMNS))}|")
    for name, weights in VARIANTS.items():
        rows = []
        for seed in arguments.seeds:
            reward = learn_reward(training, seed=seed, _recipe=Recipe(weights=weights)).reward
            rng = np.random.default_rng(seed)
            for index, stage in product(unseen, range(len(reward.stages))):
                rows.append(list(measure(reward, examples[index], stage, rng)))
        print(f"| {name} | {' | '.join(f'{v:.3f}' for v in np.mean(rows, axis=0))} |", flush=True)


if __name__ == "__main__":
    main()
