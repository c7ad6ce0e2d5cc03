from functools import partial
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import torch
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from onlooker.core import panda
from onlooker.core.rig import ArmControl, Rig
from onlooker.envs.physics.interface import Physics
from onlooker.envs.robots.panda import Command
from onlooker.envs.rotations import downward_quat, limit_length, quat_from_rotvec, quat_multiply
from onlooker.envs.scene import build_model
from onlooker.envs.simulation import Simulation

MENAGERIE_BODIES = {
    **{f"panda_link{number}": f"link{number}" for number in range(8)},
    "panda_hand": "hand",
    "panda_leftfinger": "left_finger",
    "panda_rightfinger": "right_finger",
}
JOINTS = (*panda.JOINT_NAMES, *panda.FINGER_JOINT_NAMES)


@pytest.fixture(scope="module")
def model(task):
    return build_model(task, Rig())


@pytest.fixture(scope="module")
def menagerie(data):
    return mujoco.MjModel.from_xml_path(str(data / "robots/franka_emika_panda/panda.xml"))


@pytest.fixture(scope="module")
def urdf_joints(data):
    robot = ElementTree.parse(data / "robots/urdf/panda-gazebo.urdf")
    return {joint.get("name"): joint for joint in robot.findall("joint")}


def random_poses(model):
    random = np.random.default_rng(0)
    return [{name: random.uniform(*model.joint(name).range) for name in JOINTS} for _ in range(20)]


def posed(model, angles):
    state = mujoco.MjData(model)
    for name, angle in angles.items():
        state.joint(name).qpos = angle
    mujoco.mj_kinematics(model, state)
    return state


def inertia_tensor(body):
    axes = Rotation.from_quat(body.iquat, scalar_first=True).as_matrix()
    return axes * body.inertia @ axes.T


def test_kinematics_match_menagerie(model, menagerie):
    for angles in random_poses(model):
        ours = posed(model, angles)
        theirs = posed(menagerie, {n.removeprefix("panda_"): a for n, a in angles.items()})
        for name, other in MENAGERIE_BODIES.items():
            assert ours.body(name).xpos == pytest.approx(theirs.body(other).xpos, abs=1e-7)
            assert ours.body(name).xquat == pytest.approx(theirs.body(other).xquat, abs=1e-7)


def test_masses_and_inertias_match_menagerie(model, menagerie):
    for name, other in MENAGERIE_BODIES.items():
        ours, theirs = model.body(name), menagerie.body(other)
        assert ours.mass == pytest.approx(theirs.mass)
        assert ours.ipos == pytest.approx(theirs.ipos)
        assert inertia_tensor(ours) == pytest.approx(inertia_tensor(theirs), abs=1e-9)
    assert model.body("panda_link0").subtreemass == pytest.approx(menagerie.body_mass.sum())


def test_ranges_and_torque_limits_match_menagerie(model, menagerie):
    for name in JOINTS:
        theirs = menagerie.joint(name.removeprefix("panda_"))
        assert model.joint(name).range == pytest.approx(theirs.range)
        assert model.jnt_limited[model.joint(name).id]
    for number, name in enumerate(panda.JOINT_NAMES, 1):
        joint, theirs = model.joint(name).id, menagerie.actuator(f"actuator{number}")
        assert model.jnt_actfrcrange[joint] == pytest.approx(theirs.forcerange)
        assert model.jnt_actfrclimited[joint]


def test_limits_match_the_urdf(model, urdf_joints):
    for name, top_speed in zip(panda.JOINT_NAMES, panda.MAX_JOINT_SPEED, strict=True):
        soft, hard = urdf_joints[name].find("safety_controller"), urdf_joints[name].find("limit")
        limits = [float(soft.get(f"soft_{end}_limit")) for end in ("lower", "upper")]
        assert model.joint(name).range == pytest.approx(limits)
        assert model.jnt_actfrcrange[model.joint(name).id, 1] == float(hard.get("effort"))
        assert top_speed <= float(hard.get("velocity"))


def test_the_tool_point_is_where_the_urdf_puts_it(model, urdf_joints):
    for angles in random_poses(model):
        position, rotation = np.zeros(3), Rotation.identity()
        for name in (*panda.JOINT_NAMES, "panda_joint8"):
            origin = urdf_joints[name].find("origin")
            xyz, rpy = (np.array(origin.get(key).split(), float) for key in ("xyz", "rpy"))
            position = position + rotation.apply(xyz)
            rotation *= Rotation.from_euler("xyz", rpy)
            rotation *= Rotation.from_euler("z", angles.get(name, 0))
        # The URDF ends at the flange. These are Franka's figures for the hand.
        position += rotation.apply([0, 0, 0.1034])
        rotation *= Rotation.from_euler("z", -np.pi / 4)
        tool = posed(model, angles).body("panda_hand_tcp")
        assert tool.xpos == pytest.approx(position, abs=1e-6)
        assert (
            Rotation.from_quat(tool.xquat, scalar_first=True) * rotation.inv()
        ).magnitude() < 1e-6


def test_only_contact_can_hold_an_object(model):
    assert model.eq_type.tolist() == [mujoco.mjtEq.mjEQ_JOINT]
    coupled = {model.joint(ids[0]).name for ids in (model.eq_obj1id, model.eq_obj2id)}
    assert coupled == set(panda.FINGER_JOINT_NAMES)
    for kind, (target, _) in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        owners = {"mjTRN_JOINT": model.jnt_bodyid, "mjTRN_SITE": model.site_bodyid}
        assert model.body(owners[mujoco.mjtTrn(kind).name][target]).name.startswith("panda_")
    assert not model.geom_adhesion.any()
    assert model.body_gravcomp[model.body("cube").id] == 0


@pytest.fixture(scope="module")
def motion(task):
    """Joint and hand velocities at each substep, with nothing on the table.

    Each world is sent far-off targets, which it keeps for its own number of steps. Half of the
    worlds point down at any heading, and the rest also tilt as fast as they can.
    """
    simulation, random = Simulation(task, 48), torch.Generator().manual_seed(0)
    scene, physics, model = simulation.scene, simulation.physics, simulation.model
    for distance, thing in enumerate(task.objects, 3):
        body = model.body(thing.name)
        if body.parentid == 0:
            scene.place(thing.name, scene.point(distance, 0, 0.05), scene.uniform(0, 0))
    tool, step, twin = model.body("panda_hand_tcp").id, physics.step, Batch(model, 48, 1)
    joints = [model.joint(name).dofadr[0] for name in panda.JOINT_NAMES]
    records = []

    def step_and_record(substeps, poses=True):
        for _ in range(substeps):
            step(1)
            twin.qpos, velocity = physics.qpos.numpy(), physics.qvel.numpy()
            jacobians = twin.jac(tool, physics.xpos[:, tool].numpy())
            hand = [np.einsum("wij,wj->wi", jacobian, velocity) for jacobian in jacobians]
            records.append((velocity[:, joints], *hand))

    physics.step, physics.glide = step_and_record, partial(Physics.glide, physics)
    world = torch.arange(48)
    keep, tilts = torch.tensor([1, 2, 4, 20])[world % 4], world >= 24
    wish = torch.zeros(48, 7)
    for number in range(100):
        fresh = torch.randn(48, 7, generator=random)
        wish = torch.where((number % keep == 0)[:, None], fresh, wish)
        tilted = quat_multiply(
            quat_from_rotvec(limit_length(wish[:, 3:6], 0.12)), scene.arm.quat_wxyz
        )
        quat = torch.where(tilts[:, None], tilted, downward_quat(wish[:, 3].clamp(-1.5, 1.5)))
        command = Command(scene.arm.position + wish[:, :3], quat, wish[:, 6] > 0)
        assert not simulation.step(command).any()
    joint, linear, angular = map(np.stack, zip(*records, strict=True))
    return joint, linear, angular, ((keep <= 4) & ~tilts).numpy()


def test_speeds_stay_within_the_real_arms_limits(motion):
    joint, linear, angular, _ = motion
    assert (np.abs(joint) < panda.MAX_JOINT_SPEED).all()
    assert 0.2 < np.linalg.norm(linear, axis=-1).max() < panda.MAX_LINEAR_SPEED
    assert 0.8 < np.linalg.norm(angular, axis=-1).max() < panda.MAX_ANGULAR_SPEED


def test_accelerations_stay_within_the_real_arms_limits(motion, model):
    _, linear, angular, clear_of_end_stops = motion
    limits = (panda.MAX_LINEAR_ACCELERATION, panda.MAX_ANGULAR_ACCELERATION)
    for velocity, limit in zip((linear, angular), limits, strict=True):
        acceleration = np.diff(velocity[:, clear_of_end_stops], axis=0) / model.opt.timestep
        assert np.linalg.norm(acceleration, axis=-1).max() < limit


@pytest.mark.parametrize("latency", [0.0, 0.03, 0.06])
def test_a_command_acts_only_after_the_latency(task, hold, latency):
    simulation = Simulation(task, 1, rig=Rig(arm=ArmControl(latency=latency)))
    physics, step, heights = simulation.physics, simulation.physics.step, []

    def step_and_record(substeps, poses=True):
        for _ in range(substeps):
            step(1)
            heights.append(simulation.scene.arm.position[0, 2].item())

    physics.step, physics.glide = step_and_record, partial(Physics.glide, physics)
    command = hold(simulation)
    simulation.step(command._replace(position=command.position + torch.tensor([0, 0, 0.04])))
    timestep = simulation.model.opt.timestep
    assert len(heights) * timestep == pytest.approx(simulation.period)
    still = np.array(heights) - command.position[0, 2].item() < 3e-5
    assert still.sum() * timestep == pytest.approx(latency)


def test_the_hand_reaches_its_target_and_stays_in_the_workspace(task, hold):
    simulation = Simulation(task, 2)
    targets = torch.tensor([[0.45, -0.2, 0.35], [0.45, -3.0, 0.35]])
    command = Command(targets, downward_quat(torch.tensor([0.5, -0.5])), hold(simulation).grasp)
    for _ in range(40):
        simulation.step(command)
    targets[1, 1] = simulation.rig.arm.workspace_low[1]
    assert torch.allclose(simulation.scene.arm.position, targets, atol=0.003)
    assert ((simulation.scene.arm.quat_wxyz * command.quat_wxyz).sum(-1).abs() > 0.9999).all()


def openings(simulation, hold, grasps):
    """The opening after each of these gripper commands."""
    found = []
    for grasp in grasps:
        simulation.step(hold(simulation, grasp))
        found.append(simulation.scene.arm.opening.item())
    return np.array(found)


def test_the_gripper_starts_late_and_moves_at_its_speed(task, hold):
    simulation = Simulation(task, 1)
    gripper, period = simulation.rig.gripper, simulation.period
    found = openings(simulation, hold, [True] * 25)
    times = period * np.arange(1, 26)
    expected = (panda.MAX_OPENING - gripper.speed * (times - gripper.delay)).clip(0, 0.08)
    assert found == pytest.approx(expected, abs=0.0015)


def test_the_gripper_finishes_one_command_before_it_takes_another(task, hold):
    steady = openings(Simulation(task, 1), hold, [True] * 12)
    changed_mind = openings(Simulation(task, 1), hold, [True] + [False] * 29)
    assert changed_mind[:12] == pytest.approx(steady, abs=1e-6)
    assert changed_mind[12:16].max() < 0.002
    assert changed_mind[-1] == pytest.approx(panda.MAX_OPENING, abs=0.001)


def test_a_grasp_holds_under_random_arm_actions(shown, resume):
    simulation = resume(shown.snapshot[shown.lifted.int().argmax(0), range(shown.worlds)])
    scene, random = simulation.scene, torch.Generator().manual_seed(0)
    gap = (scene.position("cube") - scene.arm.position).norm(dim=-1)
    grasp = torch.ones(shown.worlds, dtype=torch.bool)
    for _ in range(100):
        action = torch.rand(shown.worlds, 6, generator=random) * 2 - 1
        position = scene.arm.position + 0.05 * action[:, :3]
        position[:, 2].clamp_(min=0.2)
        quat = quat_multiply(quat_from_rotvec(0.12 * action[:, 3:]), scene.arm.quat_wxyz)
        assert not simulation.step(Command(position, quat, grasp)).any()
    slip = (scene.position("cube") - scene.arm.position).norm(dim=-1) - gap
    assert slip.abs().max() < 0.01


@pytest.mark.parametrize(("rate_hz", "latency"), [(10, 0.097), (20, 0.046), (50, 0.016)])
def test_a_latency_just_short_of_the_period_still_moves_the_target(task, hold, rate_hz, latency):
    simulation = Simulation(task, 1, rig=Rig(arm=ArmControl(rate_hz=rate_hz, latency=latency)))
    command = hold(simulation)
    wanted = command.position + torch.tensor([0, 0, 0.005])
    assert not simulation.step(command._replace(position=wanted)).any()
    target = simulation.physics.mocap_pos[:, simulation.model.body("panda_target").mocapid[0]]
    assert torch.allclose(target.float(), wanted)
