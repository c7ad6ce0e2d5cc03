import pytest
import torch

from onlooker.core.rig import BoxNoise, Rig
from onlooker.core.scene_graph import NodeState
from onlooker.envs.rotations import wrap, yaw_of
from onlooker.envs.simulation import Simulation


def test_boxes_have_the_rigs_noise(task, hold):
    simulation = Simulation(task, 2000)
    simulation.step(hold(simulation))
    scene, noise = simulation.scene, simulation.rig.box_noise
    graph = simulation.graph().select(["cabinet"])
    seen = graph.state[:, 0] == NodeState.SEEN
    truth = scene.position("cabinet")[seen]
    error = graph.center[seen, 0] - truth
    sight = torch.nn.functional.normalize(truth - torch.tensor(simulation.rig.camera.position))
    along = (error * sight).sum(-1, keepdim=True)

    def spread(values):
        return values.square().mean().sqrt().item()

    assert spread(along) == pytest.approx(noise.depth, rel=0.06)
    assert spread(error - along * sight) * 1.5**0.5 == pytest.approx(noise.lateral, rel=0.06)
    turned = wrap(yaw_of(graph.quat_wxyz[:, 0]) - scene.yaw("cabinet"))[seen]
    assert spread(turned) == pytest.approx(noise.yaw, rel=0.06)
    size_error = graph.size[seen, 0] - torch.tensor(task.objects[0].size)
    assert spread(size_error) == pytest.approx(noise.size, rel=0.06)
    assert (~seen).float().mean() == pytest.approx(noise.dropout, abs=0.01)


def test_the_hand_is_exact(task, hold):
    simulation = Simulation(task, 4)
    for _ in range(8):
        simulation.step(hold(simulation, grasp=True))
    hand, arm = simulation.graph().select(["hand"]), simulation.scene.arm
    assert hand.center[:, 0].equal(arm.position)
    assert hand.quat_wxyz[:, 0].equal(arm.quat_wxyz)
    assert hand.size[:, 0, 1].equal(arm.opening)


def test_a_hidden_cube_rides_in_the_closing_drawer(shown):
    cubes = [graph.select(["cube"]) for graph in shown.graphs]
    hidden = torch.stack([cube.state[:, 0] for cube in cubes]) == NodeState.INFERRED
    last_seen = (~hidden).cumsum(0).argmax(0)
    assert hidden[-1].all()
    travel = (shown.cube[last_seen, range(shown.worlds)] - shown.cube[-1]).norm(dim=-1)
    assert travel.median() > 0.03
    assert (cubes[-1].center[:, 0] - shown.cube[-1]).norm(dim=-1).max() < 0.02
    assert cubes[-1].confidence.max() < cubes[0].confidence.min()


def test_a_hidden_cube_follows_the_hand(shown, resume, hold):
    rows = shown.snapshot[shown.lifted.int().argmax(0), range(shown.worlds)]
    simulation = resume(rows, rig=Rig(box_noise=BoxNoise(dropout=1.0)))
    command = hold(simulation, grasp=True)
    for _ in range(15):
        simulation.step(command._replace(position=command.position + torch.tensor([0, -0.1, 0.1])))
    cube, truth = simulation.graph().select(["cube"]), simulation.scene.position("cube")
    assert (cube.state == NodeState.INFERRED).all()
    assert (truth - command.position).norm(dim=-1).min() > 0.12
    assert (cube.center[:, 0] - truth).norm(dim=-1).max() < 0.015


def test_a_hidden_cube_that_nothing_holds_stays_put(task, hold):
    simulation = Simulation(task, 16, rig=Rig(box_noise=BoxNoise(dropout=1.0)))
    before, command = simulation.graph().select(["cube"]).center, hold(simulation)
    for _ in range(5):
        simulation.step(command._replace(position=command.position + 0.1))
    assert simulation.graph().select(["cube"]).center.equal(before)
