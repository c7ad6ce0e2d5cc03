from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.retarget import captures, disagreement, measure
from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.kinematics import forward, g1_tree, link
from onlooker.policies.motion.retargeting.retarget import retarget, retarget_with_times
from onlooker.policies.motion.retargeting.solve import Freedom, Goal, Poses, solve

# The left hip, knee, ankle, toe, shoulder, elbow and wrist of someone who faces x.
STANDING = np.array(
    [
        *([0, 0.09, 0.91], [0.02, 0.1, 0.48], [0, 0.1, 0.07], [0.13, 0.1, 0.02]),
        *([0, 0.18, 1.42], [-0.02, 0.2, 1.14], [0.03, 0.2, 0.89]),
    ]
)


def standing(frames=100, fps=50):
    body = np.stack([STANDING, STANDING * [1, -1, 1]], axis=1).reshape(14, 3)
    return Human(fps, np.tile(body, (frames, 1, 1)))


def mujoco_frames(motion):
    data = mujoco.MjData(g1_model())
    for pose in np.hstack([motion.root_pos, motion.root_quat_wxyz, motion.joint_pos]):
        data.qpos = pose
        mujoco.mj_kinematics(g1_model(), data)
        mujoco.mj_comPos(g1_model(), data)
        yield data


def warned(motion, words):
    return any(words in warning for warning in motion.warnings)


def test_batched_kinematics_equal_mujocos():
    rng = np.random.default_rng(0)
    turns = Rotation.random(5, rng)
    motion = replace(
        retarget(standing(5)),
        root_pos=rng.normal(size=(5, 3)),
        root_quat_wxyz=turns.as_quat(scalar_first=True),
        joint_pos=rng.uniform(*g1_tree().limits, (5, 29)),
    )
    links = forward(motion.root_pos, turns.as_matrix(), motion.joint_pos)
    for t, data in enumerate(mujoco_frames(motion)):
        np.testing.assert_allclose(links.positions[:, t], data.xpos[1:], atol=1e-9)
        np.testing.assert_allclose(links.rotations[:, t].reshape(-1, 9), data.xmat[1:], atol=1e-9)
        np.testing.assert_allclose(links.mass_centre()[t], data.subtree_com[1], atol=1e-9)


def test_the_solver_follows_a_path_and_stops_at_limits():
    start = Poses(np.zeros((30, 3)), np.tile(np.eye(3), (30, 1, 1)), np.zeros((30, 29)))
    arm, wrist = np.arange(15, 19), link("left_wrist_yaw_link")
    wanted = start.joint_pos.copy()
    wanted[:, arm] = np.linspace([-0.5, 0.4, 0, 0.3], [-1.5, 0.9, 0.4, 0], 30)
    goal = Goal(wrist, replace(start, joint_pos=wanted).links().positions[wrist])
    freedom = Freedom(arm, g1_tree().limits[:, arm], np.zeros(4), np.zeros(4), 0.1, 0.0)
    reached = solve(start, [goal], freedom, 20).links().positions[wrist]
    np.testing.assert_allclose(reached, goal.path, atol=1e-3)
    narrow = replace(freedom, limits=np.outer([-0.3, 0.3], np.ones(4)))
    assert np.abs(solve(start, [goal], narrow, 20).joint_pos).max() == pytest.approx(0.3)


def test_a_still_human_gives_a_robot_that_stands_flat_with_its_weight_over_its_feet():
    human = standing()
    human.positions[..., 0] -= 0.08 * (human.positions[..., 2] - 0.07).clip(0)
    motion = retarget(human)
    assert (motion.fps, len(motion), motion.warnings) == (50, 100, ())
    assert measure(motion).arm_gap_cm > 2
    feet = [g1_model().body(name).id for name in g1.KEY_BODIES[3:]]
    for data in mujoco_frames(motion):
        np.testing.assert_allclose(data.xpos[feet, 2], g1.ANKLE_HEIGHT, atol=1e-3)
        np.testing.assert_allclose(data.xmat[feet, 8], 1, atol=1e-3)
        ahead, left, _ = data.subtree_com[1] - data.xpos[feet].mean(0)
        assert 0 < ahead < 0.07
        assert abs(left) < 0.02


@pytest.mark.parametrize(("frames", "fps"), [(2, 120), (3, 120), (2, 20), (7, 5)])
def test_the_shortest_clips_convert(frames, fps):
    motion = retarget(standing(frames, fps))
    assert len(motion) >= 2
    assert measure(motion).key_error_cm < 1


def test_a_spike_is_removed_and_warned_of():
    human = standing(240, 120)
    human.part("wrist")[120, 0, 0] += 0.4
    motion = retarget(human)
    assert warned(motion, "left wrist jumps by 0.40 m")
    assert np.ptp(motion.key_pos, axis=0).max() < 0.02


def test_an_arm_too_fast_for_its_motor_is_slowed(monkeypatch):
    monkeypatch.setattr(g1, "MAX_SPEED", np.full(29, 4.0))
    human = standing()
    angle = 1 + np.sin(2 * np.pi * np.arange(100) / 50)
    swing = Rotation.from_rotvec(angle[:, None] * [0, -1, 0])
    shoulder = human.part("shoulder")[:, 0]
    for part in ("elbow", "wrist"):
        human.part(part)[:, 0] = shoulder + swing.apply(human.part(part)[:, 0] - shoulder)
    motion = retarget(human)
    assert warned(motion, "too fast")
    assert motion.seconds > human.seconds
    assert measure(motion).joint_speed_share <= 1


def test_nonsense_still_gives_poses_within_limits():
    human = standing(40, 30)
    noise = np.random.default_rng(0).normal(0, 0.3, human.positions.shape)
    motion = retarget(replace(human, positions=human.positions + noise))
    assert warned(motion, "glitches")
    lower, upper = g1_model().jnt_range[1:].T
    assert ((lower <= motion.joint_pos) & (motion.joint_pos <= upper)).all()
    assert np.isfinite(motion.key_pos).all()


@pytest.fixture(scope="module")
def clips(data, tmp_path_factory):
    """For each file's name: the human, the robot, and the human's time at each robot frame."""
    paths = captures(data / "human_motion", tmp_path_factory.mktemp("captures"))
    assert paths
    humans = {path.name: read_human(path) for path in paths}
    return {name: (human, *retarget_with_times(human)) for name, human in humans.items()}


def test_every_capture_converts_within_limits_and_without_sliding(clips):
    for name, (_, motion, _) in clips.items():
        quality = measure(motion)
        assert quality.slide_cm_s < 2, name
        assert quality.sink_cm < 0.5, name
        assert quality.key_error_cm < 2, name
        assert quality.arm_gap_cm > 1, name
        assert quality.leg_gap_cm > 0, name
        assert quality.limit_margin_rad >= 0, name
        assert quality.joint_speed_share <= 1, name


def test_the_path_keeps_its_true_scale(clips):
    for name, (human, motion, times) in clips.items():
        frames = np.round(times * human.fps).astype(int)
        for part, keys in (("hip", [0]), ("ankle", [3, 4])):
            apart = human.part(part)[frames].mean(1) - motion.key_pos[:, keys].mean(1)
            assert np.linalg.norm(apart[:, :2], axis=1).mean() < 0.11, (name, part)


def test_a_walk_has_a_foot_on_the_floor_even_if_the_captured_floor_tilts(clips):
    for name in ("02_01.amc", "08_04.amc", "wd2_pick_walk_1.bvh", "mass_walk.bvh"):
        motion = clips[name][1]
        soles = g1_model().geom_priority == 1
        heights = np.array([data.geom_xpos[soles, 2] for data in mujoco_frames(motion)]) - 0.008
        assert heights.min(1).max() < 0.005, name
        assert heights.reshape(-1, 2, 4).min(2).max(0).min() > 0.04, name


@pytest.mark.parametrize(
    ("take", "metres", "radians"),
    # Only 07_01 is a faithful copy. The others' BVH files have another skeleton and a path
    # that is longer or shorter by 4 to 6%.
    [("07_01", 0.005, 0.02), ("02_01", 0.07, 0.08), ("11_01", 0.07, 0.12)],
)
def test_a_take_agrees_in_both_formats(clips, take, metres, radians):
    keys, joints = disagreement(clips[f"{take}.amc"][1], clips[f"{take}.bvh"][1])
    assert keys < metres
    assert joints < radians


def test_a_sprint_is_slowed_and_a_walk_is_not(clips):
    human, sprint, _ = clips["127_03.amc"]
    assert warned(sprint, f"slowed from {human.seconds:.2f} s to {sprint.seconds:.2f} s")
    assert np.linalg.norm(sprint.root_pos[25:] - sprint.root_pos[:-25], axis=1).max() < 2.6 / 2
    human, walk, _ = clips["02_01.amc"]
    assert walk.warnings == ()
    assert walk.seconds == pytest.approx(human.seconds, abs=0.02)


def test_stairs_and_seats_are_warned_of_and_jumps_and_squats_are_not(clips):
    assert warned(clips["14_21.amc"][1], "leaves flat ground")
    assert warned(clips["03_01.amc"][1], "leaves flat ground")
    assert warned(clips["14_31.amc"][1], "sits")
    assert clips["16_03.amc"][1].warnings == clips["14_14.amc"][1].warnings == ()
