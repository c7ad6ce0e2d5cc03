import importlib.util
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.envs.physics.backends import make_physics
from onlooker.envs.robots.g1 import g1_model

needs_warp = pytest.mark.skipif(
    importlib.util.find_spec("mujoco_warp") is None, reason="needs the gpu extra"
)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
STANDING = np.r_[0, 0, g1.STANDING_HEIGHT, 1, 0, 0, 0, g1.STANDING_JOINTS]


@pytest.fixture(scope="module")
def model():
    return g1_model()


@pytest.fixture(scope="module")
def menagerie(data):
    return mujoco.MjModel.from_xml_path(str(data / "robots/unitree_g1/g1.xml"))


def random_poses(model):
    return np.random.default_rng(0).uniform(*model.jnt_range[1:].T, (20, 29))


def posed(model, angles):
    state = mujoco.MjData(model)
    for name, angle in zip(g1.JOINT_NAMES, angles, strict=True):
        state.joint(name).qpos = angle
    mujoco.mj_kinematics(model, state)
    return state


def body_names(model):
    return [model.body(body).name for body in range(1, model.nbody)]


def inertia_tensor(body):
    axes = Rotation.from_quat(body.iquat, scalar_first=True).as_matrix()
    return axes * body.inertia @ axes.T


def test_joints_and_motors_are_in_the_order_of_the_names(model, menagerie):
    for each in (model, menagerie):
        assert tuple(each.joint(joint).name for joint in range(1, each.njnt)) == g1.JOINT_NAMES
    assert model.actuator_trnid[:, 0].tolist() == list(range(1, 30))


def test_kinematics_match_menagerie(model, menagerie):
    assert body_names(model) == body_names(menagerie)
    for angles in random_poses(model):
        ours, theirs = posed(model, angles), posed(menagerie, angles)
        assert ours.xpos == pytest.approx(theirs.xpos, abs=1e-6)
        assert ours.xmat == pytest.approx(theirs.xmat, abs=1e-6)


def test_masses_and_inertias_match_menagerie(model, menagerie):
    for name in body_names(menagerie):
        ours, theirs = model.body(name), menagerie.body(name)
        assert ours.mass == pytest.approx(theirs.mass, rel=1e-5), name
        assert ours.ipos == pytest.approx(theirs.ipos, abs=1e-6), name
        # Ours are rounded to four figures.
        rounding = 1e-3 * theirs.inertia.max()
        assert inertia_tensor(ours) == pytest.approx(inertia_tensor(theirs), abs=rounding), name


def test_ranges_and_torque_limits_match_menagerie(model, menagerie):
    for name in g1.JOINT_NAMES:
        theirs = menagerie.joint(name)
        assert model.joint(name).range == pytest.approx(theirs.range), name
        torque = menagerie.jnt_actfrcrange[theirs.id]
        assert model.actuator(name).forcerange == pytest.approx(torque), name
    assert model.jnt_limited[1:].all()
    assert model.actuator_forcelimited.all()


def test_limits_match_the_urdf(model, data):
    robot = ElementTree.parse(data / "robots/urdf/g1_29dof_rev_1_0.urdf")
    limits = {joint.get("name"): joint.find("limit") for joint in robot.findall("joint")}
    for name, torque, speed in zip(g1.JOINT_NAMES, g1.MAX_TORQUE, g1.MAX_SPEED, strict=True):
        limit = {key: float(value) for key, value in limits[name].attrib.items()}
        assert model.joint(name).range == pytest.approx([limit["lower"], limit["upper"]], abs=1e-5)
        assert (torque, speed) == (limit["effort"], limit["velocity"]), name


def test_motors_have_the_stated_gains(model):
    state = posed(model, g1.STANDING_JOINTS)
    state.ctrl, state.qvel[6:] = g1.STANDING_JOINTS + 0.1, 0.2
    mujoco.mj_forward(model, state)
    assert state.actuator_force == pytest.approx(0.1 * g1.STIFFNESS - 0.2 * g1.DAMPING)
    assert model.dof_armature[6:] == pytest.approx(g1.ARMATURE)


def test_the_mirror_tables_reflect_the_body(model):
    keys = np.array([model.body(name).id for name in g1.KEY_BODIES])
    flip = np.array([1, -1, 1])
    for angles in random_poses(model):
        state = posed(model, angles)
        image = posed(model, angles[g1.MIRROR_JOINTS] * g1.MIRROR_SIGNS)
        others = keys[g1.MIRROR_KEYS]
        assert image.xpos[keys] == pytest.approx(state.xpos[others] * flip, abs=1e-4)
        reflected = state.xmat[others] * np.outer(flip, flip).ravel()
        assert image.xmat[keys] == pytest.approx(reflected, abs=1e-6)
    ranges = model.jnt_range[1:]
    assert np.sort(ranges[g1.MIRROR_JOINTS] * g1.MIRROR_SIGNS[:, None]) == pytest.approx(ranges)


def test_the_standing_pose_has_both_soles_flat_on_the_floor(model):
    state = mujoco.MjData(model)
    state.qpos = STANDING
    mujoco.mj_forward(model, state)
    for name in g1.KEY_BODIES[3:]:
        assert state.body(name).xpos[2] == pytest.approx(g1.ANKLE_HEIGHT, abs=0.001)
        assert state.body(name).xmat[8] == pytest.approx(1, abs=1e-4)
    assert all(model.geom("floor").id in contact.geom for contact in state.contact)


@needs_warp
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_warp_agrees_with_threads_over_one_control_step_in_stance(model, device):
    worlds, substeps = 16, round(1 / g1.RATE_HZ / model.opt.timestep)
    threads, warp = make_physics(model, worlds), make_physics(model, worlds, device, "warp")
    threads.qpos[:] = torch.from_numpy(STANDING)
    threads.ctrl[:] = torch.from_numpy(g1.STANDING_JOINTS)
    threads.step(5 * substeps)  # Until the feet bear the weight.
    threads.ctrl += 0.05 * torch.randn(worlds, 29, generator=torch.Generator().manual_seed(0))
    for ours, theirs in zip(warp.state, threads.state, strict=True):
        ours.copy_(theirs)
    before = threads.qpos.clone()

    for physics in (threads, warp):
        physics.step(substeps)
        assert not physics.take_faults().any()

    assert (threads.qpos - before).abs().max() > 0.005
    for name, tolerance in {"xpos": 2e-4, "qpos": 1e-3, "qvel": 0.1}.items():
        gaps = getattr(warp, name).cpu() - getattr(threads, name)
        assert gaps.abs().max() < tolerance, name
