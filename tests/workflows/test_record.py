import shutil
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.envs.expert import demonstrate
from onlooker.envs.tasks import make_task
from onlooker.perception.store import add_episode, open_episodes
from onlooker.workflows.record import record
from onlooker.workflows.venues import table
from onlooker.workflows.venues.venue import Filming


@cache
def openings(seed):
    """The first frames of real demonstrations, which are all that these tests need drawn."""
    return [
        replace(d, graph=d.graph[:3], geom_xpos=d.geom_xpos[:3], geom_xmat=d.geom_xmat[:3])
        for d in islice(demonstrate(make_task("drawer"), seed), 6)
    ]


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(table, "demonstrate", lambda task, seed, rig: iter(openings(seed)))


def starts(folder):
    return [episode.graph().center[0].tobytes() for episode in open_episodes(folder)]


def test_an_episode_holds_video_graphs_and_calibration_that_agree(tmp_path):
    assert record("drawer", tmp_path, episodes=1).episodes == 1
    (episode,) = open_episodes(tmp_path)
    assert {p.name for p in episode.path.iterdir()} == {"episode.json", "graphs.npz", "video.mp4"}
    assert episode.task == "drawer"
    graph, frames = episode.graph(), list(episode.frames())
    column, row = episode.camera.project(graph.center[0, graph.index("cube")]).round().astype(int)
    assert frames[0][row, column, 0] > 2 * int(frames[0][row, column, 1]), "the cube is red"
    assert frames[-1][row, column, 0] < 2 * int(frames[-1][row, column, 1]), "and is put away"
    assert starts(tmp_path) == [openings(0)[0].graph.center[0].tobytes()], "a seed repeats"


def test_depth_is_noisy_and_puts_the_cube_where_its_box_is(tmp_path, short):
    record("drawer", tmp_path, episodes=1, depth=True)
    (episode,) = open_episodes(tmp_path)
    camera, graph, (first, second, _) = episode.camera, episode.graph(), episode.depths()
    cube = graph.center[0, graph.index("cube")]
    column, row = camera.project(cube).round().astype(int)
    surface = np.median(first[row - 3 : row + 4, column - 3 : column + 4])
    assert 0.01 < (cube - camera.position) @ np.array(camera.rotation)[:, 2] - surface < 0.045
    assert first.shape == (480, 640) and (first != second)[-50:].mean() > 0.5


def test_recording_again_repeats_no_episode_even_after_one_is_removed(tmp_path, short):
    record("drawer", tmp_path, episodes=3)
    shutil.rmtree(tmp_path / "episode_0001")
    result = record("drawer", tmp_path, episodes=2)
    assert (result.episodes, result.total) == (2, 4)
    assert [episode.name[-1] for episode in open_episodes(tmp_path)] == list("0234")
    assert len(set(starts(tmp_path))) == 4


def test_topping_up_in_parts_equals_recording_at_once(tmp_path, short):
    for folder, counts in (("whole", [4]), ("parts", [1, 4, 4])):
        for count in counts:
            table.TableVenue("drawer").record(tmp_path / folder, count, 0, Filming(videos=2))
    assert starts(tmp_path / "parts") == starts(tmp_path / "whole")
    assert [e.has_video for e in open_episodes(tmp_path / "parts")] == [True, True, False, False]


def test_recording_goes_on_after_a_kill(tmp_path, short):
    (tmp_path / ".partial-episode_0000").mkdir()
    record("drawer", tmp_path, episodes=1)
    assert record("drawer", tmp_path, episodes=1).total == 2


def test_a_folder_with_other_things_is_left_untouched(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(OnlookerError, match=r"thesis\.tex"):
        record("drawer", tmp_path)
    with pytest.raises(OnlookerError, match="cannot be written"):
        record("drawer", tmp_path / "thesis.tex")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("thesis.tex", "mine")]


def test_demonstrations_of_something_else_are_refused(tmp_path):
    add_episode(tmp_path, source="phone", times=[0, 1], frames=np.zeros((2, 8, 8, 3), np.uint8))
    with pytest.raises(OnlookerError, match="not drawer"):
        record("drawer", tmp_path)


def test_a_folder_in_use_is_refused(tmp_path):
    with locked_folder(tmp_path), pytest.raises(OnlookerError, match="in use"):
        record("drawer", tmp_path)


@pytest.mark.parametrize(
    ("task", "episodes", "cause"),
    [("door", 1, "drawer"), ("own", 1, "--demos"), ("drawer", 0, "1")],
)
def test_a_bad_request_makes_no_folder(tmp_path, task, episodes, cause):
    with pytest.raises(OnlookerError, match=cause):
        record(task, tmp_path / "demos", episodes=episodes)
    assert not (tmp_path / "demos").exists()
