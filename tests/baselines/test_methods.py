from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
import torch

from onlooker.core.progress import silent
from onlooker.core.scene_graph import ARRAY_FIELDS, SceneGraph
from onlooker.envs.expert import Script
from onlooker.envs.regions.takes import takes
from onlooker.envs.tasks import REGIONS
from onlooker.graph_reward.baselines import xirl
from onlooker.graph_reward.baselines.boxes import Frames
from onlooker.graph_reward.baselines.gordon import Gordon
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout
from onlooker.policies.baselines.flat_policy import FlatPolicy
from onlooker.policies.baselines.flat_practice import Pay, whole_task_pay
from onlooker.policies.baselines.gordon import GordonPolicy
from onlooker.policies.baselines.written import WrittenPay
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.shaping import stage_reward
from onlooker.policies.networks import seeded
from onlooker.policies.training import Schedule, Trainer
from onlooker.workflows.baselines.training import arena_in
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.venues import venue_of

ITEMS = "empty-container"


@cache
def expert_at_work():
    """Six episodes: their graphs, and for every other step the worlds and the grasp command."""
    worlds = arena_of(ITEMS, 6).worlds
    script, graphs, moments = Script(worlds.scene), [], []
    worlds.task.demonstrate(worlds.scene, script)
    for step in range(int(script.seconds.max() / worlds.period)):
        command = script.command(step * worlds.period)
        worlds.step(command)
        graphs.append(worlds.graph())
        moments.append((worlds.snapshot(), command.grasp.float()))
    arrays = {name: np.stack([getattr(g, name) for g in graphs], 1) for name in ARRAY_FIELDS}
    episodes = SceneGraph(worlds.nodes, "3d", **arrays)
    return [episodes[world] for world in range(6)], moments[::2]


@cache
def layout_of(task):
    shown = (take.graph for take in takes(None, 0)) if task == REGIONS else expert_at_work()[0]
    return Layout.of(list(islice(shown, 6)), [""] * 6)


def arena_of(task, worlds=16):
    config = RunConfig(task, 0, "cpu", worlds, None, None, None, None, None)
    return arena_in(venue_of(config), config)


def look(policy, worlds, memory=None):
    graph = worlds.graph().select([*policy.reward.track_ids, "hand"])
    memory = memory or policy.recall(torch.zeros(worlds.num_worlds, policy.width))
    return policy.observe(graph.center, graph.size, graph.quat_wxyz, graph.state, memory)


def test_written_and_whole_task_pay_rise_as_the_expert_works():
    layout, worlds = layout_of(ITEMS), arena_of(ITEMS, 6).worlds
    goals = GoalBoxes(layout)
    policy = build_policy(goals, layout.demos(), worlds.rig, 0, FlatPolicy)
    written, whole = WrittenPay(worlds, goals), whole_task_pay(policy, stage_reward)
    memory, history = policy.recall(torch.zeros(6, policy.width)), []
    for snapshot, grasping in expert_at_work()[1]:
        worlds.restore(~worlds.spoiled, snapshot)
        before = replace(memory, grasping=grasping)
        memory = look(policy, worlds, before)
        paid = written(before, memory, policy.targets(replace(memory, stage=before.stage)))
        history.append(torch.stack([before.stage, paid, whole.step(before, memory)]))
    stages, paid, in_all = torch.stack(history).unbind(1)
    assert (stages[-1] == 3).all()
    assert memory.places.any(), "some world must take its items in another order"
    for world in range(6):
        for stage in range(3):
            during = paid[stages[:, world] == stage, world]
            assert during[0] < -0.6 < -0.45 < during[-1]
    assert (in_all[0] < -0.9).all() and (in_all[-1] >= whole.enough).all()


def test_the_written_pay_of_regions_rises_as_the_demonstrator_brings_a_block():
    layout, arena = layout_of(REGIONS), arena_of(REGIONS, 1)
    lesson, worlds = arena.written(layout).lesson, arena.worlds
    policy, memory, paid = lesson._policy, None, []
    for snapshot in next(takes(None, 0)).snapshots[: layout.segments()[0][0].motion_end]:
        worlds.restore(~worlds.spoiled, snapshot[None])
        memory = replace(look(policy, worlds, memory), stage=torch.zeros(1), phase=torch.ones(1))
        paid.append(float(lesson._pay(memory, memory, policy.targets(memory))))
    assert max(paid) > paid[0] + 0.4


def test_gordons_latch_stays_with_its_object_when_look_alikes_change_places():
    layout, worlds = layout_of(ITEMS), arena_of(ITEMS, 1).worlds
    reward = Gordon(layout, Frames.of(layout.graphs, layout.objects.track_ids), [0, 1, 2])
    policy = build_policy(reward, layout.demos(), worlds.rig, 0, GordonPolicy)
    memory = look(policy, worlds)
    memory = replace(memory, centers=memory.origins, places=0 * memory.places)
    first, second = map(reward.track_ids.index, reward.look_alikes[0][:2])
    exchanged = replace(memory, centers=memory.centers.clone(), places=0 * memory.places)
    exchanged.centers[0, [first, second]] = memory.centers[0, [second, first]]
    exchanged.places[0, first], exchanged.places[0, second] = second - first, first - second
    exchanged.centers[0, first, 2] += 0.1
    policy.judge(exchanged)
    assert exchanged.active[0].nonzero().tolist() == [[second]]


def test_a_flat_policy_is_not_told_its_stage():
    layout, worlds = layout_of(ITEMS), arena_of(ITEMS, 2).worlds
    policy = build_policy(GoalBoxes(layout), layout.demos(), worlds.rig, 0, FlatPolicy)
    memory = look(policy, worlds)
    later = replace(memory, stage=memory.stage + 2, record=memory.record + 2)
    assert torch.equal(policy.inputs(memory), policy.inputs(later))


def test_a_flat_policy_learns_what_it_is_paid_for_and_resumes(tmp_path):
    def train(folder, iterations):
        layout, arena = layout_of(REGIONS), arena_of(REGIONS, 16)
        pay = Pay(lambda before, after: after.grasping - 1, enough=0.0)
        lesson = arena.flat(GoalBoxes(layout), layout.demos(), pay).lesson
        trainer = Trainer(
            lesson, tmp_path / folder, Schedule(cool_down=1, max_iterations=iterations)
        )
        trainer.train(1e9, silent)
        return [entry["reward"][0] for entry in trainer.record.history]

    unbroken = train("unbroken", 5)
    assert unbroken[-1] > unbroken[0] + 0.05
    train("resumed", 2)
    assert train("resumed", 5) == pytest.approx(unbroken, abs=0.02)


def test_xirl_learns_from_the_pictures_that_it_is_then_paid_by(monkeypatch):
    from transformers import ResNetConfig, ResNetModel

    small = ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1], layer_type="basic")
    monkeypatch.setattr(xirl, "_pretrained", lambda: ResNetModel(small))
    arena = arena_of(REGIONS, 2)
    videos = list(islice(arena.videos(32, 16), 6))
    with seeded(0):
        reward = xirl.Xirl()
        order = reward.fit(videos, silent, replace(xirl.RECIPE, steps=120, learning_rate=5e-3))
    assert order > 0.7
    assert reward(arena.camera(32)()).tolist() == pytest.approx([-1, -1], abs=0.1)
    assert reward(videos[-1][-1:]) > -0.5
