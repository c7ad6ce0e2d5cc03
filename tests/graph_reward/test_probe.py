from copy import deepcopy

import numpy as np
import pytest
import torch

from onlooker.graph_reward import probe as probing
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.losses import LossWeights
from onlooker.graph_reward.reward import box_tensors
from onlooker.graph_reward.routes import Routes
from onlooker.graph_reward.scenes import shifted
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from onlooker.runtime.reward import steady_boxes
from tests.graph_reward.synthetic import chest_demo, graph_of, pair_demo, path


def test_every_stage_runs_from_zero_to_one(learned):
    for graph, cuts in zip(map(chest_demo, range(3)), learned.segments, strict=False):
        progress, _ = learned.reward.per_stage(steady_boxes(graph))
        for stage, cut in enumerate(cuts):
            assert progress[cut.motion_start, stage] == pytest.approx(0, abs=0.2)
            assert progress[cut.motion_end, stage] > 0.85


def test_dragging_within_a_container_earns_nothing_and_lifting_does():
    def taken_out(seed):
        box = np.array([0.5, 0.2 + 0.012 * seed, 0.04])
        start, end, up = box - (0, 0, 0.015), np.array([0.5, -0.2, 0.025]), np.array([0, 0, 0.1])
        times, keys = np.arange(0, 6, 0.1), {1: start, 2: start + up, 4: end + up, 5: end}
        places = {"box": {0: box}, "mat": {0: (0.5, -0.2, 0)}, "cup": keys}
        sizes = {"box": (0.3, 0.2, 0.08), "mat": (0.2, 0.2, 0.01), "cup": (0.04, 0.04, 0.04)}
        return graph_of({n: path(times, k) for n, k in places.items()}, times, sizes, noise=0.001)

    objects, demos, _ = prepare([taken_out(seed) for seed in range(10)], [""] * 10)
    found = discover(demos, objects)
    routes = Routes(list(found.examples.values()), found.goals, 0, objects)
    start = demos[9].steady[:1]
    here, dragged, lifted = (
        routes.distance(shifted(start, routes.relation, np.array(shift)))[0]
        for shift in [(0, 0, 0), (0, -0.06, 0), (0, 0, 0.06)]
    )
    assert dragged == pytest.approx(here, abs=0.02)
    assert lifted < here - 0.06


def test_what_a_hunter_finds_overrated_is_mended_and_the_demonstrations_are_not_harmed():
    """A reward that has seen only successes is free elsewhere. The hunter climbs it."""
    demos = [pair_demo(seed, first=0, placed=1, apart=0) for seed in range(10)]
    learned = learn_reward(demos, _recipe=Recipe(300, LossWeights(displaced=0)))
    reward, naive = learned.reward, deepcopy(learned.reward)
    shown = [pair for pair in zip(demos, learned.segments, strict=True) if pair[1]]
    probe = probing.Probe(reward, shown, seed=0)
    center, size, quat = box_tensors(steady_boxes(demos[0])[np.zeros(256, int)])
    generator = torch.Generator().manual_seed(0)
    for _ in range(probing.ROUNDS[0]):
        tried = center.clone()
        tried[:, 1] += 0.05 * torch.randn(256, 3, generator=generator)
        better = naive(tried, size, quat)[0] > naive(center, size, quat)[0]
        center = torch.where(better[:, :, None], tried, center)
        probe.look(tried, size, quat, torch.zeros(256))

    (found,) = probe.findings
    assert found.overrated > 0.2 * found.scenes
    assert found.still_overrated < 0.1 * found.overrated
    assert all(reward.judge(pair_demo(seed, 0, 1, 0)).success for seed in range(100, 104))

    resumed = probing.Probe(naive, [], seed=0)
    resumed.load_state_dict(probe.state_dict())
    assert resumed.findings == [found]
    assert torch.equal(naive(center, size, quat)[0], reward(center, size, quat)[0])
