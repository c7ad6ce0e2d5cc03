"""Hand-eye calibration on corners that are projected here, and the command on rendered images."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import onlooker
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.rotations import matrix_of
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.seeing.calibration import board
from onlooker.sim2real.seeing.calibration.guide import Guide
from onlooker.sim2real.seeing.calibration.solving import solve
from onlooker.sim2real.seeing.calibration.views import VIEWS, Lens, Sitting, View, write_sitting

CAMERA, SQUARE = Rig().camera, 0.03
LENS, ALL = Lens.of(CAMERA), np.arange(len(board.CORNERS))


def pose(turn, position):
    return np.vstack([np.c_[turn, position], (0, 0, 0, 1)])


FIXED = pose(CAMERA.rotation, CAMERA.position)
MOUNT = pose(Rotation.from_rotvec((0.1, 0.2, 1.5)).as_matrix(), (0.06, -0.02, -0.05))


def sitting_of(wrist, count=12, sim=False):
    """Each hand is worked out from where the board is wanted in the picture."""
    rng, views = np.random.default_rng(0), []
    eye = replace(CAMERA, position=(0, 0, 0), rotation=np.eye(3))
    other = pose(Rotation.from_rotvec((2.9, 0.3, 0)).as_matrix(), (0.1, 0.05, 0.02))
    for _ in range(count):
        turn = Rotation.from_rotvec(rng.uniform(-0.6, 0.6, 3)).as_matrix()
        seen = pose(turn, rng.uniform((-0.2, -0.15, 0.4), (0, 0, 0.7)))
        hand = other @ np.linalg.inv(MOUNT @ seen) if wrist else FIXED @ seen @ np.linalg.inv(other)
        pixels = eye.project(SQUARE * board.CORNERS @ turn.T + seen[:3, 3])
        views.append(View(hand, ALL, rng.normal(pixels, 0.3)))
    return Sitting(sim, LENS, views)


@pytest.mark.parametrize("wrist", [False, True])
def test_the_pose_is_recovered_without_a_view_in_which_the_board_slipped(wrist):
    sitting = sitting_of(wrist)
    sitting.views[4].pixels[:] += (15, -8)
    found, true = solve(sitting, wrist, SQUARE), MOUNT if wrist else FIXED
    assert found.left_out == [5]
    np.testing.assert_allclose(found.camera, true, atol=0.001)
    assert found.residual_px == pytest.approx(0.3 * 2**0.5, rel=0.1)
    assert 0.0001 < found.residual_m < 0.002
    with pytest.raises(OnlookerError, match="--wrist"):
        solve(sitting, not wrist, SQUARE)


def test_a_board_that_wobbles_is_refused():
    sitting, rng = sitting_of(False), np.random.default_rng(1)
    for view in sitting.views:
        view.pixels[:] += rng.normal(0, 10, 2)
    with pytest.raises(OnlookerError, match="do not agree"):
        solve(sitting, False, SQUARE)


def test_the_guide_takes_new_poses_at_rest_until_the_hand_has_turned_about_two_axes():
    guide, clock = Guide(Sitting(False, LENS), wanted=3), iter(np.arange(0, 99, 0.3))

    def hold(rotation_vector, frames=3, corners=ALL, lens=LENS):
        hand = Pose(np.zeros(3), np.roll(Rotation.from_rotvec(rotation_vector).as_quat(), 1))
        for _ in range(frames):
            advice = guide.look(next(clock), lens, hand, corners, np.zeros((len(corners), 2)))
        return len(guide.sitting.views), advice

    assert hold((0, 0, 0.9), frames=2) == (0, "Let go, and wait a second.")
    assert hold((0, 0, 0.6), corners=ALL[:5])[1].startswith("5 of the board's 24 corners")
    assert [hold((0, 0, turn))[0] for turn in (0, 0.05, 0.5, 1.0)] == [1, 1, 2, 3]
    assert "another axis" in hold((0, 0, 1.0))[1]
    assert not guide.sitting.is_complete(3)
    assert hold((0.6, 0, 0)) == (4, "That is all.")
    with pytest.raises(OnlookerError, match="earlier views"):
        hold((0, 0.6, 0), lens=LENS._replace(fx=900))


def test_the_printed_board_has_its_size_and_its_corners_where_the_solver_has_them(tmp_path):
    board.write_pdf(tmp_path / "board.pdf", SQUARE)
    points = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "board.pdf").read_bytes())[1]
    picture = board.picture()
    pitch = float(points) / 72 * 0.0254 / picture.shape[1]
    corners, pixels = board.find_corners(np.dstack([picture] * 3))
    assert sorted(corners) == list(ALL)
    wanted = SQUARE * (board.CORNERS[corners] - board.CORNERS[corners[0]])[:, :2]
    np.testing.assert_allclose((pixels - pixels[0]) * pitch, wanted, atol=1e-4)
    assert len(board.find_corners(np.zeros((48, 64, 3), np.uint8))[0]) == 0


@pytest.fixture
def earlier(tmp_path):
    """The folder of a calibration that has all its views, so that no camera is needed."""
    (out := tmp_path / "views").mkdir()
    (out / "board.pdf").touch()
    write_sitting(out / VIEWS, sitting_of(False, 15))
    return out


def test_a_wrong_square_loses_no_view_and_the_rig_keeps_all_else(tmp_path, earlier):
    rig = tmp_path / "rig.toml"
    text = (
        "# Bench 2\n[camera]\nlook_at = [0.5, 0, 0]\n[gripper]\nforce = 33\n"
        "[wrist_camera]\nposition = [0, 0, 0]\nquat_wxyz = [1, 0, 0, 0]\n"
    )
    rig.write_text(text)
    with pytest.raises(OnlookerError, match=r"square is 0\.0300 m.*--out"):
        onlooker.calibrate(rig=rig, square=0.031, out=earlier)
    assert rig.read_text() == text
    result = onlooker.calibrate(rig=rig, out=earlier)
    written = read_rig(rig)
    np.testing.assert_allclose(
        pose(written.camera.rotation, written.camera.position), FIXED, 0, 1e-3
    )
    assert (result.views, result.error_m, written.wrist_camera) == (15, None, None)
    assert written.gripper.force == 33 and rig.read_text().startswith("# Bench 2")


def test_bad_input_is_refused_before_any_node_starts(tmp_path, earlier):
    def refused(cause, **flags):
        with pytest.raises(OnlookerError, match=cause):
            onlooker.calibrate(**{"rig": tmp_path / "rig.toml", "out": earlier} | flags)

    refused("in metres", square=30)
    refused("in metres", square=float("nan"))
    refused("--views", views=3)
    refused("cannot be read as a rig", rig=earlier)
    refused("not empty", out=tmp_path)
    refused("not empty", sim=True)
    write_sitting(earlier / VIEWS, sitting_of(False, 15, sim=True))
    refused("simulated camera")
    damaged = sitting_of(False, 15)
    damaged.views[0] = damaged.views[0]._replace(corners=ALL + 1)
    write_sitting(earlier / VIEWS, damaged)
    refused("holds no views")
    assert not (tmp_path / "rig.toml").exists()


@pytest.mark.usefixtures("ros_python")
@pytest.mark.parametrize("wrist", [False, True])
def test_the_rehearsal_recovers_the_simulated_camera(tmp_path, wrist):
    from onlooker.sim2real.seeing.calibration.simulated import true_camera

    rig = tmp_path / "rig.toml"
    rig.write_text(text := "[gripper]\nforce = 33\n")
    result = onlooker.calibrate(rig=rig, wrist=wrist, views=8, sim=True, out=tmp_path / "out")
    written, true = read_rig(result.rig), true_camera(Rig(), wrist, seed=0)
    mount, camera = written.wrist_camera, written.camera
    found = (
        (matrix_of(mount.quat_wxyz), mount.position)
        if wrist
        else (camera.rotation, camera.position)
    )
    np.testing.assert_allclose(pose(*found), pose(true.rotation, true.position), atol=0.01)
    assert result.error_m == pytest.approx(
        np.linalg.norm(np.subtract(found[1], true.position)), abs=2e-5
    )
    assert result.residual_px < 1.5 and result.error_m < 0.005 and result.error_rad < 0.01
    assert rig.read_text() == text and written.gripper.force == 33
