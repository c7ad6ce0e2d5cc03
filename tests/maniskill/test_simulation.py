import json
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch

from onlooker.envs.maniskill import expert
from onlooker.envs.maniskill.simulation import ManiSkillSimulation
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, yaw_of


def reach(simulation, position, steps, yaw=0.0):
    worlds = simulation.num_worlds
    command = Command(position, downward_quat(torch.full((worlds,), yaw)), torch.ones(worlds) > 0)
    for _ in range(steps):
        simulation.step(command)
    return simulation.graph()


def push(simulation):
    cube = simulation.graph().center[:, 0]
    for x, z, steps in ((-0.05, 0.05, 12), (-0.05, 0, 6), (0.02, 0, 8)):
        graph = reach(simulation, cube + torch.tensor([x, 0, z]), steps)
    return graph, graph.center[:, 0] - cube


def test_the_hand_goes_where_it_is_sent():
    place = torch.tensor([[0.45, -0.2, 0.25]])
    graph = reach(ManiSkillSimulation("PushCube-v1", 1, practice=True), place, 35, yaw=0.6)
    torch.testing.assert_close(graph.center[:, -1], place, atol=1e-3, rtol=0)
    assert float(yaw_of(graph.quat_wxyz[0, -1])) == pytest.approx(0.6, abs=0.01)
    assert graph.size[0, -1, 1] < 1e-3


def test_practice_moves_as_maniskill_s_own_step_does_and_has_no_success_test():
    own, bare = (ManiSkillSimulation("PushCube-v1", 2, seed=4, practice=p) for p in (False, True))
    (wanted, moved), (got, _) = push(own), push(bare)
    assert (moved[:, 0] > 0.03).all()
    torch.testing.assert_close(got.center, wanted.center, atol=1e-3, rtol=0)
    assert own.instances[0].env.elapsed_steps == 26
    assert bare.instances[0].env.elapsed_steps == 0
    with pytest.raises(RuntimeError, match="no success test"):
        bare.success()


@pytest.mark.parametrize("practice", [False, True])
def test_a_snapshot_continues_in_another_world(practice):
    simulation = ManiSkillSimulation("PushCube-v1", 2, practice=practice)
    before = reach(simulation, torch.tensor([[0.5, 0.2, 0.2], [0.6, -0.2, 0.1]]), 4)
    simulation.restore(torch.tensor([False, True]), simulation.snapshot().flip(0))
    torch.testing.assert_close(simulation.graph().center, before.center[[0, 0]])
    after = reach(simulation, torch.tensor([[0.5, 0.0, 0.1]] * 2), 3)
    torch.testing.assert_close(after.center[1], after.center[0], atol=1e-4, rtol=0)
    simulation.reset(torch.tensor([True, False]))
    assert simulation.steps.tolist() == [0, 7]
    torch.testing.assert_close(simulation.graph().center[1], after.center[1])


@pytest.mark.parametrize(
    ("env_id", "end", "within"),
    [
        ("PushCube-v1", (0, 0, 0.02), 0.1),
        ("PickCube-v1", (0, 0, 0), 0.025),
        ("StackCube-v1", (0, 0, 0.04), 0.02),
    ],
)
def test_the_scripted_demonstrator_does_the_task(env_id, end, within, monkeypatch):
    monkeypatch.setattr(expert, "_BATCH", 1)
    (graph,) = islice(expert.demonstrate(env_id, 0), 1)
    first, last = np.linalg.norm(graph.center[[0, -1], 0] - graph.center[[0, -1], 1] - end, axis=1)
    assert last < within < first


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_gpu_physics_trains(tmp_path):
    """In a process of its own, since PhysX must choose the GPU before its first scene."""
    teach = ["teach", "maniskill:PushCube-v1", "--device", "cuda", "--json", "--out", tmp_path]
    printed = subprocess.check_output([sys.executable, "-m", "onlooker", *teach])
    assert json.loads(printed)["success_rate"] >= 0.9
