import json
import shutil
from dataclasses import replace

import av
import numpy as np
import onnx.parser
import pyarrow.parquet as pq
import pytest

from onlooker import OnlookerError, export, import_demonstrations
from onlooker.core.files import write_json
from onlooker.perception.store import add_episode, open_episodes
from onlooker.runtime.reward import Reward
from tests.graph_reward.synthetic import backwards, slide_demo
from tests.perception.datasets.make_samples import LENGTHS, TASKS, action, colour, depth

VERSIONS = ["lerobot-v2.1", "lerobot-v3"]


def imported(dataset, out, camera="front", depth="none", **flags):
    import_demonstrations(dataset, out, camera=camera, depth=depth, **flags)
    return open_episodes(out)


def assert_shows(episodes, numbers, camera):
    for episode, number in zip(episodes, numbers, strict=True):
        expected = [colour(number, frame, camera) for frame in range(LENGTHS[number])]
        np.testing.assert_allclose(list(episode.frames()), expected, atol=9)
        np.testing.assert_allclose(episode.times, np.arange(LENGTHS[number]) / 10)


def edit_info(dataset, **changes):
    path = dataset / "meta" / "info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("camera", ["front", "wrist"])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_episode_gets_its_own_frames(sample, tmp_path, version, camera):
    assert_shows(imported(sample(version), tmp_path / "demos", camera), range(3), camera)


@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_depth_needs_calibration_and_comes_in_metres(sample, tmp_path, rig, camera):
    dataset = sample("lerobot-v3")
    with pytest.raises(OnlookerError, match=f"no calibration.*{camera}_depth.*--rig"):
        imported(dataset, tmp_path / "demos", camera, None)
    episode = imported(dataset, tmp_path / "demos", camera, None, rig=rig)[1]
    expected = [depth(1, frame) / 1000 for frame in range(7)]
    np.testing.assert_allclose(list(episode.depths()), expected, atol=0.002)
    assert (episode.camera.fx, episode.camera.position) == (50, (1, 0, 0.5))


@pytest.mark.parametrize(
    ("changes", "camera", "message"),
    [
        ({}, None, "images.front, observation.images.wrist. Choose"),
        ({}, "top", "no camera 'top'. It has: observation.images.front, "),
        ({"codebase_version": "v4.0"}, "front", "'v4.0'.*v2.1, v3.0"),
        ({"video_path": "../{video_key}.mp4"}, "front", "outside"),
        ({"data_path": "/data.parquet"}, "front", "outside"),
        ({"video_path": "gone.mp4"}, "front", "gone.mp4 is missing"),
        ({"fps": 5}, "front", "no frame at"),
        ({"features": []}, "front", "info.json is damaged"),
    ],
)
def test_a_refusal_says_what_was_found(sample, tmp_path, changes, camera, message):
    edit_info(dataset := sample("lerobot-v3"), **changes)
    with pytest.raises(OnlookerError, match=message):
        imported(dataset, tmp_path / "demos", camera)
    assert not list(tmp_path.glob("demos/*episode*"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A reward for sliding the cup from x = 0.3 to 0.7."""
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        slide (float[B,1,3] center, float[B,1,3] size, float[B,1,4] quat_wxyz)
        => (float[B,1] progress, bool[B,1] at_goal)
        <int64 first = {0}, float start = {0.3}, float way = {0.4}, float most = {0.8}>
        {
            x = Gather<axis = 2>(center, first)
            moved = Sub(x, start)
            progress = Div(moved, way)
            at_goal = Greater(progress, most)
        }
    """)
    rule = {"least_move": 0.2, "rest_seconds": 0, "rest_radius": 1, "in_view": 1, "lasting": 1}
    stages = [{"mover": "cup", "anchor": None, "completion": rule}]
    metadata = {"kind": "reward", "format_version": 1, "track_ids": ["cup"], "space": "2d"}
    model.metadata_props.add(key="onlooker", value=json.dumps(metadata | {"stages": stages}))
    run = tmp_path_factory.mktemp("run")
    (run / "reward.onnx").write_bytes(model.SerializeToString())
    write_json(run / "reward.json", {"format_version": 1})
    return run


def stretched(graph, times):
    """The demonstration in a few frames, with its end held."""
    shares = np.minimum(np.arange(len(times)) / 2, 1)
    return replace(graph[np.int_(shares * (len(graph) - 1))], times=10 * times)


@pytest.mark.parametrize("version", VERSIONS)
def test_filtering_keeps_actions_tasks_and_the_other_camera(sample, tmp_path, run, version):
    demos, out, graph = tmp_path / "demos", tmp_path / "out", slide_demo(0, rate=5)
    episodes = imported(sample(version), demos)
    for episode, shown in zip(episodes, [backwards(graph), graph, graph], strict=True):
        episode.save_graph(stretched(shown, episode.times))
    result = export(demos, out, reward=run, only_successes=True)
    assert (result.episodes, result.left_out) == (2, ["episode_0000"])

    rows = pq.read_table(out / "data").to_pydict()
    frames = [(number, frame) for number in (1, 2) for frame in range(LENGTHS[number])]
    np.testing.assert_array_equal(rows["action"], [action(*each) for each in frames])
    assert (rows["index"], rows["episode_index"]) == (list(range(12)), [0] * 7 + [1] * 5)
    sentences = pq.read_table(out / "meta" / "tasks.parquet")["task"].to_pylist()
    assert [sentences[index] for index in rows["task_index"]] == [TASKS[n] for n, _ in frames]
    judgement = Reward(run / "reward.onnx").judge(episodes[1].graph())
    np.testing.assert_allclose(rows["progress"][:7], judgement.progress, atol=1e-6)
    assert rows["progress"][0] < 0.5 < rows["progress"][6] and rows["stage"] == [0] * 12
    stats = json.loads((out / "meta" / "stats.json").read_text())
    np.testing.assert_allclose(stats["action"]["std"], np.std(rows["action"], axis=0))
    for camera in ("front", "wrist"):
        assert_shows(imported(out, tmp_path / camera, camera), [1, 2], camera)


def test_a_changed_dataset_is_refused_and_a_lost_one_is_reported(sample, tmp_path):
    dataset, demos, out = sample("lerobot-v2.1"), tmp_path / "demos", tmp_path / "out"
    imported(dataset, demos)
    first = dataset / "data" / "chunk-000" / "episode_000000.parquet"
    table = pq.read_table(first)
    column = table.column_names.index("action")
    pq.write_table(table.set_column(column, "action", table["observation.state"]), first)
    with pytest.raises(OnlookerError, match=r"Episode 0 .* has changed"):
        export(demos, out)
    assert not out.exists()
    shutil.rmtree(dataset)
    assert "no longer there" in export(demos, out).warnings[0]
    assert_shows(imported(out, tmp_path / "again", None), range(3), "front")
    with pytest.raises(OnlookerError, match="not an empty folder"):
        export(demos, out)


def test_a_varying_rate_is_exported_at_a_steady_one(tmp_path):
    demos, out, times = tmp_path / "demos", tmp_path / "out", [0, 0.1, 0.2, 0.3, 0.6, 0.7]
    add_episode(demos, source="a", times=times, frames=[colour(0, i) for i in range(6)])
    with pytest.raises(OnlookerError, match="--reward"):
        export(demos, out, only_successes=True)
    assert export(demos, out).fps == 10
    with av.open(str(next(out.rglob("*.mp4")))) as video:
        assert video.streams.video[0].average_rate == 10
        shown = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    np.testing.assert_allclose(shown, [colour(0, i) for i in (0, 1, 2, 3, 3, 4, 4, 5)], atol=9)
