import math

import numpy as np
import pytest
import torch

from onlooker.core.errors import OnlookerError
from onlooker.envs.expert import demonstrate
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task


@pytest.fixture(scope="module")
def starts(task):
    return Simulation(task, 1000)


def half_range(values):
    return (values.amax(0) - values.amin(0)) / 2


def test_placements_vary_as_stated(starts):
    scene = starts.scene
    cabinet, yaw = scene.position("cabinet"), scene.yaw("cabinet")
    cube = turn(scene.position("cube") - cabinet, -yaw)
    assert (half_range(cabinet[:, :2]) > 0.049).all()
    assert half_range(yaw) > math.radians(14.8)
    assert (half_range(cube[:, :2]) > 0.049).all()
    assert (wrap(scene.yaw("cube") - yaw).histc(12, -math.pi, math.pi) > 50).all()
    assert (half_range(scene.arm.position) > 0.05).all()
    on_the_left = turn(scene.position("distractor") - cabinet, -yaw)[:, 1] > 0
    assert 0.4 < on_the_left.float().mean() < 0.6


def test_demonstrations_differ(task):
    episodes = demonstrate(task, seed=0)
    first, second = next(episodes), next(episodes)
    assert len(first.graph) == len(first.geom_xpos) == len(first.geom_xmat)
    assert np.abs(first.graph.center[0] - second.graph.center[0]).max() > 0.02
    # Each frame has poses of its own, and is not a view of the live ones.
    assert np.abs(first.geom_xpos[0] - first.geom_xpos[-1]).max() > 0.05


@pytest.mark.parametrize(
    ("change", "succeeds"),
    [
        ({}, True),
        ({"open": 0.008}, True),
        ({"cube": (0.06, -0.08, 0)}, True),
        ({"open": 0.015}, False),
        ({"cube": (0, 0, 0.063)}, False),  # on top of the cabinet
        ({"cube": (0, 0, -0.05)}, False),  # under the drawer
        ({"cube": (0, 0.16, -0.02)}, False),  # beside it
        ({"cube": (0.12, 0.05, -0.02)}, False),  # against its front
        ({"speed": (0.05, 0, 0, 0, 0, 0)}, False),
        ({"speed": (0, 0, 0, 0, 0, 1)}, False),
    ],
    ids=str,
)
def test_success_tells_near_misses_apart(task, shown, resume, change, succeeds):
    simulation = resume(shown.snapshot[-1])
    scene, physics, model = simulation.scene, simulation.physics, simulation.model
    physics.qpos[:, model.joint("drawer").qposadr[0]] = change.get("open", 0)
    physics.refresh()
    yaw, offset = scene.yaw("drawer"), scene.point(*change.get("cube", (0, 0, 0)))
    scene.place("cube", scene.position("drawer") + turn(offset, yaw), yaw)
    first = model.body("cube").dofadr[0]
    physics.qvel[:, first : first + 6] = torch.tensor(change.get("speed", 0))
    physics.refresh()
    assert (task.success(scene) == succeeds).all()


def test_a_cube_still_in_the_hand_is_not_put_away(shown):
    held_inside = shown.grasp & (shown.cube[..., 2] < 0.05) & (shown.opening > 0.035)
    held_inside &= (shown.position - shown.cube).norm(dim=-1) < 0.02
    assert held_inside.any(0).all()
    assert not shown.milestones[..., 1][held_inside].any()


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(OnlookerError, match=r"'drawr'.*drawer"):
        make_task("drawr")
