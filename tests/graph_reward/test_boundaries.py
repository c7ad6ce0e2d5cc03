import json

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.graph_reward.boundaries import move_boundaries
from onlooker.perception.store import add_episode
from onlooker.perception.video import write_video
from onlooker.workflows.segment import segment
from tests.graph_reward.synthetic import chest_demo, path, slide, with_gap

# Where the arm's tip pauses, in pixels, from 2 s on and every 3 s. It draws back after each second.
STOPS = [(30, 90), (120, 50), (60, 95), (125, 55)]


def film(rate, tempo=1.0, shake=0):
    """An arm that comes from above, over a patterned table."""
    rng = np.random.default_rng(0)
    table = rng.integers(150, 220, (17, 22, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    arm = rng.integers(0, 90, (30, 6, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    keys = {0: (30, 0), 1: (30, 0)}
    for number, stop in enumerate(STOPS):
        keys |= {2 + 3 * number: stop, 3 + 3 * number: stop}
        if number % 2:
            keys[4 + 3 * number] = (90, -10)
    for x, y in path(np.arange(0, 14, 1 / rate / tempo), keys).round().astype(int):
        image = table.copy()
        image[: max(y, 0), x : x + 24] = arm[len(arm) - max(y, 0) :]
        top, left = rng.integers(shake + 1, size=2)
        yield np.ascontiguousarray(image[top : top + 120, left : left + 160])


@pytest.mark.parametrize(("rate", "tempo", "shake"), [(30, 1, 0), (5, 2, 0), (10, 1, 1)])
def test_a_video_is_cut_between_the_arms_pauses(tmp_path, rate, tempo, shake):
    write_video(tmp_path / "take.mp4", film(rate, tempo, shake), rate)
    found = segment([tmp_path / "take.mp4"]).boundaries["take.mp4"]
    assert np.divide(found, tempo) == pytest.approx([4, 7, 10], abs=0.9)


@pytest.mark.parametrize("shape", [(1, 48, 64, 3), (40, 48, 64, 3), (40, 16, 400, 3)])
def test_a_video_in_which_nothing_happens_has_no_boundaries(tmp_path, shape):
    write_video(tmp_path / "still.mp4", np.full(shape, 100, np.uint8), 10)
    assert segment([tmp_path / "still.mp4"]).boundaries == {"still.mp4": []}


def test_a_graph_is_cut_within_and_between_its_moves(tmp_path):
    graph = with_gap(chest_demo(0), "bystander", slice(None))
    add_episode(tmp_path, source="take", times=graph.times, frames=None, graph=graph)
    found = segment([tmp_path]).boundaries["take"]
    assert found == pytest.approx([2.75, 4.75, 7.5, 10.5, 12.75], abs=0.25)
    assert move_boundaries(slide({0: (0.3, 0.6)})) == []
    with pytest.raises(OnlookerError, match="cannot be mixed"):
        segment([tmp_path, tmp_path / "other.mp4"])


def test_finds_the_published_subtasks_of_a_real_video(data):
    video = data / "videos" / "clean_table" / "episode_001.mp4"
    subtasks = json.loads(video.with_suffix(".annotated_keyframes.json").read_text())
    published = np.array([subtask["start_frame_id"] / 30 for subtask in subtasks[1:]])
    found = segment([video]).boundaries[video.name]
    assert abs(len(found) - len(published)) <= 1
    assert (np.abs(published[:, None] - found).min(axis=1) <= 1).sum() >= 13
