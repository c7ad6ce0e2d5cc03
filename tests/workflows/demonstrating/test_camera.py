import sys
import threading
from itertools import count
from types import SimpleNamespace as Fake
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.perception.boxes import Detection
from onlooker.perception.store import open_episodes
from onlooker.workflows.demonstrating import camera as cameras
from onlooker.workflows.demonstrating import record
from onlooker.workflows.demonstrating.camera import camera_feed
from onlooker.workflows.demonstrating.sitting import Sitting
from tests.perception.marked_table import LENS_TOML, MARKER_TOML, marked_table, table_error


@pytest.fixture
def webcam(monkeypatch):
    """It shows BGR `pictures`: by default a red that grows by 10 with each frame."""
    device = MagicMock(spec=cv2.VideoCapture)
    device.pictures = (np.full((48, 64, 3), (0, 0, 10 * n % 250), np.uint8) for n in count())
    device.read = lambda: (
        (True, image) if (image := next(device.pictures, None)) is not None else (False, None)
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: device)
    return device


@pytest.fixture
def rs(monkeypatch):
    """The calls of pyrealsense2 2.59. Only aligned frames have depth, in quarter millimetres."""
    rs, buffer = MagicMock(), np.zeros((48, 64, 3), np.uint8)
    rs.context().query_devices.return_value = [Fake(get_info=lambda _: "123")]
    stream = rs.pipeline().start().get_stream().as_video_stream_profile()
    lens = Fake(width=64, height=48, fx=60.0, fy=61.0, ppx=31.0, ppy=25.0, coeffs=[0.0] * 5)
    lens.model, stream.get_intrinsics.return_value = Fake(name="inverse_brown_conrady"), lens
    rs.pipeline().wait_for_frames = lambda: np.add(buffer, 20, out=buffer)
    depth = Fake(get_data=lambda: np.full((48, 64), 3200, np.uint16), get_units=lambda: 0.00025)
    rs.align().process = lambda colour: Fake(
        get_color_frame=lambda: Fake(get_data=lambda: colour), get_depth_frame=lambda: depth
    )
    monkeypatch.setitem(sys.modules, "pyrealsense2", rs)
    return rs


def sit(out, keys, name="0", rig=None):
    """A frame for each of `keys`."""
    with camera_feed(name, (), None, rig) as feed:
        sitting = Sitting(feed, out)
        try:
            for key in keys:
                sitting.step(key)
        finally:
            sitting.close()
    return sitting


def reds(episode):
    return [round(frame[..., 0].mean() / 10) for frame in episode.frames()]


def test_only_what_lies_between_start_and_stop_is_kept(tmp_path, webcam):
    assert sit(tmp_path, "s.rr.s.r.d.r..sd.dr.s").saved == 2
    first, second = open_episodes(tmp_path)
    assert (reds(first), reds(second)) == ([3, 4, 5], [19, 20])
    assert (second.name, second.camera, second.has_depth) == ("episode_0001", None, False)
    assert [path.name for path in (tmp_path / "interrupted").iterdir()] == ["episode_0001-1"]
    webcam.release.assert_called_once()


def test_redo_twice_spares_the_episode_before(tmp_path, webcam):
    assert sit(tmp_path, "r..sr..dd").saved == len(open_episodes(tmp_path)) == 1


def test_an_unplugged_camera_loses_nothing(tmp_path, webcam):
    webcam.pictures = iter([next(webcam.pictures) for _ in range(8)])
    with pytest.raises(OnlookerError, match="No image comes from camera 0"):
        sit(tmp_path, "r..sr.......")
    assert len(open_episodes(tmp_path)) == 1
    assert (tmp_path / "interrupted" / "episode_0001-1" / "video.mp4").exists()


def test_an_episode_starts_only_with_the_marker_in_view(tmp_path, webcam, caplog):
    (rig := tmp_path / "rig.toml").write_text(MARKER_TOML + LENS_TOML)
    webcam.pictures = iter([np.zeros((480, 640, 3), np.uint8), *[marked_table()] * 4])
    sit(tmp_path / "demos", "rr..s", rig=rig)
    (episode,) = open_episodes(tmp_path / "demos")
    assert "marker is not seen" in caplog.text
    assert len(episode.times) == 3 and table_error(episode.camera) < 0.005


def test_a_realsense_gives_aligned_depth_its_lens_and_the_rigs_pose(tmp_path, rs):
    (rig := tmp_path / "rig.toml").write_text("[camera]\nposition = [1, 0, 1]\nlook_at = [0, 0, 0]")
    sit(tmp_path / "demos", "r..s", "realsense", rig)
    (episode,) = open_episodes(tmp_path / "demos")
    assert reds(episode) == [4, 6, 8], "the library's buffer is copied"
    np.testing.assert_allclose(list(episode.depths()), 0.8)
    assert (episode.camera.fy, episode.camera.cx, episode.camera.position) == (61, 31, (1, 0, 1))
    rs.align.assert_called_with(rs.stream.color)
    rs.pipeline().stop.assert_called_once()


def test_a_camera_that_is_not_there_makes_no_folder(tmp_path, rs, webcam, monkeypatch):
    def refusal(camera):
        with pytest.raises(OnlookerError) as raised:
            record(None, tmp_path / "demos", camera=camera, port=0)
        return str(raised.value)

    webcam.isOpened.return_value = False
    assert "Camera 3 cannot be opened. Found in /dev" in refusal("3")
    assert "cannot be opened" in refusal(str(tmp_path / "video0"))
    assert "found: 123" in refusal("realsense:456")
    rs.pipeline().start.side_effect = RuntimeError("Couldn't resolve requests")
    assert "USB 3" in refusal("realsense")
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    assert "[realsense]" in refusal("realsense")
    assert not (tmp_path / "demos").exists()


def until(feed, condition):
    return next(view for _ in range(10**7) if condition(view := feed.look("")))


def test_frames_do_not_wait_for_the_detector_and_then_show_its_boxes(webcam, monkeypatch):
    free = threading.Event()

    def detector(image, names):
        free.wait(60)
        return {"cup": [Detection(np.array([0.25, 0.5, 0.75, 1]), 0.5)], "plate": []}

    monkeypatch.setattr(cameras, "OwlVit", lambda: detector)
    with camera_feed("0", ["Cup", "plate"], None, None) as feed:
        assert all(feed.look("").preview()[40, 16, 1] == 0 for _ in range(5))
        free.set()
        view = until(feed, lambda view: view.note == "Not found: plate.")
    assert view.preview()[40, 16, 1] > 150 and not view.colour()[..., 1].any()


def test_a_failing_detector_costs_only_the_boxes(webcam, monkeypatch):
    monkeypatch.setattr(cameras, "OwlVit", lambda: MagicMock(side_effect=OnlookerError("No model")))
    with camera_feed("0", ["cup"], None, None) as feed:
        assert until(feed, lambda view: "No model" in view.note).preview().shape == (48, 64, 3)


@pytest.mark.parametrize(
    ("task", "flags", "complaint"),
    [
        ("drawer", {"teleop": True, "camera": "0"}, "Keep one"),
        ("drawer", {"camera": "0"}, "your own task"),
        ("drawer", {"objects": ["cup"]}, "--objects goes with --camera"),
        ("drawer", {"teleop": True, "episodes": 0}, "at least 1"),
        (None, {"teleop": True}, "Name a task"),
        (None, {"camera": "0", "port": 70000}, "--port"),
    ],
)
def test_flags_that_do_not_fit_are_refused(tmp_path, webcam, task, flags, complaint):
    with pytest.raises(OnlookerError, match=complaint):
        record(task, tmp_path / "demos", **flags)
    assert not (tmp_path / "demos").exists()
