"""From separate messages to one straight, placed frame."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Mount, Rig
from onlooker.perception.lens import straightened
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.seeing.frame import on_hand
from onlooker.sim2real.seeing.timing import History, Streams

CAMERA = Rig().camera


def test_only_images_of_one_instant_are_paired_and_only_once():
    streams = Streams(2)
    for frame in (1, 2, 4):
        streams.add(0, frame / 30, f"depth {frame}")
    streams.add(1, 0.0, "colour 0")
    assert streams.take_newest() is None
    for frame in (1, 2, 3):
        streams.add(1, frame / 30 + 0.004, f"colour {frame}")
    assert streams.take_newest() == (2 / 30, ["depth 2", "colour 2"])
    assert streams.take_newest() is None
    streams.add(1, 4 / 30, "colour 4")
    assert streams.take_newest() == (4 / 30, ["depth 4", "colour 4"])


def test_joints_are_those_of_the_exposure_or_are_refused():
    history = History("/joints", np.array, reach=0.1)
    with pytest.raises(OnlookerError, match="Nothing has come from /joints"):
        history.at(10.0)
    for time in (10.0, 10.02, 10.06):
        history.add(time, [5 * (time - 10)])
    assert [history.at(t)[0] for t in (9.95, 10.05, 10.1)] == pytest.approx([0, 0.25, 0.3])
    with pytest.raises(OnlookerError, match="clocks"):
        history.at(10.2)
    history.add(1.0, [np.nan])
    with pytest.raises(OnlookerError, match="not finite"):
        history.at(1.0)


def test_a_wrist_camera_rides_on_the_hand():
    hand, mount = Rotation.from_euler("zy", (90, 20), True), Rotation.from_euler("x", 30, True)
    hand_wxyz, mount_wxyz = (np.roll(turn.as_quat(), 1) for turn in (hand, mount))
    at, offset = np.array([0.4, 0.1, 0.3]), (0.05, 0.0, -0.04)
    camera = on_hand(CAMERA, Mount(offset, tuple(mount_wxyz)), Pose(at, hand_wxyz))
    point = at + hand.apply(offset + mount.apply((0.1, 0, 1)))
    assert camera.project(point) == pytest.approx((CAMERA.cx + 0.1 * CAMERA.fx, CAMERA.cy))


def test_distortion_is_taken_out_and_depth_is_not_blended():
    middle, pixel = np.array([CAMERA.cx, CAMERA.cy]), np.array([600, 60])
    squared = (((pixel - middle) / CAMERA.fx) ** 2).sum()
    column, row = np.rint(middle + (pixel - middle) * (1 - 0.2 * squared)).astype(int)
    depth = np.full((CAMERA.height, CAMERA.width), 900, np.uint16)
    depth[row - 2 : row + 3, column - 2 : column + 3] = 500
    straight = straightened(depth, CAMERA, "plumb_bob", (-0.2, 0, 0, 0, 0), blend=False)
    assert set(np.unique(straight)) == {500, 900}
    assert np.argwhere(straight == 500).mean(0) == pytest.approx(pixel[::-1], abs=1)
    with pytest.raises(OnlookerError, match="equidistant"):
        straightened(depth, CAMERA, "equidistant", (0.1, 0, 0, 0), blend=False)
