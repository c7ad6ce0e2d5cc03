import cv2
import numpy as np
import pytest

from onlooker.core.scene_graph import NodeState
from onlooker.perception.graphs import track_objects
from onlooker.perception.video import Frame

TIMES = np.arange(90) / 15
CARRIED_X = np.interp(TIMES, [2, 4], [0.2, 0.8])


def track(images, detector, names=("red square",), times=TIMES):
    return track_objects(map(Frame, times, images), names, detector)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("zoom", [1, 4])
def test_a_carried_object_is_followed_from_few_key_frames(draw, blobs, backwards, zoom):
    x = CARRIED_X[::-1] if backwards else CARRIED_X
    images = [draw(("red", at, 0.4), ("blue", 0.5, 0.8)) for at in x]
    images = [cv2.resize(image, None, fx=zoom, fy=zoom) for image in images]
    graph = track(images, blobs, ["red square", "blue square"])
    assert blobs.calls <= 6
    assert (graph.state == NodeState.SEEN).all()
    np.testing.assert_allclose(graph.center[:, 0, 0], x, atol=0.012)
    np.testing.assert_allclose(graph.size[:, 0], np.tile([1 / 8, 1 / 6, 0], (90, 1)), atol=0.025)
    assert np.ptp(graph.center[:, 1], axis=0).max() < 0.002, "detector noise moves what rests"


def test_a_passing_hand_does_not_drag_the_box(draw, blobs):
    covers = np.interp(TIMES, [1, 5], [0.0, 0.9])
    graph = track([draw(("red", 0.5, 0.5), cover=(at, at + 0.06)) for at in covers], blobs)
    error = np.abs(graph.center[:, 0, 0] - 0.5)
    assert error.max() < 1 / 16, "the centre left the square"
    assert error[np.abs(covers + 0.03 - 0.5) > 0.1].max() < 0.015


@pytest.mark.parametrize(("seconds", "state"), [(1, NodeState.INFERRED), (3, NodeState.ABSENT)])
def test_only_a_brief_gap_is_inferred(draw, blobs, seconds, state):
    hidden = (TIMES > 1.5) & (1.5 + seconds > TIMES)
    graph = track([draw(("red", 0.5, 0.5), cover=(0.3, 0.7) if h else None) for h in hidden], blobs)
    np.testing.assert_array_equal(graph.state[:, 0], np.where(hidden, state, NodeState.SEEN))
    assert graph.confidence[hidden].max() < graph.confidence[~hidden].min()
    np.testing.assert_allclose(graph.center[graph.state != NodeState.ABSENT][:, :2], 0.5, atol=0.01)


def test_an_object_that_leaves_the_view_is_absent(draw, blobs):
    x = np.interp(TIMES, [2, 6], [0.5, 1.5])
    graph = track([draw(("red", at, 0.5)) for at in x], blobs)
    assert (graph.state[x < 0.95] == NodeState.SEEN).all()
    assert (graph.state[x > 1.07] == NodeState.ABSENT).all()


def test_a_hidden_object_does_not_become_its_twin(draw, blobs):
    def cover(time):
        return (0.1, 0.4) if 1.5 < time < 2.5 else (0.45, 0.75) if 3.5 < time < 4.5 else None

    images = [draw(("red", 0.25, 0.5), ("red", 0.6, 0.5), cover=cover(time)) for time in TIMES]
    graph = track(images, blobs)
    assert (graph.state != NodeState.ABSENT).all()
    assert np.ptp(graph.center[:, 0, 0]) < 0.02


def test_long_jumps_at_a_low_frame_rate_are_followed(draw, blobs):
    x = np.array([0.1, 0.1, 0.1, 0.3, 0.5, 0.7, 0.9, 0.9, 0.7, 0.5, 0.5, 0.5])
    graph = track([draw(("red", at, 0.5)) for at in x], blobs, times=np.arange(12) / 4)
    np.testing.assert_allclose(graph.center[:, 0, 0], x, atol=0.02)
