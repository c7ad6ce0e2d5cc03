import math
from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.perception.live.tracker import BoxTracker
from tests.perception.live.tabletop import AWAY, RIG, THINGS, Tabletop

DOWN = np.array([0.0, 1, 0, 0])
BLOCK, CRATE = np.array([0.55, -0.1, 0.02]), np.array([0.45, 0.2, 0.05])


@pytest.fixture
def table():
    table = Tabletop()
    table.place("block", BLOCK)
    table.place("crate", CRATE)
    return table


@pytest.fixture
def tracker():
    return BoxTracker(THINGS, RIG)


def look(tracker, images, hand=(0.3, 0, 0.5), opening=0.08):
    return tracker.update(0.0, *images, RIG.camera, np.array(hand), DOWN, opening)[0]


def assert_box(frame, name, state, center, within=0.006):
    assert frame.state[frame.index(name)] == state
    assert np.linalg.norm(frame.center[frame.index(name)] - center) < within


@pytest.mark.parametrize("light", [(1, 1, 1), (0.5, 0.5, 0.5), (0.95, 0.9, 0.8)])
def test_boxes_are_found_at_any_heading_and_in_other_light(table, light):
    rng = np.random.default_rng(0)
    for _ in range(4):
        centers = np.array([BLOCK, CRATE]) + rng.uniform(-0.06, 0.06, (2, 3)) * (1, 1, 0)
        yaws = rng.uniform(-np.pi, np.pi, 2)
        for thing, center, yaw in zip(THINGS, centers, yaws, strict=True):
            table.place(thing.name, center, yaw)
        colour, depth = table.images()
        frame = look(BoxTracker(THINGS, RIG), ((colour * light).astype(np.uint8), depth))
        for thing, center, yaw in zip(THINGS, centers, yaws, strict=True):
            assert_box(frame, thing.name, NodeState.SEEN, center)
            w, _, _, z = frame.quat_wxyz[frame.index(thing.name)]
            assert abs(math.remainder(2 * math.atan2(z, w) - yaw, math.pi)) < 0.12


def test_the_heading_in_the_objects_file_says_which_end_is_the_front(table):
    for heading, front in ((0.5, 1), (2.6, -1)):
        frame = look(BoxTracker([replace(THINGS[1], heading=heading)], RIG), table.images())
        w, _, _, z = frame.quat_wxyz[0]
        assert w**2 - z**2 == pytest.approx(front, abs=0.01)


def test_a_hidden_object_stays_a_removed_one_goes_and_a_moved_one_is_found(table, tracker):
    look(tracker, table.images())
    table.place("screen", (0.74, -0.25, 0.1))
    assert_box(look(tracker, table.images()), "block", NodeState.INFERRED, BLOCK)
    table.place("screen", AWAY)
    table.place("block", AWAY)
    assert look(tracker, table.images()).state[0] == NodeState.ABSENT
    table.place("block", elsewhere := (0.35, -0.15, 0.02))
    assert_box(look(tracker, table.images()), "block", NodeState.SEEN, elsewhere)


@pytest.mark.parametrize(("opening", "carried"), [(0.04, 1), (0.02, 0)])
def test_a_hidden_object_moves_with_fingers_that_have_its_width(table, tracker, opening, carried):
    look(tracker, table.images(), BLOCK, opening)
    table.place("screen", (0.74, -0.25, 0.1))
    step = np.array([0.0, -0.03, 0.01])
    frame = look(tracker, table.images(), BLOCK + step, opening)
    assert_box(frame, "block", NodeState.INFERRED, BLOCK + carried * step)


def test_contents_move_with_their_container_until_the_tracker_is_reset(table, tracker):
    look(tracker, table.images())
    table.place("crate", over_it := np.append(BLOCK[:2], 0.05))
    look(tracker, table.images())
    step = np.array([-0.03, 0.0, 0.0])
    for count in (1, 2, 3):
        table.place("crate", over_it + count * step)
        table.place("block", BLOCK + count * step)
        frame = look(tracker, table.images())
    assert_box(frame, "block", NodeState.INFERRED, BLOCK + 3 * step, within=0.01)
    tracker.reset()
    assert look(tracker, table.images()).state[0] == NodeState.ABSENT


def test_depth_is_read_in_its_unit_or_refused(table, tracker):
    colour, millimetres = table.images()
    metres = millimetres.astype(np.float32) / 1000
    assert_box(look(tracker, (colour, metres)), "crate", NodeState.SEEN, CRATE)
    with pytest.raises(OnlookerError, match="Set the depth unit to 'mm'"):
        look(BoxTracker(THINGS, RIG, "m"), (colour, millimetres))


def test_unusable_images_are_refused_with_the_cause(table, tracker):
    colour, depth = table.images()
    look(tracker, (colour, depth))
    with pytest.raises(OnlookerError, match="aligned"):
        look(tracker, (colour[::2, ::2], depth))
    with pytest.raises(OnlookerError, match="no depth reading"):
        look(tracker, (colour, 0 * depth))
    tracker.reset()
    knocked = replace(RIG.camera, position=tuple(np.add(RIG.camera.position, (0, 0, 0.04))))
    with pytest.raises(OnlookerError, match="table"):
        look(tracker, table.images(knocked))
