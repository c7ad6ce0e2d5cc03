from dataclasses import replace

import cv2
import numpy as np
import pytest

from onlooker.core.scene_graph import NodeState
from onlooker.perception.clip import View, resized
from onlooker.perception.graphs import track_objects, track_scene
from onlooker.perception.names import nodes_for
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


@pytest.mark.parametrize("seconds", [1, 3.5])
def test_what_is_uncovered_where_it_was_has_stayed_there(draw, blobs, seconds):
    state = NodeState.INFERRED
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


def test_a_long_gap_between_two_places_is_not_made_up(draw, blobs):
    places = [[("red", 0.2, 0.5)] if t < 1.5 else [("red", 0.8, 0.5)] * int(t > 4.5) for t in TIMES]
    graph = track([draw(*squares) for squares in places], blobs)
    np.testing.assert_array_equal(graph.state[:, 0] != NodeState.ABSENT, list(map(bool, places)))


@pytest.mark.parametrize("y", [0.5, 0.56])
def test_twins_keep_their_identities_when_one_passes_over_the_other(draw, blobs, y):
    images = [draw(("red", 0.5, 0.5), ("red", at, y)) for at in CARRIED_X]
    graph = track(images, blobs, ["red square", "red square"])
    assert graph.track_ids == ("red square#1", "red square#2")
    clear = np.abs(CARRIED_X - 0.5) > 0.2
    np.testing.assert_allclose(graph.center[clear, 0, 0], CARRIED_X[clear], atol=0.03)
    np.testing.assert_allclose(graph.center[:, 1, 0], 0.5, atol=0.02)


def test_twins_that_swap_places_are_followed(draw, blobs):
    turn = np.interp(TIMES, [2.1, 3.9], [0, np.pi])
    dx, dy = 0.25 * np.cos(turn), 0.25 * np.sin(turn)
    images = [
        draw(("red", 0.5 - x, 0.5 - y), ("red", 0.5 + x, 0.5 + y))
        for x, y in zip(dx, dy, strict=True)
    ]
    graph = track(images, blobs, ["red square", "red square"])
    np.testing.assert_allclose(graph.center[..., 0], np.c_[0.5 - dx, 0.5 + dx], atol=0.03)


def test_of_things_that_fit_a_name_the_one_that_moves_is_followed(draw, blobs):
    def prefers_the_still_one(image, names):
        found = blobs(image, names)
        return {
            name: [replace(one, score=0.6 if one.box[1] > 0.5 else 0.3) for one in boxes]
            for name, boxes in found.items()
        }

    images = [draw(("red", 0.5, 0.8), ("red", at, 0.3)) for at in CARRIED_X]
    tracking = track_scene(map(Frame, TIMES, images), nodes_for(["red x"]), prefers_the_still_one)
    np.testing.assert_allclose(tracking.graph.center[:, 0, 0], CARRIED_X, atol=0.02)
    assert [(len(doubt.boxes), doubt.moves) for doubt in tracking.doubts] == [(2, True)]


def with_arm(image, x):
    """A red arm, with stripes for flow to hold on to, reaches down from the top."""
    column = round(x * 160)
    cv2.rectangle(image, (column - 14, 0), (column + 14, 85), (210, 30, 30), -1)
    for stripe in (-8, 0, 8):
        cv2.line(image, (column + stripe, 0), (column - stripe, 85), (147, 21, 21), 2)
    return image


def test_an_arm_of_the_objects_colour_is_masked_and_never_followed(draw, blobs):
    arm_x = np.interp(TIMES, [0.5, 5.5], [-0.1, 1.1])
    images = [with_arm(draw(("red", 0.5, 0.5)), x) for x in arm_x]

    def sees_the_arm_too(image, names):
        found = blobs(image, ["red"])["red"]
        arms = [replace(one, score=0.9) for one in found if one.box[1] < 0.02]
        others = [one for one in found if one.box[1] >= 0.02]
        return {"red square": arms + others, "hand": [replace(arm, score=0.3) for arm in arms]}

    tracking = track_scene(map(Frame, TIMES, images), nodes_for(["red square"]), sees_the_arm_too)
    np.testing.assert_allclose(tracking.graph.center[:, 0, :2], 0.5, atol=0.015)
    mask = tracking.hands.mask(View(resized(images[25], 320)))
    assert mask[20:160, round(arm_x[25] * 320)].all()
    assert not mask[:, 130:].any()


def shaken(image, dx, dy, degrees=0.0):
    matrix = cv2.getRotationMatrix2D((80, 60), degrees, 1) + np.array([[0, 0, dx], [0, 0, dy]])
    return cv2.warpAffine(image, matrix, (160, 120), borderMode=cv2.BORDER_REPLICATE)


def test_camera_shake_is_not_taken_for_motion(draw, blobs):
    images = [
        shaken(
            draw(("red", x, 0.4), ("blue", 0.5, 0.8)),
            7 * np.sin(5 * t),
            5 * np.sin(7 * t),
            2 * np.sin(3 * t),
        )
        for x, t in zip(CARRIED_X, TIMES, strict=True)
    ]
    tracking = track_scene(map(Frame, TIMES, images), nodes_for(["red x", "blue x"]), blobs)
    assert np.ptp(tracking.graph.center[:, 1], axis=0).max() < 0.01
    np.testing.assert_allclose(tracking.graph.center[:, 0, 0], CARRIED_X, atol=0.02)
    assert tracking.shake.size == pytest.approx(np.hypot(7 / 160, 5 / 120), rel=0.2)


def test_a_camera_that_travels_is_reported_and_not_steadied(draw, blobs):
    images = [shaken(draw(("red", 0.2, 0.5)), 14 * t, 0) for t in TIMES]
    tracking = track_scene(map(Frame, TIMES, images), nodes_for(["red x"]), blobs)
    assert tracking.shake.travels
    assert tracking.graph.center[-1, 0, 0] == pytest.approx(0.2 + 14 * TIMES[-1] / 160, abs=0.02)


def test_a_fast_camera_gets_a_box_for_every_frame(draw, blobs):
    times = np.arange(181) / 60
    x = np.interp(times, [1, 2], [0.3, 0.7])
    graph = track([draw(("red", at, 0.5)) for at in x], blobs, times=times)
    np.testing.assert_array_equal(graph.times, times)
    np.testing.assert_allclose(graph.center[:, 0, 0], x, atol=0.015)


@pytest.mark.parametrize(("frames", "shape"), [(1, (120, 160)), (2, (2, 2)), (3, (2, 900))])
def test_tiny_videos_give_graphs(blobs, frames, shape):
    images = [np.zeros((*shape, 3), np.uint8)] * frames
    assert len(track(images, blobs, times=TIMES[:frames])) == frames
