import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.envs.rendering import Renderer

CAMERA = Camera.looking_at((1.1, -0.5, 0.9), (0.4, 0, 0.1), 96, 72, vertical_fov=0.7)
SHAPES = """
<geom type="box" size=".1 .06 .04" pos=".4 .2 .1" euler="20 30 40"/>
<geom type="capsule" size=".04 .12" pos=".5 -.1 .15" euler="70 10 0"/>
<geom type="cylinder" size=".07 .05" pos=".2 -.1 .1" euler="-20 40 0"/>
<geom type="sphere" size=".07" pos=".55 .1 .12"/>
<geom type="capsule" size=".02" fromto="1.4 -.5 1 .5 .2 .3"/>
<geom type="box" size=".1 .1 .1" pos="1.5 -.8 1.3"/>
"""
BALL = '<geom type="sphere" size=".05" pos=".45 .1 .2" rgba="1 0 0 1"/>'


def scene(geoms):
    floor = '<geom type="plane" size="0 0 1"/>'
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody>{floor}{geoms}</worldbody></mujoco>"
    )
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data, (data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))


def test_depth_agrees_with_mujoco_rays():
    model, data, poses = scene(SHAPES)
    expected, hit = np.zeros((CAMERA.height, CAMERA.width)), np.zeros(1, np.int32)
    met = set()
    for row, column in np.ndindex(expected.shape):
        optical = [(column - CAMERA.cx) / CAMERA.fx, (row - CAMERA.cy) / CAMERA.fy, 1]
        ray = np.array(CAMERA.rotation) @ optical
        expected[row, column] = mujoco.mj_ray(model, data, CAMERA.position, ray, None, 1, -1, hit)
        met.add(hit[0])
    assert met == {0, 1, 2, 3, 4, 5}, "all but the box behind the camera are in view"
    np.testing.assert_allclose(Renderer(model, CAMERA).depth(*poses), expected, atol=1e-4)


def test_a_shape_is_drawn_in_its_colour_where_the_camera_projects_it():
    model, data, poses = scene(BALL)
    camera = CAMERA.scaled(3)
    image = Renderer(model, camera).render(*poses)
    assert (image.shape, image.dtype) == ((216, 288, 3), np.uint8)
    rows, columns = np.nonzero((image[..., 0] > 100) & (image[..., 1] == 0))
    centre = camera.project(data.geom_xpos[1])
    np.testing.assert_allclose([columns.mean(), rows.mean()], centre, atol=0.3)


def test_a_shape_darkens_the_floor_only_near_itself():
    bare, _, bare_poses = scene("")
    model, _, poses = scene(BALL)
    floor = Renderer(bare, CAMERA).render(*bare_poses)[..., 1].astype(int)
    green = Renderer(model, CAMERA).render(*poses)[..., 1]
    rows, columns = np.nonzero((green > 0) & (floor - green > 10))
    assert 10 < len(rows) < 200
    assert np.hypot(*([columns.mean(), rows.mean()] - CAMERA.project((0.45, 0.1, 0)))) < 12


def test_a_frame_does_not_depend_on_the_frames_before():
    model, _, (positions, rotations) = scene(SHAPES)
    renderer = Renderer(model, CAMERA)
    before = renderer.render(positions, rotations)
    positions[2] += (0, 0.1, 0.05)
    rotations[1] = np.eye(3)
    after = renderer.render(positions, rotations)
    assert (after != before).any()
    np.testing.assert_array_equal(after, Renderer(model, CAMERA).render(positions, rotations))


def test_a_shape_that_cannot_be_drawn_is_named_at_the_start():
    model, _, _ = scene('<geom name="egg" type="ellipsoid" size=".1 .2 .3"/>')
    with pytest.raises(OnlookerError, match="egg"):
        Renderer(model, CAMERA)


@pytest.mark.parametrize("setting", [None, "disable"])
def test_rendering_needs_no_screen_or_gl_and_keeps_the_users_setting(setting):
    script = f"""
import os, sys
sys.modules.update(glfw=None, OpenGL=None, cv2=None)
import mujoco, numpy
from onlooker.core.rig import Rig
from onlooker.envs.rendering import Renderer
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody>{BALL}</worldbody></mujoco>')
assert Renderer(model, Rig().camera).render(model.geom_pos, numpy.eye(3)[None]).min() == 0
assert os.environ.get("MUJOCO_GL") == {setting!r}
"""
    screenless = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "MUJOCO_GL"}
    chosen = {"MUJOCO_GL": setting} if setting else {}
    subprocess.run([sys.executable, "-c", script], env=screenless | chosen, check=True)
