import tarfile
from dataclasses import replace
from importlib.resources import files

import mujoco
import numpy as np
import pytest
import torch

import onlooker
from onlooker import OnlookerError
from onlooker.core import g1
from onlooker.envs.humanoid import G1Worlds
from onlooker.perception.video import read_video
from onlooker.policies.library import find_policy
from onlooker.policies.motion.files import save_motion
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.episodes import run_playback
from onlooker.policies.motion.tracking.evaluation import evaluate_tracker
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.motion.train import WORLDS

FIELDS = ("root_pos", "root_quat_wxyz", "joint_pos", "key_pos")
STANDING = (g1.STANDING_JOINTS, np.zeros(29), (1, 0, 0, 0), np.zeros(3))


@pytest.fixture(scope="module")
def tracker():
    return Tracker(find_policy("track"))


@pytest.fixture(scope="module")
def walk():
    """Two seconds in mid-stride."""
    whole = synthesise(1, seed=77)[0]
    middle = len(whole) // 2
    return replace(
        whole, **{name: getattr(whole, name)[middle - 50 : middle + 50] for name in FIELDS}
    )


@pytest.fixture
def walk_file(walk, tmp_path):
    save_motion(tmp_path / "walk.npz", walk)
    return tmp_path / "walk.npz"


@pytest.fixture
def few_lessons(monkeypatch, sparse_films):
    """For runs that are too short to learn anything."""
    monkeypatch.setattr("onlooker.policies.motion.tracking.lessons._SYNTHESISED", 2)
    monkeypatch.setitem(WORLDS, "cpu", 16)


def test_the_bundled_policy_follows_unseen_motions():
    found = onlooker.evaluate("track", episodes=42, seed=321)
    assert found.success_rate >= 0.9 and found.key_part_error_m < 0.06 and found.mpjpe_m < 0.06


def test_it_follows_a_held_out_human_in_another_model_too(data, tmp_path):
    with tarfile.open(data / "human_motion/cmu_bvh.tar.xz") as archive:
        member = next(member for member in archive if member.name.endswith("07_01.bvh"))
        (tmp_path / "walk.bvh").write_bytes(archive.extractfile(member).read())
    errors = set()
    for model in (None, data / "robots/unitree_g1/g1.xml"):
        found = onlooker.evaluate("track", motions=tmp_path, episodes=6, model=model)
        assert found.success_rate > 0.8 and found.key_part_error_m < 0.1
        errors.add(found.key_part_error_m)
    assert len(errors) == 2
    shown = onlooker.play(tmp_path / "walk.bvh", video=tmp_path / "both.mp4")
    image = next(iter(read_video(shown.video))).image[56:].astype(int)
    assert (image[..., 2] - image[..., 0] > 80).sum() > 1000  # The human's blue figure.


def test_it_blends_in_from_any_heading_and_stands_afterwards(tracker, walk):
    worlds, facing = G1Worlds(8), (np.sqrt(0.5), 0, 0, np.sqrt(0.5))
    qpos = torch.tensor(np.r_[2, 3, 0.79, facing, g1.STANDING_JOINTS]).float().repeat(8, 1)
    qpos[:, 7:] += 0.2 * (2 * worlds.uniform(29) - 1)
    worlds.reset(torch.ones(8, dtype=torch.bool), qpos, torch.zeros(8, 35))
    playback = tracker.start(walk, facing, (2, 3, 0.79))
    *_, alive = run_playback(worlds, playback, steps=len(playback.motion) + 5 * g1.RATE_HZ)
    assert alive.sum() >= 7 and playback.finished
    travelled = worlds.physics.qpos[alive, :2].numpy() - (2, 3)
    assert (travelled[:, 1] > 1).all() and (np.abs(travelled[:, 0]) < travelled[:, 1]).all()
    assert worlds.physics.qvel[alive, :3].abs().max() < 0.2


def test_without_odometry_it_balances_and_follows_the_pose(walk_file):
    found, guided = (
        onlooker.evaluate("track", motions=walk_file, episodes=8, without_odometry=blind)
        for blind in (True, False)
    )
    assert found.success_rate > 0.8 and guided.key_part_error_m < found.key_part_error_m < 0.3


def test_it_is_judged_with_the_rigs_motors(walk_file, tmp_path):
    (weak := tmp_path / "rig.toml").write_text("[g1]\nstiffness = 0.3\n")
    assert onlooker.evaluate("track", motions=walk_file, episodes=2, rig=weak).success_rate == 0


def test_errors_are_in_the_world_frame_and_straying_is_a_failure(tracker, walk):
    away = np.outer(np.arange(len(walk)) > 50, (0, 1.5, 0))
    leaps = replace(walk, root_pos=walk.root_pos + away, key_pos=walk.key_pos + away[:, None])
    offset = replace(
        walk, key_pos=walk.key_pos + np.array([0, 0, 0.3]) * np.isin(range(5), (1, 2))[:, None]
    )
    clips = evaluate_tracker(tracker.path, [walk, leaps, offset], 9, 0).clips
    assert (clips[0].success_rate, clips[1].success_rate) == (1, 0)
    assert clips[0].frames == 3 * len(walk) > clips[1].frames
    assert clips[2].key_part_error_m > clips[0].key_part_error_m + 0.04


def test_joints_match_by_name(tracker, walk):
    joint_pos = g1.STANDING_JOINTS + np.linspace(-0.1, 0.1, 29)
    expected = tracker.start(walk).act(joint_pos, *STANDING[1:])
    order = np.random.default_rng(0).permutation(29)
    names = [g1.JOINT_NAMES[index] for index in order]
    shuffled = tracker.start(walk, joint_names=names).act(joint_pos[order], *STANDING[1:])
    assert shuffled == pytest.approx(expected[order])
    with pytest.raises(OnlookerError, match=names[0]):
        tracker.start(walk, joint_names=names[1:])
    with pytest.raises(OnlookerError, match="gyro"):
        tracker.start(walk).act(*STANDING[:3], (0, np.nan, 0))
    with pytest.raises(OnlookerError, match="imu_quat_wxyz"):
        tracker.start(walk, (np.nan, 0, 0, 0))
    assert np.isfinite(tracker.start(walk, STANDING[2], None, np.array(names)).act(*STANDING)).all()
    with pytest.raises(OnlookerError, match="30 frames"):
        tracker.start(replace(walk, fps=30))


def test_a_short_run_resumes_without_its_sources(walk_file, tmp_path, few_lessons):
    def interrupt(step, fraction, note):
        if "steps/s" in note:
            raise KeyboardInterrupt

    # No time at all, so that each call makes the one iteration that always runs.
    settings = {"out": tmp_path / "run", "minutes": 1e-9, "num_envs": 16, "episodes": 2}
    (rig := tmp_path / "rig.toml").write_text("[g1]\nstiffness = 0.8\n")
    with pytest.raises(KeyboardInterrupt):
        onlooker.train("track", motions=walk_file, rig=rig, **settings, progress=interrupt)
    rig.unlink()
    walk_file.unlink()
    result = onlooker.train("track", resume=True, **settings)
    assert result.success_rate == 0 and result.steps == 2 * 20 * 16
    assert Tracker(result.policy).metadata["source"]["motions"] == ["walk"]
    assert Tracker(result.policy).motors.stiffness == 0.8
    assert "<video" in result.report.read_text()


def test_a_blink_and_too_many_hours_are_refused(walk, walk_file, tmp_path, monkeypatch):
    blink = replace(walk, fps=120, **{name: getattr(walk, name)[:2] for name in FIELDS})
    save_motion(tmp_path / "blink.npz", blink)
    with pytest.raises(OnlookerError, match=r"blink\.npz"):
        onlooker.evaluate("track", motions=tmp_path / "blink.npz")
    monkeypatch.setattr("onlooker.workflows.motion.train._MOST_HOURS", 0.001)
    with pytest.raises(OnlookerError, match="Give fewer"):
        onlooker.train("track", motions=walk_file, out=tmp_path / "run")


def test_the_benchmark_trains_three_variants(tmp_path, few_lessons):
    result = onlooker.bench("track", out=tmp_path, minutes=0.01, episodes=1, device="cpu")
    assert [variant.name for variant in result.variants][:2] == ["world model", "PPO"]
    assert len({path.read_bytes() for path in tmp_path.glob("*/policy.onnx")}) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda at: onlooker.train("track", motions=at / "cut.bvh", out=at / "run"), "cut.bvh"),
        (lambda at: onlooker.train("track", motions=at / "gone.bvh", out=at / "run"), "not exist"),
        (lambda at: onlooker.train("track", rig=at / "late.toml", out=at / "run"), "g1.latency"),
        (lambda at: onlooker.train("mug", motions=at, out=at / "run"), "--motions is for track"),
        (lambda at: onlooker.evaluate("track", model=at / "cut.bvh"), "as MJCF"),
        (lambda at: onlooker.evaluate("track", model=at / "ball.xml"), "29 joints"),
        (lambda at: onlooker.play(at / "cut.bvh", video=at / "run" / "a.mp4"), "cut.bvh"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, call, cause):
    (tmp_path / "cut.bvh").write_text("HIERARCHY\nROOT Hips\n{")
    (tmp_path / "late.toml").write_text("[g1]\nlatency = 0.04\n")
    (tmp_path / "ball.xml").write_text("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
    with pytest.raises(OnlookerError, match=cause):
        call(tmp_path)
    assert not list(tmp_path.glob("run/[!.]*"))


@pytest.mark.parametrize("timestep", [0, -0.002, 0.003, 1e6])
def test_a_model_whose_steps_cannot_fill_a_period_is_refused(tmp_path, timestep):
    spec = mujoco.MjSpec.from_file(str(files("onlooker") / "envs/robots/g1.xml"))
    spec.option.timestep = timestep
    (tmp_path / "g1.xml").write_text(spec.to_xml())
    with pytest.raises(OnlookerError, match="does not divide 20 ms"):
        onlooker.evaluate("track", episodes=1, model=tmp_path / "g1.xml")
