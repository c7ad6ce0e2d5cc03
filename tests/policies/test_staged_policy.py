import pytest
import torch

from onlooker.core.rig import BoxNoise, Rig
from onlooker.core.stages import Segment, Stage
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.manipulation.building import build_policy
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
