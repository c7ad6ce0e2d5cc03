import mujoco
import numpy as np
import pytest

from onlooker.core import panda
from onlooker.core.rig import ArmControl, Rig
from onlooker.sim2real.panda.kinematics import hand_jacobian, hand_matrix, hand_pose
from onlooker.sim2real.panda.simulated import SimulatedPanda
from tests.sim2real.panda.measures import hand_speed


@pytest.fixture(scope="module")
def shared_robot():
    return SimulatedPanda("drawer", Rig(arm=ArmControl(latency=0.06)))


@pytest.fixture
def robot(shared_robot):
    shared_robot.reset()
    return shared_robot


def test_the_supervisors_kinematics_equal_mujocos(robot):
    model = robot.worlds.model
    data, hand = mujoco.MjData(model), model.body("panda_hand_tcp").id
    dofs = [model.joint(name).dofadr[0] for name in panda.JOINT_NAMES]
    for joints in np.random.default_rng(0).uniform(panda.JOINT_LOW, panda.JOINT_HIGH, (10, 7)):
        for name, angle in zip(panda.JOINT_NAMES, joints, strict=True):
            data.joint(name).qpos = angle
        mujoco.mj_forward(model, data)
        jacobian = np.zeros((6, model.nv))
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], hand)
        position, quat = hand_pose(joints)
        np.testing.assert_allclose(position, data.xpos[hand], atol=1e-5)
        np.testing.assert_allclose(hand_matrix(joints)[:3, :3].ravel(), data.xmat[hand], atol=1e-5)
        assert abs(quat @ data.xquat[hand]) == pytest.approx(1)
        np.testing.assert_allclose(hand_jacobian(joints), jacobian[:, dofs], atol=1e-5)


def test_a_target_acts_after_the_latency_and_is_kept(robot):
    start = hand_pose(robot.joints)
    goal = start._replace(position=start.position + np.array([0, 0.03, 0]))
    robot.send_target(goal)
    robot.advance(0.06)
    assert hand_speed(robot) < 0.01
    robot.advance(0.02)
    assert hand_speed(robot) > 0.03
    robot.advance(1)
    np.testing.assert_allclose(hand_pose(robot.joints).position, goal.position, atol=2e-3)


def test_the_gripper_is_late_and_slow(robot):
    robot.send_gripper(True)
    robot.advance(robot.rig.gripper.delay)
    assert robot.opening == pytest.approx(0.08, abs=1e-3)
    robot.advance(0.4)
    assert robot.opening == pytest.approx(0.04, abs=3e-3)


def test_a_jump_that_no_supervisor_has_shaped_ends_in_a_reflex(robot):
    robot.send_target(hand_pose(robot.joints + np.array([1.2, 0, 0, 0, 0, 0, 0])))
    robot.advance(0.5)
    stopped = robot.joints
    robot.advance(0.3)
    assert robot.reflex
    np.testing.assert_allclose(robot.joints, stopped, atol=0.01)


def test_no_two_readings_of_a_still_scene_are_alike(robot):
    first, second = robot.depth().astype(int), robot.depth().astype(int)
    both = (first > 0) & (second > 0) & (first < 1200)
    assert 1 <= np.median(np.abs(first - second)[both]) <= 5
    assert 0 < np.abs(robot.joints - robot.joints).max() < 1e-3
