import copy
import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.stages import Stage
from onlooker.graph_reward.audit import audit_reward, rank_correlation
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.learning import learn_reward
from onlooker.graph_reward.reward import GraphReward, box_tensors
from onlooker.graph_reward.tracks import prepare
from onlooker.graph_reward.training import Recipe
from tests.graph_reward.synthetic import MOTIONS, OPEN, chest_demo, chest_scenes, path, slide_demo

ON_CHEST, IN_TRAY = (0, 0, 0.065), (OPEN + 0.02, 0, 0)
ABOVE_TRAY = (OPEN + 0.02, 0, 0.11)


def placing(reward, block, opening=OPEN):
    """The second stage's progress and goal test, in a pose that no demonstration had."""
    progress, at_goal = reward.per_stage(chest_scenes(opening, block, yaw=1.0, origin=(0, 0.4, 0)))
    return progress[:, 1], at_goal[:, 1]


def test_segments_tile_each_demonstration_and_fit_the_motion(learned):
    stages = Stage("tray", "chest"), Stage("block", "tray"), Stage("tray", "chest")
    assert learned.reward.stages == stages
    for segments in learned.segments:
        assert (segments[0].start, segments[-1].end) == (0, len(chest_demo(0)))
        assert all(before.end == after.start for before, after in pairwise(segments))
        spans = [(part.motion_start / 10, (part.motion_end - 1) / 10) for part in segments]
        np.testing.assert_allclose(spans, MOTIONS, atol=0.25)


def test_progress_rises_from_zero_to_one_in_a_new_demonstration(reward):
    progress, _ = reward.per_stage(chest_demo(100, noise=0))
    assert progress.max() <= 1
    for stage, (start, end) in enumerate(MOTIONS):
        values = progress[round(10 * start) : round(10 * end) + 1, stage]
        assert abs(values[0]) < 0.25
        assert values[-1] > 0.9
        assert rank_correlation(values) > 0.98


def test_neither_the_hand_nor_a_bystander_changes_anything(reward):
    demo = chest_demo(100)
    center = demo.center.copy()
    for name in ("hand", "bystander"):
        center[:, demo.index(name)] = np.random.default_rng(0).normal(size=(len(demo), 3))
    assert "hand" not in reward.track_ids
    np.testing.assert_array_equal(
        reward.per_stage(replace(demo, center=center)), reward.per_stage(demo)
    )


def test_an_object_counts_only_once_it_has_moved(reward):
    progress, _ = reward.per_stage(chest_scenes(OPEN, [ON_CHEST, (0.3, 0.3, 0)]))
    assert progress[0, 0] == pytest.approx(progress[1, 0], abs=1e-6)
    assert progress[0, 1] > progress[1, 1] + 0.3


def test_a_square_object_has_no_heading(reward):
    demo = chest_demo(100)
    quat = demo.quat_wxyz.copy()
    quat[:, demo.index("block")] = (0.6, 0, 0, 0.8)
    np.testing.assert_array_equal(
        reward.per_stage(replace(demo, quat_wxyz=quat)), reward.per_stage(demo)
    )


def test_goal_tests_are_precise(reward):
    gaps = np.array([0, 0.003, 0.008, OPEN - 0.03, OPEN])
    _, at_goal = reward.per_stage(chest_scenes(gaps, np.tile(ON_CHEST, (5, 1)), yaw=-0.7))
    assert at_goal[:, 2].tolist() == [True, True, False, False, False]
    assert at_goal[:, 0].tolist() == [False, False, False, False, True]
    places = np.add(IN_TRAY, [(0, 0, 0), (0.01, -0.02, 0), (0, 0, 0.015), (0, 0.15, 0)])
    assert placing(reward, places)[1].tolist() == [True, True, False, False]


def test_finishing_pays_more_than_hovering_regrasping_or_idling(reward):
    times, lifted = np.arange(0, 10, 0.1), (0, 0, 0.11)
    carry = {0: ON_CHEST, 1: lifted, 2: ABOVE_TRAY}
    rollouts = {
        "finish": carry | {3: IN_TRAY},
        "hover": carry | {3: np.add(IN_TRAY, (0, 0, 0.02))},
        "regrasp": {second: (ON_CHEST, lifted)[second % 2] for second in range(10)},
        "idle": {0: ON_CHEST},
    }
    returns = {name: placing(reward, path(times, keys))[0].sum() for name, keys in rollouts.items()}
    assert sorted(returns, key=returns.get, reverse=True) == list(rollouts)


def test_the_way_from_beside_the_container_leads_over_its_wall(reward):
    beside, raised = (OPEN + 0.02, 0.16, -0.02), (OPEN + 0.02, 0.16, 0.07)
    progress, _ = placing(reward, [beside, raised, ABOVE_TRAY, IN_TRAY])
    assert progress[0] < 0
    assert (np.diff(progress) > 0.1).all()


def test_undoing_an_earlier_stage_loses_progress(reward):
    progress, _ = placing(reward, [ON_CHEST] * 3, opening=np.array([OPEN, OPEN / 2, 0]))
    assert (np.diff(progress) < -0.1).all()


def test_climbing_the_reward_from_anywhere_reaches_the_goal(reward):
    places = IN_TRAY + np.random.default_rng(0).uniform((-0.3, -0.3, -0.02), 0.3, (40, 3))
    steps = 0.004 * np.vstack([np.eye(3), -np.eye(3), np.zeros(3)])
    for _ in range(250):
        progress, _ = placing(reward, (places[:, None] + steps).reshape(-1, 3))
        places += steps[progress.reshape(len(places), -1).argmax(axis=1)]
    assert placing(reward, places)[1].all()


def test_the_dense_pass_equals_the_torch_geometric_one(reward):
    boxes, edges, _ = reward.stage_graphs(*box_tensors(chest_demo(100).select(reward.track_ids)))
    sparse, _ = reward.encoder(boxes, edges, reward.pooling)
    assert (reward.pooling == 0).any()
    torch.testing.assert_close(
        reward.encoder.dense(boxes, edges, reward.pooling), sparse, atol=2e-5, rtol=1e-5
    )


def test_the_audit_passes_on_held_back_demonstrations(learned):
    audit = json.loads(json.dumps(learned.audit, allow_nan=False))
    assert len(audit["held_back"]) == 3
    assert {"order", "reversal", "stalling", "hand_only", "hovering"} <= set(audit["checks"])
    assert audit["passed"], audit


def test_the_audit_fails_a_reward_that_aims_at_the_start(reward):
    graphs = [chest_demo(seed) for seed in range(100, 103)]
    objects, demos, _ = prepare(graphs, "abc")
    wrong = copy.deepcopy(reward)
    for stage, (start, _) in enumerate(MOTIONS):
        scene = box_tensors(demos[0].steady[[round(10 * start)]])
        embedding = wrong.encoder.dense(*wrong.stage_graphs(*scene)[:2], wrong.pooling)
        wrong.goal_embedding[stage] = embedding[stage]
    examples = list(discover(demos, objects).examples.values())
    audit = audit_reward(wrong, examples, [], objects, seed=0)
    failed = {name for name, check in audit["checks"].items() if not check["passed"]}
    assert {"finish", "order", "reversal"} <= failed
    assert not audit["passed"]


def test_a_seed_fixes_the_reward_and_two_demonstrations_are_enough():
    demos, state = [slide_demo(0), slide_demo(1)], torch.get_rng_state()
    first, again, other = (learn_reward(demos, seed=s, _recipe=Recipe(steps=40)) for s in (1, 1, 2))
    curves = [learned.reward.per_stage(demos[0])[0] for learned in (first, again, other)]
    assert np.array_equal(curves[0], curves[1])
    assert not np.array_equal(curves[0], curves[2])
    assert torch.equal(torch.get_rng_state(), state)
    assert first.audit["held_back"] == []
    assert "Nothing could be held back" in first.audit["note"]


def test_saving_and_loading(reward, tmp_path):
    file = tmp_path / "reward.safetensors"
    reward.save(file)
    loaded = GraphReward.load(file)
    assert (loaded.stages, loaded.models) == (reward.stages, reward.models)
    np.testing.assert_array_equal(loaded.per_stage(chest_demo(9)), reward.per_stage(chest_demo(9)))
    cut = tmp_path / "cut.safetensors"
    cut.write_bytes(file.read_bytes()[:-100])
    for bad in (cut, tmp_path / "missing.safetensors"):
        with pytest.raises(OnlookerError, match=bad.name):
            GraphReward.load(bad)
