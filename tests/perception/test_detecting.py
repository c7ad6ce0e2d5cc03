import csv

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.perception.graphs import ObjectNotFoundError, video_graph
from onlooker.perception.names import nodes_for
from onlooker.perception.store import add_episode, check_destination, open_episodes
from onlooker.perception.video import read_video
from onlooker.workflows.detecting import detect

TIMES = np.arange(6) / 5


@pytest.fixture
def demos(tmp_path, draw):
    """Five episodes with a red square. Two have a blue one too, and one a green one."""
    for others in (["blue", "green"], ["blue"], [], [], []):
        squares = [(colour, 0.3 + 0.4 * i, 0.8) for i, colour in enumerate(others)]
        frames = [draw(("red", 0.25, 0.4), *squares)] * len(TIMES)
        add_episode(tmp_path / "demos", source="drawn", times=TIMES, frames=frames)
    return tmp_path / "demos"


def test_names_are_tidied_and_hands_recognised():
    nodes = nodes_for([" Red  Cup", "", "Robot Arm", "left hand", "hand towel"])
    assert [(node.track_id, node.role) for node in nodes] == [
        ("red cup", "object"),
        ("robot arm", "hand"),
        ("left hand", "hand"),
        ("hand towel", "object"),
    ]
    with pytest.raises(OnlookerError, match="--objects"):
        nodes_for([" "])


def test_a_name_given_twice_makes_two_nodes():
    nodes = nodes_for(["Pen", "cup", "pen", "pen#1"])
    assert [(node.track_id, node.label) for node in nodes] == [
        ("pen#2", "pen"),
        ("cup", "cup"),
        ("pen#3", "pen"),
        ("pen#1", "pen"),
    ]
    assert nodes_for([node.track_id for node in nodes]) == nodes


def test_coverage_and_table_show_the_gaps(demos, tmp_path, blobs):
    result = detect(demos, ["Red Square", "blue square"], csv=tmp_path / "t.csv", model=blobs)
    assert (result.frames, result.coverage) == (30, {"red square": 1.0, "blue square": 0.4})
    assert result.not_found == {f"episode_000{i}": ["blue square"] for i in (2, 3, 4)}
    assert [figures.verdict for figures in result.quality.values()] == ["good"] * 2 + ["bad"] * 3
    assert result.quality["episode_0004"].faults == ["'blue square' was never found"]
    assert len(list(read_video(result.previews["episode_0000"]))) == len(TIMES)
    check_destination(demos, None)
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert list(rows[0])[:6] == ["episode", "time", "object", "x", "y", "z"]
    assert len(rows) == 60
    assert [float(rows[-2][key]) for key in ("time", "x", "y")] == pytest.approx(
        [1.0, 0.25, 0.4], abs=0.01
    )
    assert (rows[-1]["state"], rows[-1]["x"]) == ("absent", "")


def test_a_name_is_never_a_formula(demos, tmp_path, blobs):
    def detector(image, names):
        return {"=1+1": blobs(image, ["red"])["red"]}

    detect(demos, ["=1+1"], csv=tmp_path / "t.csv", model=detector)
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert {row["object"] for row in rows} == {"'=1+1"}


@pytest.mark.parametrize(
    ("name", "cause"), [("banana", "never found"), ("green one", "4 of the 5")]
)
def test_a_name_not_found_is_an_error_and_keeps_the_old_graphs(demos, blobs, name, cause):
    detect(demos, ["red square"], model=blobs)
    with pytest.raises(ObjectNotFoundError, match=rf"'{name}'.*{cause}"):
        detect(demos, ["red square", name], model=blobs)
    assert {episode.graph().track_ids for episode in open_episodes(demos)} == {("red square",)}


def test_a_video_gives_a_graph_or_the_missing_names(demos, blobs):
    path = demos / "episode_0001" / "video.mp4"
    assert video_graph(path, ["blue square"], blobs).center[0, 0] == pytest.approx(
        [0.3, 0.8, 0], abs=0.01
    )
    with pytest.raises(ObjectNotFoundError) as raised:
        video_graph(path, ["blue square", "green square"], blobs)
    assert raised.value.names == ("green square",)


def test_bad_paths_are_refused_before_detecting(demos, tmp_path, blobs):
    for table in (tmp_path / "nowhere" / "t.csv", tmp_path, demos / "episode_0000" / "video.mp4"):
        with pytest.raises(OnlookerError, match="--csv"):
            detect(demos, ["red square"], csv=table, model=blobs)
    with pytest.raises(OnlookerError, match="no demonstrations"):
        detect(tmp_path, ["red square"], model=blobs)
    assert blobs.calls == 0
