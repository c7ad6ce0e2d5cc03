"""Following stages step by step, with a reward that is a plain distance and with a learned one."""

from dataclasses import replace

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.tracks import prepare
from onlooker.perception.store import add_episode, open_episodes
from onlooker.runtime.boxes import ObjectBox, graph_of_boxes
from onlooker.runtime.following import StageFollower
from onlooker.runtime.reward import Reward

SIZE = (0.1, 0.1, 0.1)


class Line:
    """Things on a line, which stay where they were last put."""

    def __init__(self, reward, **places):
        self.follower, self.places = StageFollower(reward, 10), places
        self.follower.reset(self.scene())

    def scene(self):
        return graph_of_boxes({name: ObjectBox((x, 0, 0), SIZE) for name, x in self.places.items()})

    def put(self, steps=7, **places):
        self.places |= places
        self.last = [self.follower.step(self.scene()) for _ in range(steps)][-1]
        return self.last.done[0].astype(int).tolist()


def test_stages_are_done_in_order_and_at_rest(ruler):
    line = Line(ruler(("cup", "tray"), ("pen", "tray")), cup=1, pen=-1, tray=0)
    assert line.put(pen=0) == [0, 0]
    assert line.put(pen=-1, cup=0, steps=2) == line.put(cup=0.5) == [0, 0]
    assert (line.last.stage, line.last.progress) == (0, pytest.approx(0.25))
    assert line.put(cup=0) == [1, 0]
    assert (line.last.stage, line.last.progress) == (1, 0.5)
    assert line.put(pen=0) == [1, 1]
    assert (line.last.stage, line.last.progress, line.last.reward) == (1, 1, 0)


def test_undone_work_falls_back_but_one_bad_box_does_not(ruler):
    line = Line(ruler(("cup", "tray"), ("pen", "tray")), cup=1, pen=-1, tray=0)
    assert line.put(cup=0, pen=0, steps=14) == [1, 1]
    assert line.put(cup=1, steps=1) == line.put(cup=0) == line.put(cup=np.nan) == [1, 1]
    assert line.put(cup=2, pen=2, tray=2) == [1, 1]
    assert line.put(cup=1) == [0, 0]


def test_a_later_stage_may_undo_the_one_that_made_way(ruler):
    reward = ruler(("lid", "open", "passing"), ("shoe", "box"), ("lid", "box"))
    line = Line(reward, lid=0, open=1, shoe=-1, box=0)
    assert line.put(lid=1) == [1, 0, 0]
    assert line.put(lid=0) == [0, 0, 0]
    assert line.put(lid=1, shoe=0, steps=14) == [1, 1, 0]
    assert line.put(lid=0) == [1, 1, 1]
    assert line.put(shoe=-1) == [0, 0, 0]


def test_stages_without_an_order_are_done_and_undone_apart(ruler):
    line = Line(ruler(("cup", "bin"), ("pen", "bin"), any_order=True), cup=1, pen=-1, bin=0)
    assert line.put(pen=-0.5) == [0, 0] and line.last.stage == 1
    assert line.put(pen=0) == [0, 1] and line.last.stage == 0
    assert line.put(cup=0) == [1, 1]
    assert line.put(pen=1) == [1, 0]


def test_places_without_an_order_may_lie_between_stages_with_one(ruler):
    places = ("a", "left", "free"), ("b", "right", "free")
    stages = ("lid", "open", "passing"), *places, ("lid", "left")
    line = Line(ruler(*stages, look_alikes=[["a", "b"]]), lid=0, open=1, a=3, b=3, left=0, right=2)
    assert line.put(a=2) == [0, 0, 0, 0]
    assert line.put(lid=1, steps=14) == [1, 0, 1, 0]
    assert line.put(lid=0) == [0, 0, 0, 0]
    assert line.put(lid=1, b=0, steps=14) == [1, 1, 1, 0]
    assert line.put(lid=0) == [1, 1, 1, 1]


@pytest.mark.parametrize("any_order", [False, True])
def test_either_look_alike_may_go_first_and_none_counts_twice(ruler, any_order):
    reward = ruler(("a", "box"), ("b", "box"), look_alikes=[["a", "b"]], any_order=any_order)
    paid = []
    for first, second in ("ab", "ba"):
        line = Line(reward, a=1, b=1, box=0)
        assert sum(line.put(**{first: 0}, steps=20)) == 1
        line.put(**{second: 0.4})
        paid.append(line.last.reward)
        assert line.put(**{second: 0}) == [1, 1]
        assert sum(line.put(**{first: 1}, steps=14)) == 1
    assert paid[0] == paid[1] == pytest.approx((1 + 0.6 * 0.6) / 2 - 1)


def test_a_hand_is_paid_for_nearing_the_turned_box_of_the_stage_under_way(ruler):
    reward, quarter = ruler(("cup", "tray"), ("pen", "tray")), (0.5**0.5, 0, 0, 0.5**0.5)
    hands = [(1, 0.19, 0), (1.21, 0, 0), (-1, 0, 0)]
    boxes = {
        "hand": ObjectBox(hands, SIZE),
        "cup": ObjectBox((1, 0, 0), (0.4, 0.02, 0.1), quarter),
        "pen": ObjectBox((-1, 0, 0), SIZE),
        "tray": ObjectBox((0, 0, 0), SIZE),
    }
    scenes = graph_of_boxes(boxes, 3)
    with_reach, without = (StageFollower(reward, 10, reach=on).reset(scenes) for on in (1, 0))
    assert without.reward.tolist() == [-1, -1, -1]
    gaps = np.array([0, 0.2, 1.99])
    assert with_reach.reward + 1 == pytest.approx(0.1 * 0.2 / (0.2 + gaps))


def test_a_finished_stage_pays_more_however_far_off_the_next_one_starts(ruler):
    line = Line(ruler(("cup", "tray"), ("pen", "tray")), cup=1, pen=50, tray=0, hand=0)
    line.put(cup=0.051)
    hovering = line.last.reward
    assert line.put(cup=0) == [1, 0] and line.last.reward > hovering


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ({"cup": ObjectBox((0, 0, 0), SIZE)}, "needs a box for 'tray'.*boxes for 'cup'"),
        ({"cup": ObjectBox((0, 0, 0, 0), SIZE)}, r"center of 'cup' has shape \(4,\)"),
        ({"cup": ObjectBox((0, 0, 0), SIZE, (0, 0, 0))}, "quat_wxyz of 'cup'"),
        ({"cup": ((0, 0, 0), SIZE)}, "'cup' is a tuple"),
        (None, "dict of ObjectBox"),
        (dict.fromkeys(["cup", "tray"], ObjectBox((0, 0), (1, 1))), "from 3d boxes"),
        (dict.fromkeys(["cup", "tray"], ObjectBox((np.nan, 0, 0), SIZE)), "without a box"),
    ],
)
def test_bad_boxes_are_named(ruler, boxes, message):
    with pytest.raises(OnlookerError, match=message):
        StageFollower(ruler(("cup", "tray")), 10).reset(graph_of_boxes(boxes))


def test_boxes_in_time_are_stored_as_demonstrations_that_show_a_stage(tmp_path):
    times = np.arange(50) / 10
    for start in (0.3, 0.4, 0.5):
        way = np.interp(times, [1, 3], [start, 0])[:, None] * (1, 0, 0)
        boxes = {"puck": ObjectBox(way, SIZE), "pad": ObjectBox((0, 0, -0.1), SIZE)}
        graph = replace(graph_of_boxes(boxes, len(times)), times=times)
        add_episode(tmp_path, source="scripted", times=times, frames=None, graph=graph)
    objects, usable, _ = prepare([episode.graph() for episode in open_episodes(tmp_path)], "abc")
    (goal,) = discover(usable, objects).goals
    assert objects.track_ids[goal.relation.mover] == "puck"


def test_the_demonstrations_finish_when_the_whole_video_says_so_and_not_backwards(drawer_run):
    graphs = [episode.graph() for episode in open_episodes(drawer_run / "demos")]
    graphs += [graph[::-1] for graph in graphs]
    longest = max(map(len, graphs))
    held = [graph[np.minimum(np.arange(longest), len(graph) - 1)] for graph in graphs]
    parts = ("times", "center", "size", "quat_wxyz", "confidence", "state")
    frames = replace(held[0], **{n: np.stack([getattr(g, n) for g in held], 1) for n in parts})
    follower = StageFollower(drawer_run, 10)
    follower.reset(frames[0])
    done = np.array([follower.step(frames[step]).done.sum(1) for step in range(longest)])
    assert (done[-1, :25] == 3).sum() >= 24 and done[:, 25:].max() < 3
    reward = Reward(drawer_run / "reward.onnx")
    for world in range(4):
        judged = reward.judge(held[world]).stage
        assert (np.minimum(done[:, world], 2) == judged).mean() > 0.9
