"""Goals as sets: of two like objects, either may go first, and to either place."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from onlooker.core.look_alikes import swapped, swaps
from onlooker.core.stages import Stage
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.export import export_reward
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.look_alikes import find_look_alikes, in_order_of_moving, named_as_stages
from onlooker.graph_reward.reward import GraphReward, box_tensors
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from onlooker.policies.manipulation.ledger import DONE, IN_HAND, WAITING, Ledger
from onlooker.runtime.reward import Completion, Reward, follow_stages, steady_boxes
from tests.graph_reward.synthetic import chest_demo, chest_scenes, graph_of, pair_demo, path

CUPS = (("cup 1", "cup 2"),)
DEMOS = [pair_demo(seed) for seed in range(14)]


@pytest.fixture(scope="module")
def pair():
    return learn_reward(DEMOS, _recipe=Recipe(steps=400))


@pytest.fixture(scope="module")
def exported(pair, tmp_path_factory):
    path = tmp_path_factory.mktemp("pair") / "reward.onnx"
    export_reward(pair.reward, path)
    return Reward(path)


def ledger_of(learned, demos):
    reward = learned.reward
    shown = [
        (named_as_stages(graph, reward.look_alikes, reward.stages, cuts), cuts)
        for graph, cuts in zip(demos, learned.segments, strict=True)
    ]
    return Ledger(reward, shown, 0.02)


def test_every_exchange_is_listed_once():
    orders = swaps("axbycz", [("a", "b", "c"), ("x", "z")])
    assert orders[0] == tuple("axbycz")
    assert len(set(orders)) == len(orders) == 12
    assert all(order[3] == "y" and set(order[::2]) == set("abc") for order in orders)


def test_only_like_objects_that_change_order_are_a_set():
    assert find_look_alikes(DEMOS) == CUPS
    assert find_look_alikes([pair_demo(seed, first=1) for seed in range(6)]) == ()
    assert find_look_alikes([pair_demo(seed, placed=0) for seed in range(6)]) == ()
    larger = np.array([1, 1, 2])[:, None]
    assert find_look_alikes([replace(graph, size=graph.size * larger) for graph in DEMOS]) == ()


def test_both_orders_teach_the_same_two_stages(pair, tmp_path):
    assert pair.reward.stages == (Stage("cup 1", "board"), Stage("cup 2", "board"))
    assert not pair.left_out
    goals = [model.goal for model in pair.reward.models]
    assert sorted(goal.center[0] for goal in goals) == pytest.approx([-0.06, 0.06], abs=0.005)
    assert all(goal.any_order and goal.half_width[0] < 0.03 for goal in goals)
    pair.reward.save(tmp_path / "reward.safetensors")
    assert GraphReward.load(tmp_path / "reward.safetensors").look_alikes == CUPS


def test_like_objects_that_share_one_place_are_numbered_by_when_they_go():
    graphs = [in_order_of_moving(pair_demo(seed, apart=0.02), CUPS) for seed in range(12)]
    objects, demos, _ = prepare(graphs, [""] * 12)
    found = discover(demos, replace(objects, look_alikes=CUPS))
    assert len(found.examples) == 12
    assert [(goal.relation.mover, goal.any_order) for goal in found.goals] == [
        (1, False),
        (2, False),
    ]


@pytest.mark.parametrize(("order", "succeeds"), [("abc", True), ("acb", True), ("bac", False)])
def test_stages_without_an_order_still_wait_for_the_one_before_them(order, succeeds):
    times = np.arange(0, 10, 0.1)
    keys = {
        name: {3 * order.index(name) + 1: (0, 0, 0), 3 * order.index(name) + 2: (1, 0, 0)}
        for name in "abc"
    }
    graph = graph_of(
        {name: path(times, keys[name]) for name in "abc"}, times, dict.fromkeys("abc", (1, 1, 1))
    )
    rules = [Completion(0.2, 0.3, 0.05, True, True, any_order=name != "a") for name in "abc"]
    progress = graph.center[..., 0]
    found = follow_stages(
        graph, progress, progress > 0.95, [Stage(name, None) for name in "abc"], rules
    )
    assert found.success == succeeds
    if succeeds:
        assert found.progress[[28, 58, 88]] == pytest.approx([1 / 3, 2 / 3, 1])
        assert found.stage[45] == "abc".index(order[1])


@pytest.mark.parametrize("first", [0, 1])
def test_either_may_go_first_and_one_is_not_both(pair, exported, first):
    for reward in (pair.reward, exported):
        assert reward.judge(pair_demo(100, first)).success
        half = reward.judge(pair_demo(100, first, placed=1))
        assert not half.success
        assert 0.45 < half.progress[-1] < 0.7


def test_scenes_score_the_same_under_either_naming(exported):
    scenes = steady_boxes(pair_demo(101))[[0, 40, 85]]
    progress, at_goal = exported.per_stage(scenes)
    assert at_goal.sum(1).tolist() == [0, 1, 2]
    other = exported.per_stage(swapped(scenes, ("board", "cup 2", "cup 1")))
    assert other[0] == pytest.approx(progress) and (other[1] == at_goal).all()


def test_placed_objects_fill_the_first_stages_and_then_the_nearest_is_next(pair):
    ledger = ledger_of(pair, DEMOS)
    center, _, quat = box_tensors(steady_boxes(pair_demo(102))[[0, 0, 0, 0]])
    center[2:, 2] = center[2:, 0] + torch.tensor(pair.reward.models[0].goal.center)
    hand = center[range(4), [1, 2, 1, 2]]
    order = ledger.best_order(pair.reward, center, quat, hand, torch.tensor([0.0, 0, 1, 1]))
    assert order.tolist() == [[0, 1, 2], [0, 2, 1], [0, 2, 1], [0, 2, 1]]


def test_the_record_falls_back_only_for_work_that_should_stand(learned):
    reward, ledger = learned.reward, ledger_of(learned, map(chest_demo, range(15)))
    # The tray is shut during the second stage, and the third. Then the block is out as well.
    blocks = [(0, 0, 0.065), (0.02, 0, 0), (0, 0, 0.065), (0.02, 0, 0)]
    center, _, quat = box_tensors(chest_scenes(0, blocks).select(reward.track_ids))
    stage, slipping = torch.tensor([1.0, 2, 2, 3]), torch.zeros(4, 3)
    beyond = reward.beyond_goals(center, quat)
    assert beyond[2, 1] == pytest.approx(0.065 - reward.models[1].goal.half_width[2], abs=0.003)
    for _ in range(4):
        assert (ledger.first_undone(slipping, stage) == stage).all()
        slipping = ledger.slipping(slipping, beyond, stage)
    assert ledger.first_undone(slipping, stage).tolist() == [0, 2, 1, 3]
    record = ledger.record(slipping, stage, torch.tensor([False, True, False, False]))
    columns = [reward.track_ids.index(name) for name in ("tray", "block")]
    expected = [[WAITING, WAITING], [IN_HAND, DONE], [WAITING, WAITING], [DONE, DONE]]
    assert record[:, columns].tolist() == expected
