from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.perception.depth_files import in_millimetres
from onlooker.perception.store import open_episodes
from onlooker.sim2real.recording.recorder import Recorder
from onlooker.sim2real.recording.take import Shot

SIZE = (48, 64)
EPOCH = 1.7e9


def colour(time, shade=0, size=SIZE):
    return Shot(EPOCH + time, lambda: np.full((*size, 3), shade, np.uint8))


def depth(time, millimetres=800, size=SIZE):
    return Shot(EPOCH + time, lambda: np.full(size, millimetres, np.uint16))


def graph(time, x):
    one = np.ones((1, 1), np.float32)
    boxes = (
        np.array([[[x, 0, 0]]], "f4"),
        np.full((1, 1, 3), 0.1, "f4"),
        np.eye(4, dtype="f4")[None, :1],
    )
    nodes, times = (Node("cup", "cup", "object"),), np.array([EPOCH + time])
    return SceneGraph(nodes, "3d", times, *boxes, one, one.astype(np.int8))


class Clock:
    time = 0.0


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def recorder(tmp_path, clock):
    recorder = Recorder(tmp_path, "/camera", None, lambda: clock.time)
    recorder.add_colour(colour(-1))
    return recorder


def record(recorder, times):
    recorder.start()
    for time in times:
        recorder.add_colour(colour(time, round(80 * time)))


def test_frames_keep_their_stamps_though_they_arrive_at_once(recorder, tmp_path):
    times = np.r_[np.arange(30) / 30, 1 + np.arange(15) / 15]
    record(recorder, [*times[:10], times[9], times[3], *times[10:]])
    assert "45 frames in 2.0 s, at most 0.07 s apart, 2 left out" in recorder.stop()
    (episode,) = open_episodes(tmp_path)
    assert episode.times == pytest.approx(times, abs=1e-6)
    assert [image.mean() for image in episode.frames()] == pytest.approx(80 * times, abs=3)
    assert (episode.has_depth, episode.camera, episode.graph()) == (False, None, None)


def test_depth_goes_with_the_colour_of_its_stamp_and_is_never_borrowed(recorder, tmp_path):
    recorder.add_depth(depth(-1))
    recorder.start()
    for frame in range(9):
        recorder.add_colour(colour(frame / 10))
        if frame >= 2 and frame != 5:
            recorder.add_depth(depth((frame - 2) / 10 + 0.004, 500 + frame - 2))
    assert "3 without depth" in recorder.stop()
    metres = [image.max() for image in open_episodes(tmp_path)[0].depths()]
    assert metres == pytest.approx([0.5, 0.501, 0.502, 0, 0.504, 0.505, 0.506, 0, 0])


def test_each_frame_takes_the_nearest_graph_and_none_from_afar(tmp_path):
    recorder = Recorder(tmp_path, "/camera", "tidy", lambda: 0.0, needs_graphs=True)
    recorder.add_colour(colour(-1))
    with pytest.raises(OnlookerError, match="No scene graph comes"):
        recorder.start()
    recorder.add_graph(graph(-1, 9))
    record(recorder, [0, 0.1, 0.2, 0.8, 1.4])
    for time in (0.19, 0, 0.11, 1.4):
        recorder.add_graph(graph(time, time))
    assert "1 without a graph" in recorder.stop()
    (episode,) = open_episodes(tmp_path)
    stored = episode.graph()
    assert episode.task == "tidy"
    assert stored.state[:, 0].tolist() == [1, 1, 1, 0, 1]
    assert stored.center[[0, 1, 2, 4], 0, 0] == pytest.approx([0, 0.11, 0.19, 1.4])


def test_a_discarded_or_interrupted_episode_takes_no_number(recorder, tmp_path):
    for end in (recorder.stop, recorder.discard, recorder.interrupt, recorder.stop):
        record(recorder, [0, 0.1, 0.2])
        with pytest.raises(OnlookerError, match="Stop or discard it first"):
            recorder.start()
        end()
        with pytest.raises(OnlookerError, match="Nothing is being recorded"):
            end()
    assert {path.name for path in tmp_path.iterdir()} == {
        "episode_0000",
        "episode_0001",
        "interrupted",
    }
    assert (tmp_path / "interrupted/episode_0001-1/video.mp4").exists()
    assert recorder.saved == 2


@pytest.mark.parametrize(
    ("shots", "cause"),
    [
        ([], "0 came"),
        ([colour(0)] * 3, "2 whose stamp did not advance"),
        ([colour(0), colour(0.1, size=(24, 32))], "changed their size"),
        ([colour(0), colour(4000)], "longer than the limit"),
    ],
)
def test_a_spoiled_episode_is_refused_and_the_next_is_saved(recorder, tmp_path, shots, cause):
    recorder.start()
    for shot in shots:
        recorder.add_colour(shot)
    with pytest.raises(OnlookerError, match=cause):
        recorder.stop()
    assert list(tmp_path.iterdir()) == []
    record(recorder, [0, 0.1])
    assert "Saved episode_0000" in recorder.stop()


def test_it_does_not_start_on_streams_that_disagree_or_have_stopped(recorder, clock, tmp_path):
    recorder.camera = lambda: Rig().camera
    with pytest.raises(OnlookerError, match="info is for 640x480, and the image is 64x48"):
        recorder.start()
    recorder.camera = lambda: replace(Rig().camera, width=64, height=48)
    recorder.add_depth(depth(0, size=(24, 32)))
    with pytest.raises(OnlookerError, match="aligned to colour"):
        recorder.start()
    clock.time = 3.0
    with pytest.raises(OnlookerError, match="No image comes from /camera"):
        recorder.start()
    assert folder_contents(tmp_path) == []


def test_depth_in_the_wrong_unit_is_refused():
    for plane in (np.full(SIZE, 800, np.uint16), np.full(SIZE, 0.8, np.float32)):
        assert (in_millimetres(plane) == 800).all()
    with pytest.raises(OnlookerError, match=r"800 m away. Set depth_unit to 'mm'"):
        in_millimetres(np.full(SIZE, 800, np.uint16), "m")
    assert in_millimetres(np.array([[0.8, np.nan, -1, 70]])).tolist() == [[800, 0, 0, 0]]
