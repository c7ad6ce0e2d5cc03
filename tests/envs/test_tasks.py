"""What holds for every task on the Panda's table, and each one's true test."""

from functools import cache
from types import SimpleNamespace

import mujoco
import pytest
import torch

from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import TASKS, make_task

WORLDS = 8


@cache
def scripted(name):
    """Each record is (steps, worlds, ...)."""
    simulation = Simulation(make_task(name), WORLDS, seed=2)
    task, scene, script = simulation.task, simulation.scene, Script(simulation.scene)
    task.demonstrate(scene, script)
    records = []
    for step in range(int(script.seconds.max() / simulation.period) + 1):
        written = task.written_steps(scene)
        record = {
            "milestones": torch.stack(list(task.milestones(scene).values()), -1),
            "done": torch.stack([part.done for part in written], -1),
            "left": torch.stack([part.left for part in written], -1),
            "size": simulation.graph().size,
        }
        records.append(record)
        simulation.step(script.command(step * simulation.period))
    columns = {name: torch.stack([record[name] for record in records]) for name in records[0]}
    return SimpleNamespace(simulation=simulation, end=simulation.snapshot(), **columns)


@pytest.mark.parametrize("name", TASKS)
def test_starts_vary_and_touch_nothing(name):
    starts = Simulation(make_task(name), 400)
    model, state = starts.model, mujoco.MjData(starts.model)
    for world in range(starts.num_worlds):
        for field in ("qpos", "mocap_pos", "mocap_quat"):
            getattr(state, field)[:] = getattr(starts.physics, field)[world].numpy()
        mujoco.mj_fwdPosition(model, state)
        touching = {model.body(body).name for body in model.geom_bodyid[state.contact.geom].flat}
        assert not any(body.startswith("panda_") for body in touching)
        assert (state.contact.dist > -1e-6).all()
    for thing in starts.task.objects:
        assert starts.scene.position(thing.name)[:, :2].std(0).norm() > 0.02
    assert not starts.success().any()


@pytest.mark.parametrize("name", TASKS)
def test_the_expert_meets_the_milestones_in_order_and_succeeds(name):
    run = scripted(name)
    assert not run.simulation.spoiled.any()
    assert not run.milestones[0].any()
    assert run.milestones[-1, :, -1].all()
    assert (run.milestones.int().argmax(0).diff(dim=-1) > 0).all()
    assert len(run.milestones) < 0.9 * run.simulation.step_limit


@pytest.mark.parametrize("name", TASKS)
def test_the_written_steps_follow_the_expert(name):
    run = scripted(name)
    assert run.done.any(0).all()
    assert (run.left.amin(0) < 0.6 * run.left.amax(0)).float().mean() > 0.7


@pytest.mark.parametrize("name", ["shoes-in", "shoes-out", "empty-container"])
def test_any_look_alike_may_go_first(name):
    run = scripted(name)
    placed_at = run.done.int().argmax(0)[:, name.startswith("shoes") :]
    assert len(placed_at.argmin(1).unique()) == placed_at.shape[1]
    labels = [node.label for node in run.simulation.nodes]
    assert labels[-2] == labels[-3]


def test_a_lids_box_grows_as_it_tilts():
    run = scripted("shoes-in")
    angle, size = run.simulation.scene.joint("lid"), run.size[-20:, :, 1].median(0).values
    assert (angle > 1.8).all()
    assert size[:, 2] == pytest.approx(0.19 * angle.sin() - 0.008 * angle.cos(), abs=0.005)
    assert size[:, 1] == pytest.approx(0.008 * angle.sin() - 0.19 * angle.cos(), abs=0.005)


@pytest.mark.parametrize(
    ("name", "body", "beside", "offset", "succeeds"),
    [
        ("umbrella", "umbrella", "stand", (0, 0, 0.11), False),  # its tip is below the rim
        ("umbrella", "umbrella", "stand", (0.3, 0, 0.2), False),  # thrown
        ("rubbish", "rubbish", "bin", (0.05, -0.05, -0.02), True),
        ("rubbish", "rubbish", "bin", (0.1, 0, -0.03), False),
        ("rubbish", "rubbish", "bin", (0.076, 0, 0.07), False),  # on the rim
        ("rubbish", "tomato 2", "bin", (0, 0, 0), False),
        ("shoes-in", "shoe 1", "box", (0.12, 0, 0), True),
        ("shoes-in", "shoe 2", "box", (0, -0.15, -0.007), False),
        ("shoes-in", "shoe 2", "box", (0, 0, 0.04), False),  # on the other shoe
        ("shoes-out", "shoe 1", "mat", (-0.13, 0.05, 0.022), True),
        ("shoes-out", "shoe 1", "mat", (-0.17, 0, 0.02), False),
        ("shoes-out", "shoe 2", "box", (0, 0, 0), False),
        ("empty-container", "item 3", "red bin", (0.07, 0.07, 0), True),
        ("empty-container", "item 3", "blue bin", (0, 0, 0), False),
        ("empty-container", "item 1", "tray", (0, 0, 0.01), False),
    ],
)
def test_success_tells_near_misses_apart(name, body, beside, offset, succeeds):
    simulation = Simulation(make_task(name), WORLDS)
    simulation.restore(torch.ones(WORLDS, dtype=torch.bool), scripted(name).end)
    scene, yaw = simulation.scene, simulation.scene.yaw(beside)
    scene.place(body, scene.position(beside) + turn(scene.point(*offset), yaw), yaw)
    simulation.physics.refresh()
    assert (simulation.success() == succeeds).all()
