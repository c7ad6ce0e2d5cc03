import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import ARRAY_FIELDS, Node, SceneGraph
from onlooker.perception.store import add_episode, is_demonstrations, open_episodes
from onlooker.perception.video import write_video

TIMES = np.array([0.0, 0.1, 0.35])
IMAGES = [np.full((31, 45, 3), 60 * i, np.uint8) for i in range(3)]

KILLED_RECORDER = """
import os, sys, pathlib, numpy
from onlooker.perception.store import add_episode

def frames():
    yield from [numpy.zeros((32, 32, 3), numpy.uint8)] * 50
    os._exit(9)

add_episode(pathlib.Path(sys.argv[1]), source="killed", times=range(99), frames=frames())
"""


def random_graph():
    random = np.random.default_rng(0)
    arrays = [random.random((3, 2, *tail)) for tail in [(3,), (3,), (4,), ()]]
    nodes = (Node("würfel", "cube"), Node("hand", "gripper", "hand"))
    return SceneGraph(nodes, "3d", TIMES, *arrays, random.integers(0, 3, (3, 2)))


def test_an_episode_reads_back_as_written(tmp_path):
    camera = Camera.looking_at((1.0, 0.0, 1.0), (0.0, 0.0, 0.0), 45, 31, 1.0)
    graph = random_graph()
    add_episode(
        tmp_path, source="s", times=TIMES, frames=IMAGES, graph=graph, camera=camera, task="drawer"
    )
    (episode,) = open_episodes(tmp_path)
    assert (episode.name, episode.camera, episode.task) == ("episode_0000", camera, "drawer")
    np.testing.assert_array_equal(episode.times, TIMES)
    np.testing.assert_allclose(list(episode.frames()), IMAGES, atol=3)
    assert (episode.graph().nodes, episode.graph().space) == (graph.nodes, "3d")
    for name in ARRAY_FIELDS:
        np.testing.assert_array_equal(getattr(episode.graph(), name), getattr(graph, name))


def test_an_episode_may_hold_graphs_only(tmp_path):
    episode = add_episode(tmp_path, source="s", times=TIMES, frames=None, graph=random_graph())
    assert not episode.has_video
    with pytest.raises(OnlookerError, match="no video"):
        next(episode.frames())


def test_a_killed_recorder_loses_only_its_open_episode(tmp_path, caplog):
    for source in "ab":
        add_episode(tmp_path, source=source, times=TIMES, frames=IMAGES)
    command = [sys.executable, "-c", KILLED_RECORDER, tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 9
    assert [len(list(episode.frames())) for episode in open_episodes(tmp_path)] == [3, 3]
    assert add_episode(tmp_path, source="c", times=TIMES, frames=IMAGES).name == "episode_0002"
    assert "set aside" in caplog.text
    assert (tmp_path / "interrupted" / "episode_0002-1").is_dir()
    assert [episode.source for episode in open_episodes(tmp_path)] == ["a", "b", "c"]


@pytest.mark.parametrize("times", [TIMES[:2], TIMES[::-1]])
def test_a_refused_episode_leaves_nothing(tmp_path, times):
    with pytest.raises(ValueError):
        add_episode(tmp_path, source="s", times=times, frames=IMAGES)
    assert not is_demonstrations(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "Upgrade"), ({"times": None}, "damaged"), ({"camera": 3}, "damaged")],
)
def test_a_bad_description_is_named(tmp_path, change, message):
    path = add_episode(tmp_path, source="s", times=TIMES, frames=None).path / "episode.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(OnlookerError, match=rf"episode\.json.*{message}"):
        open_episodes(tmp_path)


def test_pickled_or_cut_graphs_are_refused(tmp_path):
    episode = add_episode(tmp_path, source="s", times=TIMES, frames=None, graph=random_graph())
    path = episode.path / "graphs.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"labels": arrays["labels"].astype(object)})
    with pytest.raises(OnlookerError, match=r"graphs\.npz is damaged"):
        episode.graph()
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(OnlookerError, match=r"graphs\.npz is damaged"):
        episode.graph()


@pytest.mark.parametrize("images", [IMAGES[:2], IMAGES * 2])
def test_a_swapped_video_is_noticed(tmp_path, images):
    episode = add_episode(tmp_path, source="s", times=TIMES, frames=IMAGES)
    write_video(episode.path / "video.mp4", images, 10)
    with pytest.raises(OnlookerError, match="the 3 frames"):
        list(episode.frames())
