from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.stages import Stage
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.export import export_reward
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from onlooker.runtime.reward import Reward
from tests.graph_reward.synthetic import backwards, chest_demo, replay, tidy_demo, with_gap

ORDERS = [
    ["cup", "pen", "toy"],
    ["toy", "cup", "pen"],
    ["pen", "toy", "cup"],
    ["cup", "toy", "pen"],
]


@pytest.fixture(scope="module")
def tidying():
    graphs = [tidy_demo(seed, order) for seed, order in enumerate([*ORDERS, ["pen"]])]
    return learn_reward(graphs, _recipe=Recipe(steps=150))


def test_objects_taken_in_different_orders_are_stages_without_an_order(tidying):
    assert tidying.reward.any_order
    assert set(tidying.reward.stages) == {Stage(name, "bin") for name in ORDERS[0]}
    assert tidying.audit["disagreements"]["demonstration 4"]["kind"] == "cut_short"
    for order, segments in zip(ORDERS, tidying.segments, strict=False):
        for stage, segment in zip(tidying.reward.stages, segments, strict=True):
            assert segment.motion_start == pytest.approx(15 + 30 * order.index(stage.mover), abs=3)


def test_the_stored_reward_accepts_an_order_that_was_never_shown(tidying, tmp_path):
    tidying.reward.save(tmp_path / "reward.safetensors")
    export_reward(GraphReward.load(tmp_path / "reward.safetensors"), tmp_path / "reward.onnx")
    reward, order = Reward(tmp_path / "reward.onnx"), ["toy", "pen", "cup"]
    judgement = reward.judge(tidy_demo(9, order))
    assert judgement.success
    assert [reward.stages[stage].mover for stage in judgement.stage[[20, 50, 80]]] == order
    assert judgement.progress[[40, 70, -1]] == pytest.approx([1 / 3, 2 / 3, 1], abs=0.15)
    assert reward.judge(tidy_demo(9, ["toy", "cup"])).reason == "pen is not moved"
    assert not reward.judge(tidy_demo(9, order, misplaced=["toy"])).success
    assert not reward.judge(backwards(tidy_demo(9, order))).success


def test_objects_that_the_demonstrations_do_not_share_are_named():
    graphs = [
        tidy_demo(0, ["cup", "pen", "toy"]),
        with_gap(tidy_demo(1, ["pen", "cup"], misplaced=["pen"]), "toy", slice(None)),
    ]
    learned = learn_reward(graphs, _recipe=Recipe(steps=30))
    assert [stage.mover for stage in learned.reward.stages] == ["cup"]
    assert learned.audit["ignored_objects"] == {
        "toy": "it is seen in only 1 of 2 demonstrations",
        "pen": "the demonstrations do not agree on where it goes",
    }


def test_demonstrations_with_nothing_in_common_are_refused():
    objects, demos, _ = prepare([tidy_demo(0, ["cup", "pen"]), tidy_demo(1, ["toy"])], "ab")
    with pytest.raises(OnlookerError, match="b: it moves toy, where others move cup, then pen"):
        discover(demos, objects)


def test_a_task_that_opens_and_shuts_something_is_not_learned_without_its_order():
    opens_twice = replay(chest_demo(1), np.r_[0:50, 50:0:-1, 0:155])
    objects, demos, _ = prepare([chest_demo(0), opens_twice], "ab")
    with pytest.raises(OnlookerError, match="do not agree"):
        discover(demos, objects)


def test_a_box_that_an_arm_only_shakes_gets_no_stage():
    def shaken(graph):
        center = graph.center.copy()
        center[:, 0, 0] += np.interp(graph.times, [0.2, 0.7, 1.2], [0, 0.15, 0.05])
        return replace(graph, center=center)

    objects, demos, _ = prepare([shaken(tidy_demo(i, ORDERS[i])) for i in range(3)], "abc")
    goals = discover(demos, objects).goals
    assert sorted((g.relation.mover, g.relation.anchor) for g in goals) == [(1, 0), (2, 0), (3, 0)]
