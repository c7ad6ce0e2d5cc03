from dataclasses import replace

import mujoco
import numpy as np
import pytest
import torch
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import VARIED, G1Worlds
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.poses import joint_limits, posed
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.features import SMOOTHING, rotation_of
from onlooker.policies.motion.tracking.lessons import lessons_from, varied
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.motion.tracking.references import References, Starts
from onlooker.policies.motion.tracking.reward import Pose, TrackingReward
from onlooker.policies.motion.tracking.world_model import Body, WorldModel
from onlooker.policies.soap import Soap
from onlooker.runtime.blending import between_stands, heading_of, starting_at
from onlooker.runtime.tracker import smoothed_frames

CPU = torch.device("cpu")
FIELDS = ("root_pos", "root_quat_wxyz", "joint_pos", "key_pos")


@pytest.fixture(scope="module")
def motions():
    return synthesise(4, seed=3)


@pytest.fixture(scope="module")
def mid_stride(motions):
    """A walk that begins and ends at speed."""
    walk = motions[0]
    middle = len(walk) // 2
    return replace(
        walk, **{name: getattr(walk, name)[middle - 50 : middle + 50] for name in FIELDS}
    )


def key_parts_by_mujoco(qpos):
    data = mujoco.MjData(g1_model())
    data.qpos = qpos
    mujoco.mj_kinematics(g1_model(), data)
    return np.array([data.body(name).xpos for name in g1.KEY_BODIES])


def test_key_parts_are_where_mujoco_has_them():
    rng = np.random.default_rng(0)
    quats = Rotation.random(20, random_state=0).as_quat()
    qpos = np.c_[rng.normal(size=(20, 3)), quats, rng.uniform(-1, 1, (20, 29))]
    values = torch.tensor(qpos).float()
    found = TrackingReward().key_parts(
        Pose(values[:, :3], rotation_of(values[:, 3:7]), values[:, 7:])
    )
    assert found.numpy() == pytest.approx(
        np.array([key_parts_by_mujoco(q) for q in qpos]), abs=1e-5
    )


def test_the_reward_is_in_the_world_frame_and_key_parts_can_be_left_out(motions):
    wanted = References(motions, CPU).at(torch.arange(100, 110)[:, None])
    exact = Pose(wanted.root_pos, rotation_of(wanted.root_quat_wxyz), wanted.joint_pos)
    still = torch.zeros(10, 1, 29)

    def pay(pose, wanted=wanted, key_parts=True):
        return TrackingReward(key_parts)(pose, wanted, still).mean().item()

    assert pay(exact) == pytest.approx(1, abs=0.01)
    shifted = [
        pay(exact._replace(position=exact.position + torch.tensor([x, 0, 0])))
        for x in (0.05, 0.2, 0.45, 0.5)
    ]
    assert np.all(np.diff([1, *shifted]) < -0.01)
    reaching = wanted._replace(key_pos=wanted.key_pos + torch.tensor([0, 0.2, 0.2, 0, 0])[:, None])
    assert pay(exact, reaching) < 0.95
    assert pay(exact, reaching, key_parts=False) == pytest.approx(1, abs=0.01)


def test_a_clip_in_mid_stride_is_joined_smoothly_to_standing(mid_stride):
    whole, own = between_stands(mid_stride)
    for name in ("root_pos", "joint_pos", "key_pos"):
        assert getattr(whole, name)[own] == pytest.approx(getattr(mid_stride, name), abs=1e-6)
    assert np.abs((whole.root_quat_wxyz[own] * mid_stride.root_quat_wxyz).sum(1)) == pytest.approx(
        1
    )
    for end in (0, -1):
        assert whole.joint_pos[end] == pytest.approx(g1.STANDING_JOINTS)
        qpos = np.r_[whole.root_pos[end], whole.root_quat_wxyz[end], whole.joint_pos[end]]
        assert whole.key_pos[end] == pytest.approx(key_parts_by_mujoco(qpos), abs=0.002)
    for name in ("root_pos", "joint_pos"):
        joined, given = (
            np.abs(np.diff(getattr(m, name), axis=0)).max() for m in (whole, mid_stride)
        )
        assert joined < 1.3 * given


def test_a_clip_of_two_frames_is_joined_too(mid_stride):
    short = replace(mid_stride, **{name: getattr(mid_stride, name)[:2] for name in FIELDS})
    whole, own = between_stands(short)
    assert (
        isinstance(whole, Motion) and np.isfinite(whole.key_pos).all() and own.stop - own.start == 2
    )


def test_a_motion_is_moved_rigidly_to_the_robot(mid_stride):
    moved = starting_at(mid_stride, np.array([3.0, -2.0, 0.7]), 2.0)
    turn = Rotation.from_euler("z", 2.0 - heading_of(mid_stride.root_quat_wxyz[0]))
    start = mid_stride.root_pos[0] * (1, 1, 0)
    assert moved.key_pos[-1] == pytest.approx(
        turn.apply(mid_stride.key_pos[-1] - start) + np.array([3, -2, 0])
    )
    before, after = (
        Rotation.from_quat(np.roll(m.root_quat_wxyz, -1, 1)) for m in (mid_stride, moved)
    )
    assert (after * (turn * before).inv()).magnitude() == pytest.approx(0, abs=1e-6)


def test_starts_favour_what_comes_before_failures_and_keep_to_the_curriculum(motions):
    references = References(motions, CPU)
    starts, uniform = (
        Starts(motions, [1] * 4, references),
        torch.rand(20000, 2, generator=torch.Generator().manual_seed(0)),
    )

    def share_drawn(first, last):
        frames = starts.draw(uniform)
        return ((frames >= first) & (frames < last)).float().mean()

    starts.reweigh(0.3)
    assert share_drawn(0, len(motions[0]) - 25) == 0  # The walk is among the harder ones.
    starts.reweigh(1.0)
    before, after = share_drawn(100, 150), share_drawn(175, 225)
    starts.count(torch.full((5,), 160), torch.ones(5, dtype=torch.bool))
    starts.reweigh(1.0)
    assert share_drawn(100, 150) > 3 * before and share_drawn(175, 225) < after


def test_odometry_is_late_noisy_and_drifts_by_a_hundredth():
    worlds = G1Worlds(400)
    qpos = torch.tensor(np.r_[0, 0, 50, 1, 0, 0, 0, g1.STANDING_JOINTS]).float().repeat(400, 1)
    qvel = torch.zeros(400, 35)
    qvel[:, 0] = 20
    worlds.reset(torch.ones(400, dtype=torch.bool), qpos, qvel)
    path = []
    for _ in range(12):
        worlds.step(qpos[:, 7:])
        path.append(worlds.physics.qpos[:, :3].float().clone())
    error = worlds.sense().odometry_pos - path[-3]
    assert error[:, :2].norm(dim=1).mean() == pytest.approx(0.01 * 4.0, rel=0.1)
    assert error[:, 2].std() == pytest.approx(0.01, rel=0.15) and error.mean(0).abs().max() < 0.005


def test_gains_and_latency_vary_around_the_rigs():
    def first_move(motors):
        worlds = G1Worlds(64, motors=motors)
        qpos = torch.tensor(np.r_[0, 0, 50, 1, 0, 0, 0, g1.STANDING_JOINTS]).float().repeat(64, 1)
        worlds.reset(torch.ones(64, dtype=torch.bool), qpos, torch.zeros(64, 35))
        worlds.step(qpos[:, 7:] + 0.2)
        return (worlds.physics.qpos - qpos)[:, 7:].mean().item()

    usual = first_move(G1Motors())
    assert first_move(G1Motors(stiffness=0.5)) == pytest.approx(usual / 2, rel=0.2)
    assert first_move(G1Motors(latency=0.018)) < usual / 2
    assert first_move(G1Motors(damping=2)) < 0.9 * usual


def test_lessons_stay_within_limits_and_on_the_floor(motions):
    rng, (low, high) = np.random.default_rng(0), joint_limits()
    for _ in range(12):
        lesson = varied(motions[0], motions[3], rng)
        poses = posed(lesson.root_pos, lesson.root_quat_wxyz, lesson.joint_pos)
        assert (lesson.joint_pos >= low).all() and (lesson.joint_pos <= high).all()
        assert np.abs(poses.lowest).max() < 0.02 and len(lesson) < len(motions[0]) / 0.8 + 2
        assert lesson.key_pos == pytest.approx(poses.key_pos, abs=0.02)
        assert np.abs(lesson.joint_pos.mean(0) - motions[0].joint_pos.mean(0)).max() > 0.05


def test_a_few_given_motions_are_mostly_practised_as_variations(motions, monkeypatch):
    monkeypatch.setattr("onlooker.policies.motion.tracking.lessons._SYNTHESISED", 2)
    lessons, shares = lessons_from(motions[:1], seed=0)
    assert lessons[0].joint_pos == pytest.approx(between_stands(motions[0])[0].joint_pos)
    assert sum(shares) == pytest.approx(1) and sum(shares[1:-2]) > 3 * shares[0]
    monkeypatch.setattr("onlooker.policies.motion.tracking.lessons._MOST_VARIATIONS", 1)
    assert sum(lessons_from(motions, seed=0)[1][:4]) > 0.7


def test_no_episode_starts_with_a_foot_in_the_floor(motions):
    sunk = replace(motions[0], root_pos=motions[0].root_pos - (0, 0, 0.1))
    qpos = TrackingPractice([sunk], [1], G1Worlds(32)).worlds.physics.qpos.numpy()
    soles = posed(qpos[:, :3], qpos[:, 3:7], qpos[:, 7:]).soles
    assert soles[..., 2].min(axis=(1, 2)) == pytest.approx(0, abs=0.005)


def test_smoothing_takes_out_jitter_and_keeps_a_parabola(mid_stride):
    frames = np.arange(len(mid_stride))
    parabola = np.outer((frames / 50) ** 2, (1, 0, 0))
    jittery = replace(mid_stride, root_pos=parabola + 0.01 * (-1) ** frames[:, None])
    flipped = mid_stride.root_quat_wxyz * (-1) ** frames[:, None]
    root, quats, *_ = smoothed_frames(replace(jittery, root_quat_wxyz=flipped), frames, SMOOTHING)
    assert root[4:-4] == pytest.approx(
        savgol_filter(jittery.root_pos, 9, 2, axis=0)[4:-4], abs=1e-5
    )
    assert root[4:-4] == pytest.approx(parabola[4:-4], abs=0.002)
    assert np.abs((quats * flipped).sum(1)) == pytest.approx(1, abs=1e-3)


def test_jitter_in_a_last_frame_does_not_walk_the_robot_away(motions):
    still = replace(motions[0], **{name: getattr(motions[0], name)[[0] * 30] for name in FIELDS})
    still.root_pos[-1, 0] += 0.01
    assert between_stands(still)[0].root_pos[-1] == pytest.approx(still.root_pos[0], abs=0.03)


def test_the_world_model_predicts_the_mirror_image_of_a_mirror_image():
    generator = torch.Generator().manual_seed(0)
    model = WorldModel()
    for weights in model.parameters():
        weights.data = 0.1 * torch.randn(weights.shape, generator=generator)
    quat, position, joints, velocity, spin, speeds, target, last, dynamics = (
        0.3 * torch.randn(5, width, generator=generator)
        for width in (4, 3, 29, 3, 3, 29, 29, 29, 9)
    )
    quat = quat / quat.norm(dim=1, keepdim=True)

    def predict(side):
        def other(values):
            swapped = values[:, g1.MIRROR_JOINTS] * torch.tensor(g1.MIRROR_SIGNS).float()
            return values if side == 1 else swapped

        flip = torch.tensor([1, side, 1])
        qpos = torch.cat(
            [position * flip, quat * torch.tensor([1, side, 1, side]), other(joints)], 1
        )
        qvel = torch.cat([velocity * flip, side * spin * flip, other(speeds)], 1)
        own = dynamics * torch.tensor([side if name.endswith(" y") else 1 for name in VARIED])
        after = model(Body.of(qpos, qvel), other(target), other(last), own)
        return after.position * flip, other(after.joint_pos), other(after.speeds[:, 6:])

    torch.testing.assert_close(predict(1), predict(-1), atol=2e-3, rtol=0)
    assert (predict(1)[2] - speeds).abs().mean() > 0.1


def test_soap_solves_an_ill_conditioned_fit_that_adam_does_not():
    generator = torch.Generator().manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q * torch.logspace(0, -3, 12)
    inputs = torch.randn(200, 12, generator=generator) @ mixing.T
    targets = inputs @ torch.randn(12, 5, generator=generator)
    ours, theirs = (torch.zeros(12, 5, requires_grad=True) for _ in range(2))
    soap, adam = Soap([ours]), torch.optim.Adam([theirs])

    def loss(weights):
        return (inputs @ weights - targets).square().mean()

    for rate in np.linspace(0.05, 0, 300):
        soap.rate = adam.param_groups[0]["lr"] = rate
        soap.minimise(loss(ours))
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    assert loss(ours) < loss(theirs) / 10
    before = ours.detach().clone()
    soap.rate = 1.0
    soap.minimise(loss(ours) * torch.nan)
    assert torch.equal(ours, before)
