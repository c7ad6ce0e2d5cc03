from copy import deepcopy

import numpy as np
import pytest
import torch

from onlooker.graph_reward import probe as probing
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.losses import LossWeights
from onlooker.graph_reward.reward import box_tensors
from onlooker.graph_reward.training import Recipe
from onlooker.runtime.reward import steady_boxes
from tests.graph_reward.synthetic import chest_demo, pair_demo


def test_every_stage_runs_from_zero_to_one(learned):
    for graph, cuts in zip(map(chest_demo, range(3)), learned.segments, strict=False):
        progress, _ = learned.reward.per_stage(steady_boxes(graph))
        for stage, cut in enumerate(cuts):
            assert progress[cut.motion_start, stage] == pytest.approx(0, abs=0.2)
            assert progress[cut.motion_end, stage] > 0.85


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
