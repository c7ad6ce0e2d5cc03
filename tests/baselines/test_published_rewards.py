from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from torch_geometric.nn import TransformerConv

from onlooker.core.progress import silent
from onlooker.graph_reward.baselines import gordon
from onlooker.graph_reward.baselines.boxes import Frames
from onlooker.graph_reward.baselines.cycles import CycleRecipe, cycle_loss
from onlooker.graph_reward.baselines.equal_cuts import cut_equally
from onlooker.graph_reward.baselines.gordon_encoder import GordonEncoder
from onlooker.graph_reward.baselines.gordon_reward import activity
from onlooker.graph_reward.baselines.gradient_cuts import find_stairs
from onlooker.graph_reward.baselines.graphirl import GraphIrl
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout
from onlooker.graph_reward.reward import box_tensors
from onlooker.policies.networks import seeded
from tests.graph_reward.synthetic import MOTIONS, OPEN, chest_demo


def layout_of(demos):
    return Layout.of(demos, [f"demo {number}" for number in range(len(demos))])


@pytest.fixture(scope="module")
def chest():
    return layout_of([chest_demo(seed) for seed in range(10)])


@pytest.fixture(scope="module")
def frames(chest):
    return Frames.of(chest.graphs, chest.objects.track_ids)


def test_cycle_loss_is_the_published_formula():
    rng = np.random.default_rng(0)
    videos, phases = rng.normal(size=(3, 5, 4)), np.sort(rng.random((3, 5)))

    def softmax(frame, video):
        weights = np.exp(-np.square(frame - video).sum(-1) / (4 * 0.5))
        return weights / weights.sum()

    errors = [
        softmax(softmax(frame, videos[v]) @ videos[v], videos[u]) @ phases[u] - phase
        for u, v in permutations(range(3), 2)
        for frame, phase in zip(videos[u], phases[u], strict=True)
    ]
    loss = cycle_loss(torch.tensor(videos), torch.tensor(phases), 0.5)
    assert float(loss) == pytest.approx(np.square(errors).mean())


@torch.no_grad()
def test_gordons_layer_is_a_graph_transformers(frames):
    layer, conv = GordonEncoder(frames).layers[0], TransformerConv(32, 16, 2, edge_dim=4)
    parts = (conv.lin_query, conv.lin_key, conv.lin_value, conv.lin_skip)
    layer.project.weight.copy_(torch.cat([part.weight for part in parts]))
    layer.project.bias.copy_(torch.cat([part.bias for part in parts]))
    layer.edge.copy_(conv.lin_edge.weight.unflatten(0, (2, 16)).mT)
    nodes, edges = torch.randn(5, 32), torch.randn(5, 5, 4)
    target, source = torch.ones(5, 5).nonzero().T
    update = conv(nodes, torch.stack([source, target]), edges[target, source])
    dense = layer(nodes[None], edges[None])[0]
    torch.testing.assert_close(dense, nodes + torch.nn.functional.silu(update))


def test_objects_that_have_moved_weigh_more_in_the_pool(frames):
    with seeded(0):
        encoder = GordonEncoder(frames)
    encoder.layers, encoder.head = torch.nn.ModuleList(), torch.nn.Identity()
    center, size, active = frames.center[:1], frames.size[:1], torch.tensor([[0.0, 1, 0, 0]])
    pulls = []
    for flags in (active, active.flip(1)):
        moved = center + torch.tensor([0, 0.1, 0, 0])[:, None]
        pulls.append((encoder(moved, size, flags) - encoder(center, size, flags)).norm().item())
    assert pulls[0] == pytest.approx(10 * pulls[1], rel=1e-3)


def test_an_object_stays_active_after_it_has_come_back(frames):
    active = activity(frames, torch.tensor(0.02))[frames.clips[0]]
    assert [node.track_id for node in frames.nodes] == ["chest", "tray", "block", "bystander"]
    assert active[[10, 50, -1]].tolist() == [[0, 0, 0, 0], [0, 1, 0, 0], [0, 1, 1, 0]]


def test_stairs_may_be_low_or_lead_down_and_odd_counts_are_outvoted():
    times = np.arange(0, 20, 0.1)
    noise = np.random.default_rng(0).normal(0, 0.005, len(times))

    def staircase(*heights):
        stairs = [rise * np.clip(times - 2 - 4 * n, 0, 1) for n, rise in enumerate(heights)]
        return sum(stairs) + noise

    usual = staircase(-0.3, 1, 0.07)
    found = find_stairs([usual, usual, staircase(-0.3, 1), staircase(0.3, 0.1, 1, 0.5)], 0.1)
    middles = [
        stairs and [round(times[stair].mean() - 0.5) for stair in stairs] for stairs in found
    ]
    assert middles == [[2, 6, 10], [2, 6, 10], None, [2, 10, 14]]


def test_gordon_finds_the_stages_and_judges_a_new_demonstration(chest, frames, monkeypatch):
    monkeypatch.setattr(gordon, "_TRIES", 1)
    recipe = replace(gordon.RECIPE, steps=120, frames=16, learning_rate=4e-3)
    with seeded(0):
        reward, checks = gordon.learn_gordon(chest, frames, silent, recipe)
    assert [check.stage for check in checks] == [0, 1, 2]
    new = Frames.of([chest_demo(99)], reward.track_ids)
    active = activity(new, reward.threshold)
    progress, _ = reward.progress(new.center, new.size, new.center[0], active)
    for stage, (start, end) in enumerate(MOTIONS):
        before, after = round(10 * start) - 3, round(10 * end) + 8
        assert progress[after, stage] - progress[before, stage] > 0.5
    assert min(check.accuracy for check in checks) > 0.85


def test_graphirl_learns_to_rise_through_held_back_demonstrations(frames):
    carrying = replace(frames, clips=[clip[55:95] for clip in frames.clips])
    with seeded(0):
        reward = GraphIrl(frames)
        order = reward.fit(carrying, silent, CycleRecipe(120, 3e-3, frames=16))
    first, last = reward(frames.center, frames.size)[carrying.clips[-1]][[0, -1]].tolist()
    assert order > 0.8
    assert first < -0.6 < -0.25 < last


def test_goal_boxes_test_the_chosen_stages(chest):
    scenes = chest_demo(99).select(chest.objects.track_ids)[[5, 50]]
    _, at_goal = GoalBoxes(chest, [2, 0])(*box_tensors(scenes))
    assert at_goal.tolist() == [[True, False], [False, True]]


def test_an_equal_cut_through_a_move_puts_the_goal_half_way():
    # Idle frames at the start bring the first third's end to the middle of the tray's pull.
    idle = np.linspace(0, 1.9, 72, endpoint=False)
    times = np.concatenate([idle, np.arange(1.9, 6, 0.1), np.arange(6, 15.5, 0.075)])
    layout = layout_of([chest_demo(seed, times) for seed in range(6)])
    pulled = [each.discovery.goals[0].center[0] for each in (layout, cut_equally(layout))]
    assert pulled == pytest.approx([OPEN, OPEN / 2], abs=0.015)
