from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from onlooker.core.rig import mug_rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.perception.mug.tracker import MugTracker
from onlooker.perception.mug.view import View, render_view

ORIGIN = (0.5, 0.1, -0.2)


def plate():
    """2 cm wide and 7 cm up, from 4 to 8 cm along the base frame's y from the origin."""
    x, y = np.mgrid[-0.0095:0.01:0.001, 0.0405:0.08:0.001].reshape(2, -1)
    return np.c_[x, y, np.full(len(x), 0.07)] + ORIGIN


def test_columns_run_towards_the_handle_and_rows_to_its_left():
    expected = np.zeros((24, 32), np.float32)
    expected[10:14, 16:24] = 0.07
    np.testing.assert_allclose(render_view(plate(), ORIGIN, np.pi / 2, View()), expected)
    expected = np.zeros((10, 4), np.float32)
    expected[4:8, 1:3] = 0.07
    image = render_view(plate(), ORIGIN, 0.0, View((-0.02, 0.02), (0, 0.1), 0.01))
    np.testing.assert_allclose(image, expected)
    assert image.dtype == np.float32


def test_holes_and_stray_points_do_not_show():
    points = plate()
    holed = points[np.abs(points - ORIGIN - (0, 0.06, 0.07)).max(axis=1) > 0.005]
    strays = np.add([(0, 0.047, 0.15), (0.03, 0.01, 0.05), (1, 1, 0.1), (1, 1, 0.1)], ORIGIN)
    np.testing.assert_allclose(
        render_view(np.r_[holed, strays], ORIGIN, np.pi / 2, View()),
        render_view(points, ORIGIN, np.pi / 2, View()),
    )


def test_no_points_give_an_empty_image():
    assert not render_view(np.empty((0, 3)), ORIGIN, 0.0, View()).any()


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    index=st.integers(0, 11),
    inverted=st.booleans(),
    yaw=st.floats(-np.pi, np.pi),
    angle=st.floats(-np.pi, np.pi),
    shift=st.tuples(st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.just(0.0)),
)
def test_moving_the_whole_scene_moves_the_frame_and_not_the_image(
    mugs, index, inverted, yaw, angle, shift
):
    rig, mug = mug_rig(), mugs[index]

    def sighting(turn, shift):
        camera = replace(
            rig.camera,
            position=tuple((turn.apply(rig.camera.position) + shift).tolist()),
            rotation=tuple(map(tuple, turn.as_matrix() @ rig.camera.rotation)),
        )
        position = turn.apply((0.55, 0.05, inverted * mug.height)) + shift
        quat = (turn * Rotation.from_euler("xz", (np.pi * inverted, yaw))).as_quat()[[3, 0, 1, 2]]
        depth = DepthCamera(None, rig, mug.mesh, camera).render(
            np.random.default_rng(index), position, quat
        )
        return MugTracker(camera, 0.0).update(depth, (0, 0, 2), (0, 1, 0, 0))

    turn = Rotation.from_euler("z", angle)
    before, after = sighting(Rotation.identity(), np.zeros(3)), sighting(turn, shift)
    assert after.frame.origin == pytest.approx(turn.apply(before.frame.origin) + shift, abs=0.001)
    assert np.cos(after.frame.yaw - before.frame.yaw - angle) > np.cos(0.025)
    assert after.frame.inverted == before.frame.inverted == inverted
    before, after = (
        render_view(s.points, s.frame.origin, s.frame.yaw, View()) for s in (before, after)
    )
    assert before.max() == pytest.approx(mug.height, abs=0.008)
    assert np.abs(after - before).mean() < 0.1 * before.mean()
