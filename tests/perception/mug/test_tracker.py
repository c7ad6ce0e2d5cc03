import numpy as np
import pytest

from benchmarks.mug_frame import RETRACTED, Table
from onlooker.perception.mug.frame import NoMug
from onlooker.perception.mug.tracker import MugTracker
from onlooker.perception.mug.view import View, render_view


@pytest.fixture
def table(mugs):
    return Table(mugs[0], 0.5, 0.1, 0.5, inverted=False)


def picture(sighting):
    return render_view(sighting.points, sighting.frame.origin, sighting.frame.yaw, View())


def watch(table, rng):
    tracker = MugTracker(table.camera, 0.0)
    return lambda: tracker.update(table.depth(rng, tracker.window), *table.hand), tracker


def test_the_hand_never_spoils_the_frame(mugs, rng):
    for mug in mugs:
        table = Table.at_random(mug, rng)
        look, _ = watch(table, rng)
        sightings = [look(), *(look() for _ in table.grasping())]
        for _ in range(6):
            table.move_hand(table.hand[0] + (0, 0, 0.025), table.yaw, mug.handle_width)
            table.lift += 0.025
            sightings.append(look())
        axis, yaw, wrong_way_up = np.max([table.errors(s.frame) for s in sightings], axis=0)
        assert axis < 4 and yaw < 5 and not wrong_way_up
        assert sightings[0].fresh and not any(s.fresh for s in sightings[-7:])
        areas = [(picture(s) > 0).sum() for s in sightings]
        assert min(areas) > 0.75 * areas[0]


def test_only_the_window_is_read(table, rng):
    trackers = [MugTracker(table.camera, 0.0) for _ in range(2)]
    for _ in table.grasping():
        whole, window = table.depth(rng), trackers[1].window
        part = rng.integers(600, 900, whole.shape, np.uint16)
        part[window] = whole[window]
        frames = [
            t.update(d, *table.hand).frame for t, d in zip(trackers, (whole, part), strict=True)
        ]
        assert frames[0] == frames[1]
    assert whole[window].size < whole.size / 5


def test_a_sliding_mug_is_followed_in_every_image(table, rng):
    look, _ = watch(table, rng)
    for _ in range(12):
        sighting = look()
        axis, yaw, _ = table.errors(sighting.frame)
        assert sighting.fresh and axis < 3 and yaw < 5
        table.y, table.yaw = table.y - 0.012, table.yaw + 0.15


@pytest.mark.parametrize("change", [{"y": -0.15, "yaw": -2}, {"yaw": 2.5}, {"inverted": True}])
def test_a_mug_that_is_put_down_anew_is_found_again(table, rng, change):
    look, _ = watch(table, rng)
    look()
    vars(table).update(change)
    look()
    sighting = look()
    axis, yaw, wrong_way_up = table.errors(sighting.frame)
    assert sighting.fresh and axis < 3 and yaw < 5 and not wrong_way_up


def test_a_pushed_mug_is_followed_while_the_fingers_hide_its_handle(table, rng):
    table.yaw = np.pi
    look, _ = watch(table, rng)
    before = [look() for _ in table.grasping()][-1]
    table.x += 0.012
    after = look()
    assert not after.fresh and table.errors(after.frame)[0] < 3
    assert after.frame.yaw == before.frame.yaw
    assert np.abs(picture(after) - picture(before)).mean() < 1e-4


@pytest.mark.parametrize("after_a_grasp", [False, True])
def test_a_mug_that_is_taken_away_is_missed(table, rng, after_a_grasp):
    table.yaw = np.pi
    look, _ = watch(table, rng)
    look()
    if after_a_grasp:
        for _ in table.grasping():
            look()
    table.y = 3.0
    with pytest.raises(NoMug, match="empty"):
        for _ in range(2):
            look()
    table.y = -0.1
    table.move_hand(RETRACTED, 0.0)
    assert table.errors(look().frame)[0] < 3


def test_a_half_hidden_mug_gives_no_first_frame(table, rng):
    table.move_hand(table.grasp, table.yaw)
    with pytest.raises(NoMug):
        watch(table, rng)[0]()


def test_a_covered_camera_is_reported(table, rng):
    look, tracker = watch(table, rng)
    look()
    with pytest.raises(NoMug, match="pixels are invalid"):
        tracker.update(np.zeros((480, 640), np.uint16), *table.hand)
