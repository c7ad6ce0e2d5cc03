import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.mug_frame import ABOVE, RIG, SIDE, Table
from onlooker.core.errors import OnlookerError
from onlooker.envs.depth_camera import DepthCamera
from onlooker.perception.mug.frame import NoMug
from onlooker.perception.mug.search import find_mug

CAMERA = RIG.camera


@pytest.fixture
def table(mugs):
    return Table(mugs[0], 0.5, 0.1, 1.0, inverted=False)


def assert_right(table, frame, millimetres=3):
    axis, yaw, wrong_way_up = table.errors(frame)
    assert axis < millimetres and yaw < 5 and not wrong_way_up
    assert frame.height == pytest.approx(table.mug.height, abs=0.004)
    assert frame.radius == pytest.approx(table.mug.profile.max(), abs=0.006)
    assert 0.3 < frame.confidence <= 1


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize(("eye", "millimetres"), [(ABOVE, 3), (SIDE, 5)])
def test_mugs_are_found_beside_the_arm(mugs, rng, inverted, eye, millimetres):
    for mug in mugs:
        table = replace(Table.at_random(mug, rng, eye), yaw=rng.uniform(-2, 1), inverted=inverted)
        assert_right(table, find_mug(table.depth(rng), table.camera, 0.0), millimetres)


def test_other_things_are_ignored(mugs, rng):
    for mug in mugs:
        table = Table.at_random(mug, rng)
        table.clutter(rng)
        assert_right(table, find_mug(table.depth(rng), table.camera, 0.0))


def test_the_table_may_be_at_any_height_and_the_calibration_a_little_off(table, rng):
    tilted = Rotation.from_euler("x", 1, degrees=True).as_matrix() @ CAMERA.rotation
    camera = replace(CAMERA, position=(0.75, 0.0, 0.604), rotation=tuple(map(tuple, tilted)))
    frame = find_mug(table.depth(rng), camera, -0.2)
    assert frame.origin == pytest.approx((0.5, 0.112, -0.2), abs=0.003)
    assert frame.yaw == pytest.approx(1.0, abs=0.08)


def test_units_and_invalid_values_give_one_frame(table, rng):
    depth = table.depth(rng)
    depth[rng.random(depth.shape) < 0.1] = 0
    invalid = rng.choice([np.nan, np.inf, -np.inf, 0, -1], depth.shape)
    expected = find_mug(depth, CAMERA, 0.0)
    assert_right(table, expected)
    metres = np.where(depth > 0, depth / 1000, invalid).astype(np.float32)
    for frame in (find_mug(metres, CAMERA, 0.0), find_mug(depth / 1, CAMERA, 0.0, unit="mm")):
        assert frame.origin == pytest.approx(expected.origin, abs=2e-4)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda depth: depth, {"unit": "m"}, "implausible.*Set the depth unit to 'mm'"),
        (lambda depth: depth / 1, {}, "implausible.*Set the depth unit to 'mm'"),
        (lambda depth: depth / 1000, {"unit": "mm"}, "implausible.*Set the depth unit to 'm'"),
        (lambda depth: depth, {"unit": "cm"}, "not a depth unit"),
        (lambda depth: depth[::2, ::2], {}, r"\(240, 320\).*camera.width"),
        (lambda depth: depth, {"table_height": 0.03}, "height of -?0.000 m.*table_height"),
        (lambda depth: depth, {"table_height": -0.03}, "height of -?0.000 m.*table_height"),
        (lambda depth: depth[::-1], {"table_height": -0.3}, "no level table.*camera's pose"),
    ],
)
def test_implausible_depth_is_refused(table, rng, spoil, options, message):
    with pytest.raises(OnlookerError, match=message):
        find_mug(spoil(table.depth(rng)), CAMERA, **{"table_height": 0.0, **options})


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (None, "table is empty"),
        (trimesh.creation.annulus(0.036, 0.04, 0.1), r"\(0.50, 0.10\) m shows no handle"),
        (trimesh.creation.cylinder(0.035, 0.1), "shows no handle"),
        (trimesh.creation.box((0.06, 0.09, 0.1)), "shape of a mug"),
    ],
)
def test_what_is_no_mug_is_refused(mesh, message, rng):
    camera = DepthCamera(None, RIG, mesh)
    for _ in range(10):
        with pytest.raises(NoMug, match=message):
            find_mug(camera.render(rng, (0.5, 0.1, 0.05)), CAMERA, 0.0)


def test_a_real_cup_is_refused(data, rng):
    cup = trimesh.load_mesh(data / "mugs" / "no_handle_cup.stl")
    camera = DepthCamera(None, RIG, cup.apply_translation(-cup.bounds.mean(axis=0)))
    for quat in [(1, 0, 0, 0), (0, 1, 0, 0)] * 10:
        position = (rng.uniform(0.35, 0.67), rng.uniform(-0.16, 0.16), cup.extents[2] / 2)
        with pytest.raises(NoMug, match="no handle"):
            find_mug(camera.render(rng, position, quat), CAMERA, 0.0)


def test_two_mugs_are_refused(mugs, rng):
    pair = mugs[0].mesh + mugs[1].mesh.copy().apply_translation((0, 0.2, 0))
    with pytest.raises(NoMug, match="two mugs"):
        find_mug(DepthCamera(None, RIG, pair).render(rng, (0.5, -0.1, 0)), CAMERA, 0.0)


@pytest.mark.parametrize("share", [0.8, 1.0])
def test_an_image_with_few_readings_is_refused(table, rng, share):
    depth = table.depth(rng) * (rng.random((480, 640)) > share)
    with pytest.raises(NoMug, match="pixels are invalid"):
        find_mug(depth, CAMERA, 0.0)


def test_the_robots_computer_needs_only_numpy_and_scipy():
    blocked = "sys.modules.update(dict.fromkeys(['torch', 'cv2', 'mujoco', 'trimesh']))"
    script = f"import sys; {blocked}; import onlooker.perception.mug.tracker"
    subprocess.run([sys.executable, "-c", script], check=True)
