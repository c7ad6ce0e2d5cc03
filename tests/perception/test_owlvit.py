import sys

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.perception.colour_words import could_have_colour
from onlooker.perception.graphs import absent_throughout, track_objects
from onlooker.perception.owlvit import OwlVit
from onlooker.perception.video import read_video

BLANK = np.zeros((32, 32, 3), np.uint8)


def test_a_real_can_is_followed_and_absent_things_are_not_found(data):
    pytest.importorskip("transformers")
    frames = list(read_video(data / "videos/g1_pick_bottle/episode_000024.mp4"))[::2]
    graph = track_objects(frames, ["yellow can", "banana", "purple elephant"], OwlVit())
    assert absent_throughout(graph) == ["banana", "purple elephant"]
    assert (graph.state[:, 0] == NodeState.SEEN).all()

    # An independent measure: nothing else in this video is a strong yellow or orange.
    for (_, image), center in zip(frames, graph.center[:, 0], strict=True):
        red, green, blue = np.moveaxis(image.astype(int), 2, 0)
        rows, columns = np.nonzero((red - blue > 70) & (green - blue > 30))
        middle = [np.quantile(pixels, [0.01, 0.99]).mean() for pixels in (columns, rows)]
        np.testing.assert_allclose(center[:2], np.divide(middle, (320, 240)), atol=0.05)


def test_a_colour_in_a_name_must_be_in_the_box():
    red = np.full((4, 4, 3), (150, 30, 45), np.uint8)
    assert could_have_colour("red cup", red)
    assert could_have_colour("cup", red)
    assert not could_have_colour("blue cup", red)
    assert not could_have_colour("red cup", np.full_like(red, 128))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(OnlookerError, match=r'pip install "\.\[vision\]"'):
        OwlVit()(BLANK, ["cup"])


def test_a_folder_without_a_model_is_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(OnlookerError, match=rf"{tmp_path.name}.*cannot be loaded"):
        OwlVit(str(tmp_path))(BLANK, ["cup"])
