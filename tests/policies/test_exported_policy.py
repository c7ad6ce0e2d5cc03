from dataclasses import replace

import numpy as np
import pytest
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NODE_FIELDS, Node, NodeState
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.evaluation import evaluate_policy, run_policy
from onlooker.policies.library import find_policy
from onlooker.policies.manipulation.export import export_policy
from onlooker.runtime.policy import Policy


@pytest.fixture(scope="module")
def bundled():
    return Policy(find_policy("drawer"))


def numpy_graph(simulation):
    return simulation.graph().map(lambda array: array.numpy())


def test_the_file_alone_acts_as_the_trained_policy_does(new_policy, tmp_path):
    trained = new_policy()
    trained.model.normalizer.mean.uniform_(-1, 5)
    trained.model.normalizer.variance.uniform_(0.01, 4)
    trained.model.actor.weights[-1].data *= 20
    export_policy(trained, tmp_path / "policy.onnx", "drawer", {})
    assert [path.name for path in tmp_path.iterdir()] == ["policy.onnx"]
    assert b"staged_policy.py" not in (tmp_path / "policy.onnx").read_bytes()

    exported, simulation = Policy(tmp_path / "policy.onnx"), Simulation(make_task("drawer"), 100)
    state, learned_steps = exported.initial_state(100), 0
    for _ in range(40):
        graph = simulation.graph()
        with torch.no_grad():
            arrays = (graph.center, graph.size, graph.quat_wxyz, graph.state, torch.tensor(state))
            position, quat, grasp, *_, expected_state = trained(*arrays)
        action, state = exported.act(numpy_graph(simulation), state)
        assert action.position == pytest.approx(position.numpy(), abs=1e-5)
        assert action.quat_wxyz == pytest.approx(quat.numpy(), abs=1e-5)
        assert (action.grasp == grasp.numpy()).all()
        assert state == pytest.approx(expected_state.numpy(), abs=1e-4)
        learned_steps += (~action.planned).sum()
        simulation.step(Command(position, quat, grasp))
    assert learned_steps > 1000


def test_the_bundled_policy_succeeds(bundled):
    found = evaluate_policy(bundled, episodes=200, seed=12345)
    assert found.success_rate >= 0.95
    assert found.interval[0] < found.success_rate <= found.interval[1]


def test_success_is_the_tasks_judgement_and_not_the_policys(lowering_policy):
    found = evaluate_policy(Policy(lowering_policy), episodes=10, seed=0)
    assert (found.stages[0].rate, found.success_rate) == (1, 0)


def test_planned_moves_never_grasp_or_carry(bundled):
    simulation = Simulation(make_task("drawer"), 32, seed=3)
    scene, before, carried = simulation.scene, None, torch.zeros(32, 2, 3)
    for action in run_policy(bundled, simulation):
        places = torch.stack([scene.position("cube"), scene.position("drawer")], 1)
        if before is not None:
            carried += (places - before) * torch.tensor(action.planned)[:, None, None]
        assert not (action.planned & action.grasp & (scene.arm.opening.numpy() > 0.075)).any()
        before = places
    assert carried.norm(dim=-1).mean() < 0.005


def test_a_stage_that_is_undone_is_done_again(bundled):
    simulation = Simulation(make_task("drawer"), 32, seed=4)
    slide = simulation.physics.qpos[:, simulation.model.joint("drawer").qposadr[0]]
    pushed = np.zeros(32, bool)
    for action in run_policy(bundled, simulation):
        clear = simulation.scene.arm.position[:, 2].numpy() > 0.12
        now = (action.stage == 1) & action.planned & clear & ~pushed
        slide[torch.tensor(now)] = 0
        pushed |= now
    assert pushed.mean() > 0.9
    assert simulation.task.success(simulation.scene).float().mean() > 0.9


def test_objects_match_by_name_and_others_are_ignored(bundled):
    graph = numpy_graph(Simulation(make_task("drawer"), 3))
    shuffled = graph.select(graph.track_ids[::-1])
    more = {
        n: np.concatenate([getattr(shuffled, n)[:, 1:2], getattr(shuffled, n)], 1)
        for n in NODE_FIELDS
    }
    crowded = replace(shuffled, nodes=(Node("ball", "ball"), *shuffled.nodes), **more)
    state = bundled.initial_state(3)
    assert (bundled.act(crowded, state)[1] == bundled.act(graph, state)[1]).all()
    with pytest.raises(OnlookerError, match="no 'cube'"):
        bundled.act(graph.select([name for name in graph.track_ids if name != "cube"]), state)
    with pytest.raises(OnlookerError, match="2d"):
        bundled.act(replace(graph, space="2d"), state)


def test_a_gap_is_bridged_but_cannot_start_an_episode(bundled):
    graph = numpy_graph(Simulation(make_task("drawer"), 1))
    gap = graph.map(np.copy)
    gap.state[:, graph.index("drawer")] = NodeState.ABSENT
    gap.center[:, graph.index("drawer")] = np.nan
    with pytest.raises(OnlookerError, match="no box for drawer"):
        bundled.act(gap, bundled.initial_state())
    _, state = bundled.act(graph, bundled.initial_state())
    bridged, seen = bundled.act(gap, state)[0], bundled.act(graph, state)[0]
    assert bridged.position == pytest.approx(seen.position, abs=1e-6)
    assert bridged.progress == pytest.approx(seen.progress, abs=1e-6)
