import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.poses import joint_limits, posed
from onlooker.policies.motion.synthesis.library import KINDS, synthesise

GRAVITY = np.array([0, 0, 9.81])


@pytest.fixture(scope="module")
def clips():
    return synthesise(40, seed=0)


@pytest.fixture(params=KINDS)
def clip(request, clips):
    return of_kind(clips, request.param)[0]


def of_kind(clips, kind):
    return [clip for clip in clips if clip.name.startswith(f"{kind}-")]


def poses_of(clip):
    return posed(clip.root_pos, clip.root_quat_wxyz, clip.joint_pos)


def simulated(clip):
    """MuJoCo's own state at each frame."""
    model = g1_model()
    state = mujoco.MjData(model)
    qpos = np.hstack([clip.root_pos, clip.root_quat_wxyz, clip.joint_pos])
    padded = np.pad(qpos, ((1, 1), (0, 0)), "edge")
    for before, now, after in zip(padded, qpos, padded[2:], strict=False):
        state.qpos = now
        mujoco.mj_differentiatePos(model, state.qvel, 2 / clip.fps, before, after)
        mujoco.mj_fwdPosition(model, state)
        mujoco.mj_comVel(model, state)
        mujoco.mj_subtreeVel(model, state)
        yield state


def floor_force(centre, fps):
    """Per kilogram."""
    return np.pad(np.diff(centre, 2, axis=0), ((1, 1), (0, 0))) * fps**2 + GRAVITY


def travel(clip):
    """The distance covered forwards and leftwards, and the whole angle turned."""
    turns = Rotation.from_quat(clip.root_quat_wxyz, scalar_first=True)
    steps = turns[:-1].inv().apply(np.diff(clip.root_pos, axis=0))
    return *steps.sum(axis=0)[:2], np.ptp(np.unwrap(turns.as_euler("ZYX")[:, 0]))


def test_a_seed_fixes_the_clips(clips):
    assert len({clip.name for clip in clips}) == 40
    assert np.array_equal(synthesise(2, seed=0)[1].joint_pos, clips[1].joint_pos)
    assert not np.array_equal(synthesise(1, seed=1)[0].joint_pos, clips[0].joint_pos)


def test_clips_begin_and_end_standing_still(clips):
    for clip in clips:
        assert clip.fps == g1.RATE_HZ
        assert 4 <= clip.seconds <= 10
        assert np.abs(clip.joint_pos[[0, -1]] - g1.STANDING_JOINTS).max() < 0.05, clip.name
        assert np.abs(clip.root_pos[[0, -2]] - clip.root_pos[[1, -1]]).max() * clip.fps < 0.01


def test_joints_keep_to_their_ranges_and_speeds(clips):
    low, high = joint_limits()
    for clip in clips:
        assert ((low <= clip.joint_pos) & (clip.joint_pos <= high)).all(), clip.name
        assert (np.abs(np.diff(clip.joint_pos, axis=0)) * clip.fps < g1.MAX_SPEED).all(), clip.name


def test_key_parts_are_the_robots_own_and_nothing_penetrates(clip):
    keys = np.array([g1_model().body(name).id for name in g1.KEY_BODIES])
    for key_pos, state in zip(clip.key_pos, simulated(clip), strict=True):
        assert np.abs(state.xpos[keys] - key_pos).max() < 1e-9
        assert state.contact.dist.min(initial=0) > -5e-4


def test_planted_feet_do_not_slide(clip):
    soles = poses_of(clip).soles
    planted = np.maximum(soles[1:, ..., 2], soles[:-1, ..., 2]) < 1e-4
    speeds = np.linalg.norm(np.diff(soles[..., :2], axis=0), axis=-1)[planted] * clip.fps
    assert planted.mean() > 0.3
    assert np.percentile(speeds, 99) < 0.005


def test_the_zero_moment_point_is_under_the_feet(clip):
    centre, spin = np.array(
        [(s.subtree_com[1].copy(), s.subtree_angmom[1].copy()) for s in simulated(clip)]
    ).swapaxes(0, 1)
    force = floor_force(centre, clip.fps)
    torque = np.gradient(spin, axis=0) * clip.fps / g1_model().body_mass.sum()
    moment = centre[:, 2:] * force[:, :2] + torque[:, (1, 0)] * (1, -1)
    loaded = force[:, 2] > 3
    point = centre[loaded, :2] - moment[loaded] / force[loaded, 2:]
    soles = poses_of(clip).soles.reshape(-1, 8, 3)[loaded]
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    outwards = np.stack([np.cos(angles), np.sin(angles)])
    edge = np.where(soles[..., 2:] < 0.003, soles[..., :2] @ outwards, -np.inf).max(axis=1)
    outside = (point @ outwards - edge).max(axis=1) > 0.02
    assert outside.mean() < (0.12 if clip.name.startswith("jog") else 0.02)


@pytest.mark.parametrize("kind", ["jog", "jump"])
def test_flight_is_nearly_a_free_fall(clips, kind):
    forces = []
    for clip in of_kind(clips, kind):
        poses = poses_of(clip)
        forces += list(floor_force(poses.centre_of_mass, clip.fps)[poses.lowest > 0.003])
    assert len(forces) > 20
    assert np.median(np.linalg.norm(forces, axis=1)) < 2.5


def test_each_kind_does_what_it_is_named_for(clips):
    assert all(travel(clip)[0] > 0.3 for clip in of_kind(clips, "walk"))
    assert all(travel(clip)[0] < -0.2 for clip in of_kind(clips, "walk_back"))
    assert max(abs(travel(clip)[1]) for clip in of_kind(clips, "sidestep")) > 0.3
    assert max(travel(clip)[2] for clip in of_kind(clips, "turn")) > 1.5
    assert min(clip.root_pos[:, 2].min() for clip in of_kind(clips, "squat")) < 0.62
    assert all(clip.key_pos[:, 3:, 2].max() > 0.15 for clip in of_kind(clips, "kick"))
    for kind in ("reach", "wave", "walk_reach", "walk_wave"):
        assert max(clip.key_pos[:, 1:3, 2].max() for clip in of_kind(clips, kind)) > 1.0, kind


def test_gaps_between_limbs_agree_with_mujoco():
    model, random = g1_model(), np.random.default_rng(0)
    joints = random.uniform(*joint_limits(), (30, 29))
    gaps = posed(np.zeros((30, 3)), np.tile([1.0, 0, 0, 0], (30, 1)), joints).gaps
    state = mujoco.MjData(model)
    for angles, ours in zip(joints, gaps, strict=True):
        state.qpos[7:] = angles
        mujoco.mj_kinematics(model, state)
        pairs = zip(model.pair_geom1, model.pair_geom2, strict=True)
        theirs = [mujoco.mj_geomDistance(model, state, *pair, 5, None) for pair in pairs]
        assert ours == pytest.approx(theirs, abs=1e-6)
    assert gaps.min() < 0
