from dataclasses import replace

import pytest
import torch

from onlooker.core.rig import BoxNoise, Rig
from onlooker.core.stages import Segment, Stage
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.manipulation.building import build_policy
from onlooker.policies.manipulation.ledger import DONE
from onlooker.policies.manipulation.shaping import crowding, stage_reward
from onlooker.policies.manipulation.sight import Sight


class AlwaysDone(torch.nn.Module):
    track_ids, stages, look_alikes = ("cabinet", "cube"), (Stage("cube", "cabinet"),), ()

    def forward(self, center, size, quat_wxyz):
        progress = torch.ones_like(center[:, :1, 0])
        return progress, progress > 0

    def beyond_goals(self, center, quat_wxyz):
        return torch.zeros_like(center[:, :1, 0])


@pytest.mark.parametrize("depth", [0.0, 1e-5])
def test_an_object_comes_to_rest_before_a_camera_without_depth_noise(depth):
    rig = Rig(box_noise=BoxNoise(lateral=0.0002, depth=depth))
    simulation = Simulation(make_task("drawer"), 4, rig=rig)
    shown = simulation.graph().map(torch.Tensor.numpy)
    policy = build_policy(AlwaysDone(), [(shown, [Segment(0, 0, 4, 4)])], rig, seed=0)
    look, memory = Sight(policy, simulation), policy.recall(torch.zeros(4, policy.width))
    for _ in range(6):
        memory = look(look(memory))  # A camera may repeat a frame.
        simulation.end_period()
    assert memory.pack().isfinite().all()
    assert (memory.settled > 0.9).all()


@pytest.mark.parametrize(
    ("anchor", "raised", "above"), [("red bin", 0, 1), ("item 1", 0, 0), ("red bin", 0.035, 0)]
)
def test_a_look_alike_is_kept_off_one_that_is_done_unless_it_belongs_on_it(anchor, raised, above):
    reward, items = AlwaysDone(), ("item 1", "item 2", "item 3")
    reward.track_ids, reward.look_alikes = ("red bin", *items), (items,)
    reward.stages = (Stage("item 1", "red bin"), Stage("item 2", anchor))
    reward.beyond_goals = lambda center, _: torch.zeros(len(center), 2)
    shown = Simulation(make_task("empty-container"), 4).graph().map(torch.Tensor.numpy)
    shown.center[:, shown.index("item 2"), 2] += raised
    policy = build_policy(reward, [(shown, [Segment(0, 0, 4, 4)] * 2)], Rig(), seed=0)
    memory = policy.recall(torch.zeros(4, policy.width))
    memory.sizes[:], memory.record[:, :2], memory.centers[:, 3, 0] = 0.04, DONE, 0.2
    # Above the one that is done, half its room away, clear of it, and above the one that waits.
    memory.centers[:, 2] = torch.tensor([[x, 0, 0.1] for x in (0, 0.03, 0.07, 0.2)])
    target = policy.targets(replace(memory, stage=torch.ones(4)))
    assert crowding(memory, target).tolist() == pytest.approx([above, above / 2, 0, 0])
    none_done = replace(memory, record=0 * memory.record)
    lost = stage_reward(memory, none_done, target) - stage_reward(memory, memory, target)
    assert (lost > 0).tolist() == [bool(above)] * 2 + [False] * 2


def test_look_alikes_aim_for_places_apart_where_their_mean_goals_coincide():
    reward, items = AlwaysDone(), ("item 1", "item 2")
    reward.track_ids, reward.look_alikes = ("red bin", *items), (items,)
    reward.stages = tuple(Stage(item, "red bin") for item in items)
    reward.beyond_goals = lambda center, _: torch.zeros(len(center), 2)
    simulation, demos = Simulation(make_task("empty-container"), 4), []
    for side in (1, -1):
        shown = simulation.graph().map(torch.Tensor.numpy)
        for item, x in zip(items, (0.04 * side, -0.04 * side), strict=True):
            shown.center[:, shown.index(item)] = shown.center[:, shown.index("red bin")]
            shown.center[:, shown.index(item), 0] += x
        demos.append((shown, [Segment(0, 0, 4, 4)] * 2))
    policy = build_policy(reward, demos, Rig(), seed=0)
    at_the_middle = replace(policy.recall(torch.zeros(2, policy.width)), stage=torch.arange(2.0))
    assert policy.targets(at_the_middle).to_goal[:, 0].tolist() == pytest.approx([0.04, -0.04])
