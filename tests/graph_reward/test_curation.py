import numpy as np
import pytest

from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from onlooker.perception.copies import truncated_copies
from onlooker.perception.store import add_episode
from tests.graph_reward.synthetic import (
    backwards,
    chest_demo,
    replay,
    slide,
    slide_demo,
    tidy_demo,
    with_gap,
)

START, GOAL = (0.3, 0.6), (0.7, 0.3)


def kinds(graphs):
    objects, demos, _ = prepare(graphs, [f"demo {i}" for i in range(len(graphs))])
    return {index: odd.kind for index, odd in discover(demos, objects).disagreements.items()}


@pytest.mark.parametrize(
    ("graph", "kind"),
    [
        (slide_demo(9, rate=10)[:15], "cut_short"),
        (slide_demo(9, rate=10)[:30], "cut_short"),
        (slide_demo(9, rate=10)[:41], "cut_short"),
        (slide({0: START}, rate=10), "failed"),
        (slide({2: START, 3: (0.4, 0.35)}, rate=10), "failed"),
        (slide({1: START, 2: GOAL, 3.5: GOAL, 4.5: START}, rate=10), "failed"),
        (backwards(slide_demo(9, rate=10)), "another_task"),
        (slide({0.5: START, 1.5: GOAL}, seconds=3, rate=10), None),
        (slide({2: START, 12: GOAL}, seconds=13, rate=10), None),
    ],
    ids=["unbegun", "half", "arriving", "idle", "dropped", "undone", "reverse", "quick", "slow"],
)
def test_says_how_a_demonstration_disagrees(graph, kind):
    good = [slide_demo(seed, rate=10) for seed in range(6)]
    assert kinds([*good, graph]) == ({6: kind} if kind else {})


def test_stopping_at_once_is_no_fault_where_all_do():
    assert kinds([slide_demo(seed, rate=10)[: 41 + seed % 3] for seed in range(6)]) == {}


def test_tells_a_missing_stage_from_a_missing_end():
    gave_up = replay(chest_demo(5), np.r_[0:110, [109] * 45])
    graphs = [*map(chest_demo, range(4)), chest_demo(4)[:105], gave_up]
    assert kinds(graphs) == {4: "cut_short", 5: "failed"}


def test_another_order_is_another_task_where_most_keep_to_one():
    graphs = [tidy_demo(seed, ["cup", "pen"]) for seed in range(3)]
    graphs += [tidy_demo(3, ["pen", "cup"]), tidy_demo(4, ["toy"])]
    assert kinds(graphs) == {3: "another_task", 4: "another_task"}


def test_those_named_in_the_audit_do_not_change_the_reward():
    good = [slide_demo(seed, rate=10) for seed in range(4)]
    odd = [good[0][:55], backwards(good[1]), with_gap(good[2], "cup", slice(None))]
    alone = learn_reward(good, _recipe=Recipe(steps=30))
    mixed = learn_reward([*good, *odd], names="abcdxyz", copies={4: 0}, _recipe=Recipe(steps=30))
    named = mixed.audit["disagreements"]
    assert {name: named[name]["kind"] for name in named} == {
        "x": "cut_short",
        "y": "another_task",
        "z": "missing_object",
    }
    assert named["x"]["reason"] == mixed.left_out["x"] == "it is the first 5.4 s of a"
    assert mixed.reward.models[0].goal.center == alone.reward.models[0].goal.center


def test_finds_a_video_that_is_the_start_of_another(tmp_path):
    def take(speed):
        images = np.full((60, 48, 64, 3), 90, np.uint8)
        for frame, image in enumerate(images):
            left = int(speed * max(frame - 15, 0))
            image[20:30, left : left + 10] = (250, 30, 30)
        return images

    videos = [take(1)[:45], take(1), take(0.5)[:45], take(0.5)[:12], take(1)]
    episodes = [
        add_episode(tmp_path, source="take", times=np.arange(len(video)) / 10, frames=video)
        for video in videos
    ]
    assert truncated_copies(episodes) == {0: 1}


def test_an_object_that_is_hidden_while_it_is_carried_is_audited():
    graphs = [with_gap(slide_demo(seed, rate=10), "cup", slice(28, 33)) for seed in range(2)]
    learned = learn_reward(graphs, _recipe=Recipe(steps=30))
    assert not learned.left_out
    assert np.isfinite(learned.audit["checks"]["stalling"]["value"])
