from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import mug_rig
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.grip import grips
from onlooker.envs.mugs.placement import draw_placements
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import wrap, yaw_of

MUGS = generate_mugs(40, seed=11)
UP = torch.tensor([0.0, 0, 1])


def go(worlds, position, quat, grasp, steps):
    for _ in range(steps):
        worlds.step(Command(position, quat, torch.full((worlds.num_worlds,), grasp)))


def go_to(worlds, position, heading, lean):
    """Come down along the fingers, the nearer way round. Returns the hand's orientation."""
    flip = wrap(heading - yaw_of(worlds.scene.arm.quat_wxyz)).abs() > np.pi / 2
    angles = np.stack([np.pi * flip, np.full(len(flip), np.pi), lean, heading], -1)
    turn = Rotation.from_euler("xyz", angles[:, 1:]) * Rotation.from_euler("z", angles[:, :1])
    quat = torch.tensor(np.roll(turn.as_quat(), 1, axis=1)).float()
    back = -torch.tensor(turn.as_matrix()[:, :, 2]).float()
    go(worlds, position + 0.1 * back + 0.04 * UP, quat, False, 24)
    go(worlds, position + 0.05 * back, quat, False, 6)
    go(worlds, position, quat, False, 8)
    return quat


@pytest.mark.parametrize("table_height", [0.0, 0.06])
def test_success_needs_the_handle_ten_centimetres_and_a_second(table_height):
    worlds = MugWorlds(MUGS, 48, rig=replace(mug_rig(), table_height=table_height))
    mug = worlds.mug()
    quat = go_to(worlds, mug.grip, mug.yaw, mug.lean)
    assert (worlds.mug().grip - mug.grip).norm(dim=-1).quantile(0.9) < 0.001
    assert not worlds.pinched().any()
    go(worlds, mug.grip, quat, True, 14)
    go(worlds, mug.grip + 0.08 * UP, quat, True, 16)
    assert worlds.pinched().float().mean() > 0.9 and not worlds.success().any()

    high_for = torch.zeros(48)
    for _ in range(20):
        go(worlds, mug.grip + 0.16 * UP, quat, True, 1)
        high_for = (high_for + 1) * (worlds.lift() >= 0.1)
        assert not (worlds.success() & (high_for < 11)).any()
    assert worlds.success().float().mean() > 0.9
    go(worlds, mug.grip + 0.16 * UP, quat, False, 8)
    assert not worlds.success().any()


def test_a_mug_lifted_by_its_body_is_no_success():
    slim = [mug for mug in generate_mugs(300, seed=3) if mug.profile.max() < 0.035]
    worlds = MugWorlds(slim, 8)
    mug = worlds.mug()
    place = mug.origin + (mug.height[:, None] - 0.02) * UP
    quat = go_to(worlds, place, mug.yaw, 0 * mug.lean)
    go(worlds, place, quat, True, 12)
    go(worlds, place + 0.16 * UP, quat, True, 25)
    assert (worlds.lift() > 0.1).sum() >= 6 and not worlds.success().any()


def test_lift_is_the_height_of_the_meshs_lowest_point():
    worlds, turns = MugWorlds(MUGS, 30), Rotation.random(30, random_state=0)
    first = worlds.model.joint("mug").qposadr[0]
    worlds.physics.qpos[:, first + 2] = 0.3
    worlds.physics.qpos[:, first + 3 : first + 7] = torch.tensor(np.roll(turns.as_quat(), 1, 1))
    worlds.physics.refresh()
    meshes = [np.array(MUGS[index].mesh.vertices) for index in worlds.which]
    lowest = [0.3 + turns[world].apply(mesh)[:, 2].min() for world, mesh in enumerate(meshes)]
    assert np.all(worlds.lift().numpy() < np.add(lowest, 0.002))
    assert worlds.lift().numpy() == pytest.approx(lowest, abs=0.01)


def test_placements_cover_the_area_and_every_direction_in_reach():
    placed = draw_placements(
        grips(MUGS).reshape(-1, 3).repeat(30, 0), mug_rig(), np.random.default_rng(0)
    )
    assert np.ptp(placed.position[:, :2], axis=0) == pytest.approx((0.3, 0.32), abs=0.003)
    assert np.histogram(placed.yaw, 12, (-np.pi, np.pi))[0].min() > 150
    assert 0 < placed.left_out.mean() < 0.03
    with pytest.raises(OnlookerError, match="table_height"):
        MugWorlds(MUGS, 8, rig=replace(mug_rig(), table_height=-0.5))


def test_what_is_called_out_of_reach_is_so_for_the_simulated_arm():
    worlds = MugWorlds(MUGS, 6)
    worlds.physics.qpos[:, worlds.model.joint("mug").qposadr[0]] = -1
    x, lean = torch.tensor([[0.24, 0.33, 0.33, 0.7, 0.79, 0.75], [0, 0, -0.5, 0.15, 0.4, 0]])
    place = torch.stack([x, 0 * x, 0 * x + 0.08], -1)
    go_to(worlds, place, 0 * x, lean)
    arm, approach = worlds.scene.arm, -np.stack([lean.sin(), 0 * x, lean.cos()], -1)
    elbow_free = (arm.joints[:, 3] > -3.05) & (arm.joints[:, 3] < -0.7)
    expected = [False, True, False, True, False, True]
    assert elbow_free.tolist() == expected
    assert mug_rig().arm.can_lift(place.numpy(), approach).tolist() == expected


def test_a_snapshot_carries_the_mug_and_its_dynamics_to_another_world():
    worlds = MugWorlds(MUGS, 16)
    fields = worlds.physics.per_world
    for name in ("geom_size", "body_mass", "geom_friction", "actuator_gainprm"):
        assert len(fields[name].flatten(1).unique(dim=0)) > 8
    assert len(worlds.scene.arm.late_substeps.unique()) > 3
    worlds.restore(torch.ones(16, dtype=torch.bool), worlds.snapshot()[:1].expand(16, -1))
    go(worlds, worlds.mug().origin + 0.03 * UP, worlds.scene.arm.quat_wxyz, False, 20)
    assert (worlds.physics.qpos == worlds.physics.qpos[0]).all()


def test_the_back_ends_agree():
    pytest.importorskip("mujoco_warp")
    threads, warp = (MugWorlds(MUGS, 4, backend=backend) for backend in ("threads", "warp"))
    mug = threads.mug()
    quat = go_to(threads, mug.grip, mug.yaw, mug.lean)
    go(threads, mug.grip, quat, True, 14)
    go(threads, mug.grip + 0.16 * UP, quat, True, 3)
    warp.restore(torch.ones(4, dtype=torch.bool), threads.snapshot().float())
    for worlds in (threads, warp):
        go(worlds, mug.grip + 0.16 * UP, quat, True, 1)
    assert warp.mug().grip.numpy() == pytest.approx(threads.mug().grip.numpy(), abs=0.001)
    assert warp.pinched().all()


def test_gymnasium_shows_the_mug_in_depth():
    envs = gymnasium.make_vec("onlooker/mug-v0", 2)
    observation, _ = envs.reset(seed=0)
    mug, camera = envs.unwrapped._worlds.mug(), mug_rig().camera
    for depth, grip in zip(observation["depth"], mug.grip.numpy(), strict=True):
        column, row = camera.project(grip).astype(int)
        near = depth[row - 12 : row + 12, column - 12 : column + 12]
        distance = (grip - camera.position) @ np.array(camera.rotation)[:, 2]
        assert np.abs(near - distance).min() < 0.02
