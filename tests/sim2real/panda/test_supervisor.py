from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import ArmControl
from onlooker.sim2real.panda.goal import Goal, decode_goal
from onlooker.sim2real.panda.kinematics import Pose, hand_jacobian, hand_matrix, hand_pose
from onlooker.sim2real.panda.limits import Limits
from onlooker.sim2real.panda.supervisor import Output, Supervisor
from onlooker.sim2real.panda.watch import DriverState, Reading
from tests.sim2real.panda.measures import assert_within_limits, shares_of_limits

ARM = ArmControl()
READY = np.array([0.0, -0.15, 0.0, -2.3, 0.0, 2.15, 0.785])
FAR = hand_pose(READY + np.array([0.8, 0, 0, 0.3, 0, 0, -0.5]))


class MockArm:
    """It closes in on its target with a time constant of 50 ms. `spoil` edits what it reports."""

    def __init__(self, joints=READY, dry_run=False, **limits):
        self.limits, self.statuses = Limits(**limits), []
        self.supervisor = Supervisor(ARM, self.limits, self.statuses.append, dry_run)
        self.period = 1 / self.limits.command_rate_hz
        self.joints, self.speeds, self.target = np.array(joints), np.zeros(7), hand_pose(joints)
        self.now, self.targets, self.outputs, self.path = 0.0, [], [], []
        self.mode, self.stuck, self.spoil = "move", False, lambda watch: None
        self.run(self.period, Goal(0))

    @property
    def state(self):
        return self.supervisor.status.state

    def arm(self):
        self.supervisor.arm(self.now)
        self.attempt = self.now

    def run(self, seconds, goal=None):
        """`goal` is sent 20 times a second."""
        for tick in range(round(seconds / self.period)):
            watch, now = self.supervisor.watch, self.now
            watch.joints = Reading(now, self.joints.copy(), self.speeds.copy())
            watch.fingers = Reading(now, np.full(2, 0.04), np.zeros(2))
            watch.driver = DriverState(now, self.mode, self.joints, hand_matrix(self.joints))
            if goal and tick % round(0.05 / self.period) == 0:
                sent = replace(goal, time=now, observed=now, attempt=getattr(self, "attempt", None))
                self.supervisor.receive(decode_goal(sent.encode()), now)
            self.spoil(watch)
            self.outputs.append(output := self.supervisor.step(now))
            if output.target:
                self.target = output.target
                self.targets.append(output.target)
            self._move()

    def _move(self):
        hand = hand_pose(self.joints)
        turns = Rotation.from_quat(np.roll([self.target.quat_wxyz, hand.quat_wxyz], -1, 1))
        error = np.r_[self.target.position - hand.position, (turns[0] * turns[1].inv()).as_rotvec()]
        self.speeds = np.linalg.pinv(hand_jacobian(self.joints)) @ error / 0.05 * (not self.stuck)
        self.joints = self.joints + self.speeds * self.period
        self.path.append(np.array([self.joints, self.speeds]))
        self.now += self.period


def moving(**limits):
    arm = MockArm(**limits)
    arm.arm()
    arm.run(0.3, Goal(0, pose=FAR))
    assert np.abs(arm.speeds).max() > 0.3
    return arm


def test_nothing_is_sent_until_it_is_armed():
    arm = MockArm()
    arm.run(0.3, Goal(0, pose=FAR, grasp=True))
    assert set(arm.outputs) == {Output()}


def test_a_jump_and_then_silence_at_one_kilohertz():
    arm = MockArm(command_rate_hz=1000, linear_jerk=400, angular_jerk=800, policy_timeout=0.1)
    start = hand_pose(READY)
    arm.arm()
    arm.run(0.05, Goal(0, pose=start))
    arm.run(0.15, Goal(0, pose=hand_pose(READY + 0.3 * np.eye(7)[0])))
    arm.run(0.2)
    assert arm.state == "braking" and "policy's process" in arm.supervisor.status.reason
    arm.run(0.4)

    assert arm.state == "holding" and np.abs(arm.speeds).max() < 0.01
    np.testing.assert_allclose(np.concatenate(arm.targets[0]), np.concatenate(start), atol=1e-9)
    assert_within_limits(arm.targets, ARM, arm.limits)
    assert shares_of_limits(arm.targets, ARM, arm.limits)[0, 0] > 0.95
    assert (np.abs(np.array(arm.path)[:, 1]) < panda.MAX_JOINT_SPEED).all()


def test_wild_goals_pass_no_limit():
    arm, rng = MockArm(), np.random.default_rng(0)
    arm.arm()
    for _ in range(40):
        turn = Rotation.from_rotvec(rng.normal(0, 0.5, 3)) * Rotation.from_euler("x", np.pi)
        pose = Pose(rng.normal((0.5, 0, 0.2), 5), np.roll(turn.as_quat(), 1) * rng.choice((-1, 1)))
        arm.run(rng.choice((0.02, 0.06, 0.3)), Goal(0, pose=pose))
    assert arm.state == "armed"
    arm.supervisor.disarm(arm.now)
    arm.run(0.6)
    assert arm.state == "disarmed"
    assert_within_limits(arm.targets, ARM, arm.limits)
    assert shares_of_limits(arm.targets, ARM, arm.limits)[:, 0].min() > 0.9


def test_a_goal_under_the_table_stops_at_the_workspace():
    arm = MockArm()
    arm.arm()
    arm.run(1.5, Goal(0, pose=hand_pose(READY)._replace(position=np.array([0.5, 0, -1]))))
    assert arm.state == "armed"
    assert min(target.position[2] for target in arm.targets) == pytest.approx(ARM.workspace_low[2])


def test_joints_keep_their_margin_and_their_speed():
    near_end = np.append(READY[:6], 2.6)
    arm = MockArm(near_end, joint_speed_share=0.2)
    arm.arm()
    arm.run(2, Goal(0, pose=hand_pose(near_end + np.eye(7)[6])))
    joints, speeds = np.array(arm.path).transpose(1, 0, 2)
    assert arm.state == "armed"
    assert joints[:, 6].max() == pytest.approx(panda.JOINT_HIGH[6] - 0.05, abs=0.005)
    assert (np.abs(speeds) / panda.MAX_JOINT_SPEED).max() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("side", [1, -1])
def test_a_wrist_at_its_margin_gives_up_the_turn_and_not_the_move(side):
    near_end = np.append(READY[:6], side * 2.8)
    goal = hand_pose(near_end + side * np.eye(7)[6])
    goal = goal._replace(position=goal.position + np.array([0.1, 0, -0.1]))
    arm = MockArm(near_end)
    arm.arm()
    arm.run(1, Goal(0, pose=goal))
    assert arm.state == "armed"
    np.testing.assert_allclose(hand_pose(arm.joints).position, goal.position, atol=1e-3)
    assert np.abs(np.array(arm.path)[:, 0, 6]).max() < panda.JOINT_HIGH[6] - 0.04
    assert_within_limits(arm.targets, ARM, arm.limits)


def test_a_blocked_arm_pushes_no_harder_than_its_lead_and_then_yields():
    arm = MockArm(blocked_timeout=0.5)
    arm.stuck = True
    arm.arm()
    arm.run(1.2, Goal(0, pose=FAR))
    leads = [np.linalg.norm(each.position - hand_pose(READY).position) for each in arm.targets]
    assert arm.state == "holding" and "does not follow" in arm.supervisor.status.reason
    assert max(leads) == pytest.approx(ARM.max_lead) and leads[-1] < 1e-6


def _changed(name, **values):
    def spoil(watch):
        old = getattr(watch, name)
        setattr(watch, name, replace(old, **values) if name == "goal" else old._replace(**values))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (_changed("joints", time=-1), "Nothing new has come from /franka/joint_states"),
        (_changed("joints", time=9), "Synchronise the clocks"),
        (_changed("joints", time=np.nan), "Nothing new"),
        (_changed("joints", positions=READY * np.nan), "not finite"),
        (_changed("joints", speeds=np.full(7, np.inf)), "not finite"),
        (_changed("joints", speeds=2.1 * np.eye(7)[1]), "panda_joint2 is near its top speed"),
        (_changed("joints", positions=np.append(READY[:6], 2.895)), "panda_joint7 is at the end"),
        (_changed("joints", positions=READY + 2 * np.eye(7)[0]), "outside the workspace"),
        (_changed("fingers", time=-1), "/panda_gripper/joint_states"),
        (_changed("driver", time=-1), "robot_state"),
        (_changed("driver", mode="reflex"), "reflex"),
        (_changed("driver", mode="idle"), "No controller"),
        (_changed("driver", tool=np.eye(4)), "end effector"),
        (_changed("goal", observed=-1), "the camera"),
        (lambda watch: setattr(watch, "joints", None), "Nothing has come"),
        (lambda watch: setattr(watch, "stop_pressed", True), "stop button"),
    ],
)
def test_a_fault_brakes_at_once_and_refuses_arming(spoil, reason):
    arm = moving()
    arm.spoil, began = spoil, arm.now
    arm.run(0.6, Goal(0, pose=FAR, grasp=False))
    braking, holding = arm.statuses[-2:]
    assert (braking.state, braking.time, holding.state) == ("braking", began, "holding")
    assert reason in holding.reason
    assert_within_limits(arm.targets, ARM, arm.limits)
    with pytest.raises(OnlookerError, match=reason):
        arm.arm()

    arm.spoil, arm.supervisor.watch.stop_pressed = lambda watch: None, False
    arm.run(0.1, Goal(0, pose=FAR))
    assert arm.outputs[-1] == Output()


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        (Goal(0, pose=FAR._replace(position=np.full(3, np.nan))), "not finite"),
        (Goal(0, pose=FAR._replace(quat_wxyz=np.zeros(4))), "unit quaternion"),
        (Goal(0, stop="It gave up."), "gave up"),
        (Goal(0, blind="There is no mug."), "no mug"),
    ],
)
def test_a_bad_goal_brakes(goal, reason):
    arm = moving(blind_timeout=0.2)
    arm.run(0.8, goal)
    assert arm.state == "holding" and reason in arm.supervisor.status.reason
    assert_within_limits(arm.targets, ARM, arm.limits)


def test_a_goal_from_an_earlier_attempt_is_ignored():
    arm = MockArm()
    arm.arm()
    arm.attempt -= 1
    arm.run(0.2, Goal(0, pose=FAR, stop="The policy has finished."))
    assert arm.state == "armed" and np.abs(arm.joints - READY).max() < 1e-6


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": 99}'])
def test_an_unreadable_goal_is_refused(text):
    with pytest.raises(OnlookerError, match="/onlooker/goal"):
        decode_goal(text)


def test_the_gripper_gets_one_command_at_a_time_and_must_finish_it():
    arm, here = MockArm(gripper_timeout=0.5), hand_pose(READY)
    arm.arm()
    arm.run(0.1, Goal(0, pose=here, grasp=True))
    arm.run(0.1, Goal(0, pose=here, grasp=False))
    arm.supervisor.gripper_finished(arm.now, None)
    arm.run(0.1, Goal(0, pose=here, grasp=False))
    arm.supervisor.gripper_finished(arm.now, None)
    arm.run(0.1, Goal(0, pose=here, grasp=True))
    arm.run(1, Goal(0, pose=here, grasp=False))
    assert [each.grasp for each in arm.outputs if each.grasp is not None] == [True, False, True]
    assert arm.state == "holding" and "gripper has not finished" in arm.supervisor.status.reason


@pytest.mark.parametrize(("finished", "halts"), [(False, 1), (True, 0)])
def test_a_stop_halts_closing_fingers_and_keeps_a_finished_grasp(finished, halts):
    arm = MockArm()
    arm.arm()
    arm.run(0.1, Goal(0, pose=FAR, grasp=True))
    if finished:
        arm.supervisor.gripper_finished(arm.now, None)
    arm.supervisor.press_stop(arm.now, True)
    arm.outputs.clear()
    arm.run(0.6, Goal(0, pose=FAR, grasp=False))
    assert arm.outputs[0].halt_fingers == sum(each.halt_fingers for each in arm.outputs) == halts
    assert {each.grasp for each in arm.outputs} == {None}


def test_a_failed_gripper_brakes_and_a_closed_one_refuses_arming():
    arm = moving()
    arm.supervisor.gripper_finished(arm.now, "Command aborted")
    arm.spoil = _changed("fingers", positions=np.full(2, 0.01))
    arm.run(0.6, Goal(0))
    assert arm.supervisor.status[:2] == ("holding", "The gripper failed: Command aborted")
    with pytest.raises(OnlookerError, match="send_goal /panda_gripper/move"):
        arm.arm()


def test_recovery_first_moves_the_target_to_where_the_arm_was_guided():
    arm = moving()
    arm.mode, arm.stuck = "user_stopped", True
    arm.run(0.6, Goal(0))
    arm.joints = READY - 0.3 * np.eye(7)[0]
    with pytest.raises(OnlookerError, match="own stop button"):
        arm.supervisor.recover(arm.now)
    arm.mode = "idle"
    arm.run(0.02)
    arm.supervisor.recover(arm.now)
    arm.outputs.clear()
    arm.run(0.5)
    (call,) = [index for index, each in enumerate(arm.outputs) if each.recover]
    np.testing.assert_allclose(arm.outputs[call - 1].target[0], hand_pose(arm.joints).position)
    arm.supervisor.recovery_finished(arm.now, None)
    assert arm.state == "disarmed"


def test_a_dry_run_needs_no_controller():
    arm = MockArm(dry_run=True, blocked_timeout=0.1)
    arm.mode, arm.stuck = "idle", True
    arm.arm()
    arm.run(0.4, Goal(0, pose=FAR))
    assert arm.state == "armed"


@pytest.mark.parametrize("name", ["linear_acceleration", "joint_speed_share", "policy_timeout"])
@pytest.mark.parametrize("value", [0, 300])
def test_an_implausible_limit_is_refused_by_name(name, value):
    with pytest.raises(OnlookerError, match=name):
        Limits(**{name: value})


def test_a_command_rate_too_slow_to_brake_in_time_is_refused():
    with pytest.raises(OnlookerError, match="command_rate_hz is 5"):
        Limits(command_rate_hz=5)
