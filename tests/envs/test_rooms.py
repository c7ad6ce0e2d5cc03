from dataclasses import replace

import mujoco
import numpy as np
import pytest
import torch

from onlooker.envs.rooms.camera import BODY_CAMERA, STANDING, camera_at
from onlooker.envs.rooms.errand import TARGET_GROUPS, Errand
from onlooker.envs.rooms.kinds import KINDS, UNSEEN_KINDS
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.referee import Referee
from onlooker.envs.rooms.things import Thing, clearance
from onlooker.envs.rooms.worlds import RoomWorlds, display_model
from tests.envs.test_physics import WARP_DEVICES

SKILLS = tuple(TARGET_GROUPS)


def rooms_of(skill, count, **options):
    rng = np.random.default_rng(3)
    return [draw_room(skill, rng, **options) for _ in range(count)]


@pytest.mark.parametrize("skill", SKILLS)
def test_an_errand_names_exactly_its_target_among_varied_things(skill):
    rooms = rooms_of(skill, 40)
    for room in rooms:
        assert room.errand.target_among(room.things) is room.target
        assert skill != "box" or room.errand.table_among(room.things, room.target) is room.table
        candidates = [thing for thing in room.things if thing.group == room.target.group]
        assert len(candidates) == 1 + room.has_rival
        assert clearance(room.things, np.zeros(2)) > 0.8
        assert all(thing.kind in KINDS[thing.group] for thing in room.things)
    told_apart = [r for r in rooms if Errand(skill).target_among(r.things) is not r.target]
    assert len(told_apart) >= 4
    assert len({room.target.colour for room in rooms}) >= 6
    assert np.ptp([room.target.y for room in rooms]) > 1.2


def test_the_straight_way_to_a_goal_is_blocked():
    for room in rooms_of("avoid", 30):
        line = np.linspace(0, 1, 80)[:, None] * room.target.place
        assert clearance(room.things, line).min() < 0.3


@pytest.mark.parametrize("skill", ["kick", "sit", "box"])
def test_unseen_kinds_are_other_kinds(skill):
    kinds = {room.target.kind for room in rooms_of(skill, 12, unseen_kinds=True)}
    assert kinds == set(UNSEEN_KINDS[TARGET_GROUPS[skill]])
    assert not kinds & set(KINDS[TARGET_GROUPS[skill]])


def test_clearance_is_the_distance_to_a_footprint():
    slab = Thing("seat", "red", 1, 2, 0.6, 0.2, 0.5, 0.3)
    drum = Thing("clutter", "red", -1, 0, 0, 0.3, 0.3, 1, is_round=True)
    x, y = np.mgrid[-0.2:0.2:81j, -0.5:0.5:201j].reshape(2, -1)
    filled = (x + 1j * y) * np.exp(0.6j) + (1 + 2j)
    points = np.random.default_rng(0).uniform(-3, 3, (200, 2))
    flat = points @ (1, 1j)
    expected = np.minimum(np.abs(flat[:, None] - filled).min(1), np.abs(flat + 1) - 0.3)
    found = clearance([slab, drum, replace(slab, group="mat", x=0)], points)
    np.testing.assert_allclose(found.clip(0), expected.clip(0), atol=0.005)


@pytest.mark.parametrize("skill", SKILLS)
def test_a_picture_shows_things_where_mujoco_s_rays_meet_them(skill):
    (room,) = rooms_of(skill, 1)
    qpos = STANDING.copy()
    qpos[:7], qpos[7 + 14] = (0.2, 0.1, 0.74, np.cos(0.05), 0, 0, np.sin(0.05)), 0.1
    camera, model = camera_at(qpos).scaled(0.25), display_model(room)
    painted = [
        replace(t, parts=tuple(p._replace(rgb=(1, 0, 0), pattern="") for p in t.parts))
        for t in room.things
    ]
    red = picture(painted, 0, camera)[..., 1] == 0
    data = mujoco.MjData(model)
    data.qpos[0] = -5
    mujoco.mj_forward(model, data)
    met, geom = np.zeros_like(red), np.zeros(1, np.int32)
    for row, column in np.ndindex(red.shape):
        ray = np.array(camera.rotation) @ (
            (column - camera.cx) / camera.fx,
            (row - camera.cy) / camera.fy,
            1,
        )
        mujoco.mj_ray(model, data, np.array(camera.position), ray, None, 1, -1, geom)
        met[row, column] = geom[0] >= 0 and geom[0] != model.geom("floor").id
    assert met.sum() > 10
    assert (red != met).sum() <= 1


def test_the_camera_turns_with_the_waist():
    assert np.allclose(camera_at(STANDING).position, BODY_CAMERA.position)
    qpos = STANDING.copy()
    qpos[7 + 12] = np.pi / 2
    turned = camera_at(qpos)
    np.testing.assert_allclose(turned.position, (0, 0.09, 1.06), atol=1e-6)
    assert np.array(turned.rotation)[1, 2] == pytest.approx(np.cos(np.radians(33)))


class Staged:
    """A robot that is held wherever the test puts it, among things that obey physics."""

    def __init__(self, room):
        self.room, self.worlds = room, RoomWorlds([room])
        self.referee = Referee(self.worlds)
        self.slot = None
        if self.worlds.loose_qpos.shape[1]:
            self.slot = self.worlds.loose_slot(torch.tensor([room.things.index(room.target)]))

    def verdict(self, place=(0, 0), height=0.757, steps=30):
        qpos = torch.tensor(np.r_[place, height, STANDING[3:]]).float()[None]
        for _ in range(steps):
            self.worlds.reset(torch.tensor([True]), qpos, 0 * qpos[:, 1:])
            self.referee.watch(self.worlds.step(qpos[:, 7:]).numpy())
        return self.referee.verdicts[0]

    def put(self, place, height):
        self.worlds.loose_qpos[self.slot] = torch.tensor([[*place, height, 1, 0, 0, 0]]).double()


def test_a_goal_counts_only_if_nothing_was_touched_on_the_way():
    (room,) = rooms_of("avoid", 1)
    clean, clumsy = Staged(room), Staged(room)
    assert clean.verdict() == "it stopped off the goal"
    assert clean.verdict(room.target.place, steps=10) == "it did not come to rest"
    assert clean.verdict(room.target.place) == ""
    obstacle = next(thing for thing in room.things if thing.group == "clutter")
    clumsy.verdict(np.add(obstacle.place, (0, 0.1)), steps=2)
    assert clumsy.verdict(room.target.place) == "it ran into something"


@pytest.mark.parametrize(
    ("velocity", "counts"), [((2.5, 0), True), ((1.2, 0), False), ((0, 2.5), False)]
)
def test_a_ball_must_leave_fast_and_ahead(velocity, counts):
    (room,) = rooms_of("kick", 1)
    staged = Staged(replace(room, things=(room.target,)))
    assert staged.verdict(steps=5) == "the ball was not struck well"
    staged.worlds.loose_qvel[0, 0, :2] = torch.tensor(velocity)
    assert (staged.verdict(steps=120) == "") is counts


def test_standing_before_a_seat_is_not_sitting_and_lying_is_falling():
    (room,) = rooms_of("sit", 1)
    staged = Staged(room)
    assert (
        staged.verdict(room.target.front - 0.3 * room.target.ahead) == "the seat does not bear it"
    )
    assert staged.verdict(height=0.1, steps=1) == "it fell"


def test_a_box_must_be_lifted_and_left_on_the_named_table():
    (room,) = rooms_of("box", 1)
    box, table, staged = room.target, room.table, Staged(room)
    half = (box.top - box.bottom) / 2
    assert staged.verdict() == "the box was not lifted"
    resting = staged.worlds.things_of(0)[room.things.index(box)]
    assert (resting.x, resting.y, resting.top) == pytest.approx((box.x, box.y, box.top), abs=0.002)
    staged.put(box.place, box.bottom + half + 0.05)
    assert staged.verdict(steps=50) == "the box was not set down"
    staged.put(table.place, table.top + half + 0.01)
    assert staged.verdict(steps=50) == ""
    staged.put((1, 3), 0.5)
    assert staged.verdict() == "the box fell"


def test_a_world_takes_on_another_room_s_things():
    rooms = rooms_of("box", 3)
    worlds = RoomWorlds(rooms, 2)
    worlds.furnish(torch.tensor([False, True]), torch.tensor([1, 2]))
    qpos = torch.tensor(STANDING).float().repeat(2, 1)
    worlds.reset(torch.tensor([True, True]), qpos, 0 * qpos[:, 1:])
    for _ in range(20):
        assert not worlds.step(qpos[:, 7:]).any()
    for world, room in enumerate(rooms[::2]):
        tops = [thing.top for thing in worlds.things_of(world)]
        assert tops == pytest.approx([thing.top for thing in room.things], abs=0.002)


def test_a_room_may_have_nothing_solid():
    (room,) = rooms_of("avoid", 1)
    assert Staged(replace(room, things=(room.target,))).verdict(room.target.place) == ""


@pytest.mark.parametrize("device", WARP_DEVICES)
def test_warp_agrees_with_threads_on_resting_boxes_and_a_robot_pressed_against_a_table(device):
    rooms = rooms_of("box", 2)
    qpos = torch.tensor(np.array([np.r_[room.table.place, STANDING[2:]] for room in rooms])).float()
    qpos[:, 0] -= 0.3
    ended = []
    for worlds in (RoomWorlds(rooms), RoomWorlds(rooms, device=device, backend="warp")):
        start = qpos.to(worlds.device)
        worlds.reset(torch.ones(2, dtype=torch.bool, device=worlds.device), start, 0 * start[:, 1:])
        for _ in range(3):
            assert not worlds.step(start[:, 7:]).any()
        ended.append((worlds.loose_qpos.cpu().float(), worlds.forces(12).cpu()))
    (poses, forces), (warp_poses, warp_forces) = ended
    assert forces.max() > 10
    torch.testing.assert_close(warp_poses, poses, atol=1e-3, rtol=0)
    torch.testing.assert_close(warp_forces, forces, atol=0.5, rtol=0.01)
