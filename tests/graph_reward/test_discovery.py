from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.graph_reward.discovery import cut_segments, discover
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.tracks import prepare
from tests.graph_reward.synthetic import (
    MOTIONS,
    backwards,
    chest_demo,
    slide,
    slide_demo,
    with_gap,
)

CHEST_STAGES = [("tray", "chest"), ("block", "tray"), ("tray", "chest")]


def discovered(graphs):
    objects, demos, unusable = prepare(graphs, [f"demo {i}" for i in range(len(graphs))])
    found = discover(demos, objects)
    name = dict(enumerate(objects.track_ids))
    stages = [(name[g.relation.mover], name.get(g.relation.anchor)) for g in found.goals]
    return stages, unusable | found.left_out, found


@pytest.mark.parametrize("count", [2, 3, 8])
def test_finds_the_movers_and_anchors_but_not_the_passenger(count):
    assert discovered([chest_demo(seed) for seed in range(count)])[:2] == (CHEST_STAGES, {})


def test_a_centimetre_of_noise_hides_no_stage():
    stages, left_out, found = discovered([chest_demo(seed, noise=0.01) for seed in range(12)])
    assert stages == CHEST_STAGES and len(left_out) <= 2
    assert found.goals[2].half_width[0] < 0.02  # A tray that is 2 cm open is not shut.


def test_a_regrasp_adds_no_stage():
    graphs = [chest_demo(seed, regrasp=True) for seed in range(4)]
    assert discovered(graphs)[:2] == (CHEST_STAGES, {})


@pytest.mark.parametrize(
    "times",
    [
        np.arange(0, 15.5, 1 / 4),
        np.arange(0, 15.5, 1 / 60),
        np.concatenate([np.arange(0, 7, 1 / 30), np.arange(7, 15.5, 1 / 6)]),
    ],
    ids=["4 Hz", "60 Hz", "variable"],
)
def test_motions_are_timed_alike_at_any_rate(times):
    stages, left_out, found = discovered([chest_demo(seed, times) for seed in range(3)])
    assert (stages, left_out) == (CHEST_STAGES, {})
    for example in found.examples.values():
        spans = [times[[move.first, move.last]] for move in example.moves]
        np.testing.assert_allclose(spans, MOTIONS, atol=0.3)


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({2: (0.3, 0.6), 4: (0.7, 0.3)}, 1),
        ({1: (0.3, 0.6), 2: (0.5, 0.4), 8: (0.5, 0.4), 9: (0.7, 0.3)}, 1),
        ({1: (0.3, 0.6), 58: (0.7, 0.3)}, 1),
        ({1: (0.3, 0.6), 2: (0.7, 0.6), 5: (0.7, 0.6), 6: (0.3, 0.6)}, 2),
    ],
    ids=["one step", "with a pause", "very slow", "out and back"],
)
def test_counts_the_stages_of_one_object(keys, count):
    graphs = [slide(keys, max(keys) + 2, rate=10, seed=seed) for seed in range(3)]
    assert discovered(graphs)[0] == [("cup", None)] * count


def test_a_gap_is_no_motion():
    graphs = [with_gap(chest_demo(seed), "bystander", slice(40, 60)) for seed in range(3)]
    graphs[0] = with_gap(graphs[0], "block", slice(0, 10))
    graphs[1] = with_gap(graphs[1], "block", slice(68, 76))
    assert discovered(graphs)[:2] == (CHEST_STAGES, {})


def test_names_each_demonstration_that_disagrees():
    good = [slide_demo(seed) for seed in range(8)]
    odd = [
        backwards(slide_demo(8)),
        slide_demo(9)[:90],
        slide({0: (0.3, 0.6)}),
        with_gap(slide_demo(10), "cup", slice(None)),
    ]
    close_to_the_goal = slide({2: (0.58, 0.35), 4: (0.7, 0.3)})
    _, left_out, found = discovered([*good, *odd, close_to_the_goal])
    assert sorted(left_out) == [8, 9, 10, 11]
    for index, cause in enumerate(["away from", "far from", "moves nothing", "never shows"], 8):
        assert cause in left_out[index]
    np.testing.assert_allclose(found.goals[0].center, (0.7, 0.3, 0), atol=0.02)


def test_motion_that_leaves_the_reward_flat_is_not_part_of_the_stage():
    keys = {1: (0.3, 0.7), 1.5: (0.3, 0.6), 4: (0.3, 0.6), 5: (0.7, 0.6)}
    example = discovered([slide(keys, 7, 10, seed) for seed in range(3)])[2].examples[0]
    rightwards = 2.5 * (example.demo.steady.center[:, :, 0] - 0.3)
    assert example.moves[0].first < 15
    (segment,) = cut_segments(example, rightwards)
    assert 38 <= segment.motion_start <= 42


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ([], "at least two"),
        ([slide_demo(0)], "at least two demonstrations, and only demonstration 0"),
        ([slide({0: (0.3, 0.6)}, seed=seed) for seed in range(3)], "Nothing moves"),
        ([slide_demo(0), chest_demo(0)], "demonstration 0 has 2-D boxes and demonstration 1"),
        ([slide_demo(0), slide_demo(1, name="mug")], "demonstration 1: it never shows 'cup'"),
        ([slide_demo(0), backwards(slide_demo(1))], "do not agree"),
        ([slide_demo(0), slide_demo(1)[:2]], "fewer than 3 frames"),
        ([slide_demo(0), replace(slide_demo(1), times=-slide_demo(1).times)], "out of order"),
        ([chest_demo(seed).select(["hand"]) for seed in range(2)], "No object is seen"),
    ],
)
def test_bad_demonstrations_are_refused_with_the_cause(graphs, message):
    with pytest.raises(OnlookerError, match=message):
        learn_reward(graphs)
