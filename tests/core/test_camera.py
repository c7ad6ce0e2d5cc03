import math

import numpy as np
import pytest

from onlooker.core.camera import Camera

CAMERA = Camera.looking_at((2, 0, 1), (0, 0, 1), 640, 480, vertical_fov=math.pi / 2)


def test_pixels_run_right_and_down_from_the_top_left():
    assert CAMERA.project((0, 0, 1)) == pytest.approx([319.5, 239.5])
    assert CAMERA.project((0, 0, 3)) == pytest.approx([319.5, -0.5])
    assert CAMERA.project((0, 1, 1)) == pytest.approx([439.5, 239.5])


def test_an_oblique_camera_is_level_and_centred_on_its_target():
    camera = Camera.looking_at((1.1, -0.5, 0.6), (0.4, 0.1, 0.1), 320, 200, vertical_fov=0.7)
    rotation = np.array(camera.rotation)
    assert rotation @ rotation.T == pytest.approx(np.eye(3))
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation[2, 0] == pytest.approx(0)
    assert camera.project((0.4, 0.1, 0.1)) == pytest.approx([159.5, 99.5])


def test_scaling_keeps_the_view():
    points, small = np.random.default_rng(0).uniform(-1, 1, (4, 5, 3)), CAMERA.scaled(0.25)
    assert (small.width, small.height) == (160, 120)
    assert small.project(points) + 0.5 == pytest.approx((CAMERA.project(points) + 0.5) / 4)
