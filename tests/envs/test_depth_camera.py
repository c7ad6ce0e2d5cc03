from dataclasses import replace

import mujoco
import numpy as np
import pytest
import trimesh

from onlooker.core.rig import mug_rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.rendering import Renderer

RIG = mug_rig()
BLOCK = trimesh.creation.box((0.1, 0.06, 0.08))
POSITION, QUAT = (0.5, 0.05, 0.07), (0.8, 0.2, 0.4, 0.4)
SCENE = """<mujoco><worldbody><geom type="plane" size="2 2 1"/>
  <geom type="capsule" size="0.02" fromto="0.4 0 0.3 0.7 0.1 0.2"/>
  <geom type="cylinder" size="0.04 0.05" pos="0.4 -0.2 0.05"/>
  <body name="{name}" pos="0.5 0.05 0.07" quat="0.8 0.2 0.4 0.4"><geom {geom}/></body>
</worldbody></mujoco>"""


def scene(name="mug", geom='size="0.15"'):
    model = mujoco.MjModel.from_xml_string(SCENE.format(name=name, geom=geom))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return model, (data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))


def test_the_mesh_is_drawn_in_place_of_the_mugs_geoms():
    model, poses = scene()
    image = DepthCamera(model, RIG, BLOCK).render(None, POSITION, QUAT, *poses)
    model, poses = scene("block", 'type="box" size="0.05 0.03 0.04"')
    expected = 1000 * Renderer(model, RIG.camera).depth(*poses)
    assert image.dtype == np.uint16
    assert (np.abs(image - expected) > 0.51).sum() <= 2


@pytest.mark.parametrize("window", [np.s_[200:280, 300:400], np.s_[:50, 600:], np.s_[9:9, :]])
def test_a_window_is_a_part_of_the_whole_image(window):
    model, poses = scene()
    camera = DepthCamera(model, RIG, BLOCK)
    expected = np.zeros((480, 640))
    expected[window] = camera.render(None, POSITION, QUAT, *poses)[window]
    assert np.array_equal(camera.render(None, POSITION, QUAT, *poses, window), expected)


@pytest.mark.parametrize(
    "pose",
    [
        ((0.501, 0.05, 0.07), QUAT),
        (POSITION, (0.8, 0.4, 0.2, 0.4)),
        ((0.5, 0.44, 0.07), QUAT),
        ((0.5, 2.0, 0.07), QUAT),
        ((1.5, 0.0, 2.0), QUAT),
    ],
)
def test_a_moved_mug_is_drawn_again_even_out_of_sight(pose):
    camera = DepthCamera(None, RIG, BLOCK)
    before = camera.render(None, POSITION, QUAT)
    after = camera.render(None, *pose)
    assert np.array_equal(after, DepthCamera(None, RIG, BLOCK).render(None, *pose))
    assert not np.array_equal(after, before)


def test_the_bare_table_is_at_the_rigs_height():
    image = DepthCamera(None, replace(RIG, table_height=0.05), None).render(None)
    assert image[240, 320] == pytest.approx(1000 * np.hypot(0.22, 0.75), abs=1)


@pytest.mark.parametrize(("table_height", "spread"), [(0.05, 1.7), (-0.7, 6.8)])
def test_noise_grows_with_range_and_is_shared_by_neighbours(table_height, spread):
    camera, rng = DepthCamera(None, replace(RIG, table_height=table_height), None), seeded(0)
    images = np.array([camera.render(rng)[200:280] for _ in range(8)], float)
    errors = np.where(images > 0, images - camera.render(None)[200:280], np.nan)
    assert np.nanstd(errors) == pytest.approx(spread, rel=0.1)
    assert 0.3 < np.nanmean(errors[..., 1:] * errors[..., :-1]) / np.nanvar(errors) < 0.6
    assert abs(np.nanmean(errors[1:] * errors[:-1]) / np.nanvar(errors)) < 0.05
    assert 0.003 < (images == 0).mean() < 0.03


def test_edges_drop_out_and_fly():
    camera = DepthCamera(None, RIG, BLOCK)
    clean = camera.render(None, POSITION, QUAT).astype(int)
    edge = np.abs(np.diff(clean, append=clean[:, -1:])) > 40
    noisy = np.array([camera.render(seeded(seed), POSITION, QUAT) for seed in range(8)])
    flying = (noisy > 0) & (np.abs(noisy - clean) > 15)
    assert 0.25 < (noisy[:, edge] == 0).mean() < 0.45
    assert 0.01 < flying[:, edge].mean() < 0.06
    assert np.array_equal(noisy[0], camera.render(seeded(0), POSITION, QUAT))


def seeded(seed):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("step", [0.0014, 0.0025, 0.004])
def test_quantisation_keeps_the_scale(step):
    coarse = replace(RIG, depth_noise=replace(RIG.depth_noise, step=step))
    image, exact = (DepthCamera(None, rig, None).render(None) for rig in (coarse, RIG))
    assert np.abs(image.astype(int) - exact).max() <= 500 * step + 1
