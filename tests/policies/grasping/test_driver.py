import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import mug_rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.grip import grips
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.policies.grasping.control import Belief, Control, Frames, Hand, Memory
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.grasping.episodes import Episodes
from onlooker.policies.library import find_policy
from onlooker.runtime.policy import Policy

RIG, MUGS = mug_rig(), generate_mugs(8, seed=21)
HAND = ((0.3, 0.0, 0.4), (0, 1, 0, 0), 0.08)


@pytest.fixture(scope="module")
def policy():
    return MugPolicy(find_policy("mug"))


def wxyz(turn):
    return np.roll(turn.as_quat(), 1, axis=-1)


def depth_of(mesh, position=(0.52, 0.03, 0.0), quat=(1, 0, 0, 0)):
    return DepthCamera(None, RIG, mesh).render(np.random.default_rng(0), position, quat)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(
    index=st.integers(0, 7),
    inverted=st.booleans(),
    yaw=st.floats(-3, 3),
    angle=st.floats(-np.pi, np.pi),
    shift=st.tuples(st.floats(-0.06, 0.06), st.floats(-0.06, 0.06), st.just(0.0)),
)
def test_moving_and_turning_the_scene_moves_and_turns_the_action(
    policy, index, inverted, yaw, angle, shift
):
    mug = MUGS[index]
    stands = Rotation.from_euler("xz", (np.pi * inverted, yaw))
    depth = depth_of(mug.mesh, (0.52, 0.03, inverted * mug.height), wxyz(stands))
    hand = np.array([0.42, 0.05, 0.3])
    facing = Rotation.from_euler("xz", (np.pi - 0.1, yaw + 0.5))

    def act(turn, shift):
        """The camera moves with the scene, so it reports the same depth."""
        camera = replace(
            RIG.camera,
            position=tuple(turn.apply(RIG.camera.position) + shift),
            rotation=tuple(map(tuple, turn.as_matrix() @ RIG.camera.rotation)),
        )
        arm = replace(RIG.arm, workspace_low=(-1, -1, 0), workspace_high=(1, 1, 1))
        attempt = policy.start(replace(RIG, camera=camera, arm=arm))
        return attempt.act(depth, turn.apply(hand) + shift, wxyz(turn * facing), 0.08)

    turn = Rotation.from_euler("z", angle)
    before, after = act(Rotation.identity(), np.zeros(3)), act(turn, shift)
    assert np.linalg.norm(before.position - hand) > 0.02
    assert after.position == pytest.approx(turn.apply(before.position) + shift, abs=0.002)
    expected = turn * Rotation.from_quat(np.roll(before.quat_wxyz, -1))
    assert abs(after.quat_wxyz @ wxyz(expected)) > np.cos(0.02 / 2)
    assert after.grasp == before.grasp


@pytest.mark.parametrize("observation", [True, False])
@pytest.mark.parametrize("action", [True, False])
def test_any_weights_are_equivariant_only_with_both_sides_in_the_mugs_frame(observation, action):
    torch.manual_seed(0)
    rng, control = np.random.default_rng(0), Control(RIG, Frames(observation, action))
    control.model.actor.weights[-1].data *= 50
    origin, grip, hand = rng.normal(0, 0.03, (3, 50, 3))
    yaw, facing = rng.uniform(-3, 3, 50), Rotation.random(50, random_state=0)

    def act(angle, shift):
        turn = Rotation.from_euler("z", angle)
        origin_, grip_, hand_ = (turn.apply(point) + shift for point in (origin, grip, hand))
        belief = (origin_, yaw + angle, 0 * yaw, 0 * yaw + 0.1, grip_, yaw + angle, 0 * yaw + 0.2)
        parts = [torch.tensor(p).float() for p in (*belief, hand_, wxyz(turn * facing), 0 * yaw)]
        blank = Memory.unpack(torch.zeros(50, Memory.width()))
        memory = control.observe(Belief(*parts[:7]), Hand(*parts[7:]), blank)
        output = control.model(control.features(memory), torch.zeros(50, dtype=torch.long))
        position, quat, _ = control.act(memory, output.detach())[0]
        turned_back = turn.inv() * Rotation.from_quat(np.roll(quat.numpy(), -1, axis=1))
        return np.c_[turn.inv().apply(position.numpy() - shift), turned_back.as_matrix()[:, 0]]

    difference = np.abs(act(2.0, np.array([0.3, -0.2, 0])) - act(0.0, np.zeros(3))).max()
    assert difference < 1e-4 if observation and action else difference > 0.01


def test_the_grip_is_read_from_depth(policy):
    errors = [
        policy.start().act(depth_of(mug.mesh), *HAND).grip - (0.52 + x, 0.03, z)
        for mug, (x, z, _) in zip(MUGS, grips(MUGS)[:, 0], strict=True)
    ]
    assert np.linalg.norm(errors, axis=1).mean() < 0.004


def test_millimetres_and_metres_give_one_action(policy):
    depth = depth_of(MUGS[0].mesh)
    metres = np.where(depth > 0, depth / 1000, np.nan).astype(np.float32)
    first, second = (policy.start().act(image, *HAND) for image in (depth, metres))
    assert first.position == pytest.approx(second.position, abs=1e-3)


@pytest.mark.parametrize(
    ("depth", "hand", "cause"),
    [
        (lambda: depth_of(None), HAND, "table is empty"),
        (lambda: depth_of(trimesh.creation.annulus(0.035, 0.04, 0.2)), HAND, "no handle"),
        (lambda: depth_of(MUGS[0].mesh).astype(np.float32), HAND, "unit to 'mm'"),
        (lambda: depth_of(MUGS[0].mesh)[::2, ::2], HAND, "camera.width"),
        (
            lambda: depth_of(MUGS[0].mesh, (0.27, -0.04, 0), (0.7071, 0, 0, 0.7071)),
            HAND,
            "out of the arm's reach",
        ),
        (lambda: depth_of(MUGS[0].mesh), ((300, 0, 400), *HAND[1:]), "metres"),
        (lambda: depth_of(MUGS[0].mesh), (HAND[0], (np.nan, 1, 0, 0), 0.08), "unit quaternion"),
        (lambda: depth_of(MUGS[0].mesh), (*HAND[:2], 80), "opening 80"),
    ],
)
def test_a_refusal_gives_no_action_and_spoils_nothing(policy, depth, hand, cause):
    attempt, good = policy.start(), depth_of(MUGS[0].mesh)
    with pytest.raises(OnlookerError, match=cause):
        attempt.act(depth(), *hand)
    expected = policy.start().act(good, *HAND)
    assert attempt.act(good, *HAND).position == pytest.approx(expected.position)


def test_the_arm_stays_still_over_an_empty_table(policy):
    worlds = MugWorlds(MUGS, 2)
    worlds.physics.qpos[0, worlds.model.joint("mug").qposadr[0]] = -1
    worlds.physics.refresh()
    start, episodes = worlds.scene.arm.position, Episodes(policy, worlds, np.random.default_rng(0))
    for _ in zip(range(10), episodes.run(), strict=False):
        pass
    moved = (worlds.scene.arm.position - start).norm(dim=-1)
    assert moved[0] < 0.002 and moved[1] > 0.1 and "empty" in episodes.refusals[0]


def test_it_keeps_holding_and_says_that_it_has_finished(policy):
    worlds = MugWorlds(MUGS, 8, seed=5)
    episodes = Episodes(policy, worlds, np.random.default_rng(0))
    for _ in episodes.run():
        finished = torch.tensor([bool(action and action.finished) for action in episodes.actions])
        assert not (finished & (worlds.lift() < 0.05)).any()
    assert (finished & worlds.success()).sum() >= 7 and worlds.lift().max() < 0.25


def test_it_acts_without_torch_or_mujoco(policy, tmp_path):
    np.save(tmp_path / "depth.npy", depth_of(MUGS[0].mesh))
    program = (
        "import atexit, numpy, sys\n"
        "atexit.register(lambda: print({'torch', 'mujoco'} & set(sys.modules)))\n"
        "from onlooker.policies.grasping.driver import MugPolicy\n"
        f"print(MugPolicy(sys.argv[1]).start().act(numpy.load(sys.argv[2]), *{HAND}).frame.radius)"
    )
    command = [sys.executable, "-c", program, policy.path, tmp_path / "depth.npy"]
    radius, heavy = subprocess.check_output(command, text=True).splitlines()
    assert heavy == "set()"
    assert float(radius) == pytest.approx(MUGS[0].profile.max(), abs=0.005)


def test_a_policy_of_the_other_kind_or_rate_is_refused(policy):
    with pytest.raises(OnlookerError, match="policy for drawer"):
        MugPolicy(find_policy("drawer"))
    with pytest.raises(OnlookerError, match="policy for mug"):
        Policy(policy.path)
    with pytest.raises(OnlookerError, match="10 Hz"):
        policy.start(replace(RIG, arm=replace(RIG.arm, rate_hz=20)))
