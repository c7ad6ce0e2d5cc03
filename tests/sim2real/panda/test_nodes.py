"""The policy and the supervisor as processes, against the simulated Panda in this one."""

import json
import signal
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.policies.library import find_policy
from onlooker.sim2real.launching.description import Arguments
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import Pose, hand_pose
from onlooker.sim2real.panda.launch import control_nodes
from onlooker.sim2real.panda.limits import Limits
from onlooker.sim2real.ros import topics as common
from onlooker.sim2real.seeing import wire
from tests.sim2real.panda.measures import assert_within_limits, shares_of_limits

LIMITS, TICK = Limits(), 0.02


class Cell:
    """It publishes the boxes that `eval` is given. `spoil` edits a topic's messages."""

    def __init__(self, ros):
        import rclpy
        from rclpy.signals import SignalHandlerOptions
        from std_msgs.msg import Bool, String

        from onlooker.sim2real.panda.simulator_node import SimulatorNode
        from onlooker.sim2real.ros.node import LATCHED

        parameters = ["--ros-args", "-p", "task:=drawer", "-p", "operator:=false"]
        rclpy.init(args=parameters, signal_handler_options=SignalHandlerOptions.NO)
        self.ros, self.node = ros, SimulatorNode()
        self.robot, self.spoil, self.statuses, self.targets = self.node.robot, {}, [], []
        self.button = self.node.create_publisher(Bool, common.STOP_BUTTON, 1)
        self._graphs = self._spoilable(self.node.create_publisher(String, wire.GRAPH_TOPIC, 1))
        self._spoilable(self.node.arm.states)
        self.node.create_subscription(
            String, common.STATUS, lambda m: self.statuses.append(json.loads(m.data)), LATCHED
        )
        receive = self.robot.send_target
        self.robot.send_target = lambda target: (self.targets.append(target), receive(target))

    def _spoilable(self, publisher):
        publish = publisher.publish

        def spoiled(message):
            if message := self.spoil.get(publisher.topic_name, lambda same: same)(message):
                publish(message)

        publisher.publish = spoiled
        return publisher

    def start(self, *names, **parameters):
        arguments = Arguments(self.ros.folder, sim=True, policy=find_policy("drawer"))
        for process in control_nodes(arguments):
            if process.name in names:
                own = parameters if process.name == "supervisor" else {}
                given = {**process.parameters, **own, "lockstep": True}
                self.ros.start_process(replace(process, parameters=given))
                self.node.leader.add(process.name)
        self.ros.until(self.node.leader.gather, step=lambda: None)

    @property
    def state(self):
        return self.statuses[-1]["state"]

    def step(self):
        from std_msgs.msg import String

        if round(self.robot.time / TICK) % 5 == 0:
            graph = self.robot.worlds.graph().map(lambda part: part.numpy().astype(float))
            graph.times[:] = self.robot.time
            self._graphs.publish(String(data=wire.encode_graph(graph)))
        self.node.step()

    def until(self, condition, seconds=5):
        deadline = self.robot.time + seconds
        while not condition():
            assert self.robot.time < deadline, self.statuses[-1:]
            self.step()

    def run(self, seconds):
        end = self.robot.time + seconds
        self.until(lambda: self.robot.time >= end, seconds + 1)

    def call(self, service):
        from std_srvs.srv import Trigger

        client = self.node.create_client(Trigger, service)
        self.ros.until(client.service_is_ready, self.step)
        answer = client.call_async(Trigger.Request())
        self.until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def arm(self):
        self.run(0.2)
        self.targets.clear()
        answer = self.call(common.ARM)
        assert answer.success, answer.message

    def set_moving(self):
        self.robot.reset()
        self.arm()
        self.until(lambda: np.abs(self.robot.joint_speeds).max() > 0.3)


def _not_finite(state):
    state.position[3] = np.nan
    return state


def _without_elbow(state):
    state.name[3] = "other"
    return state


def _boxes(**values):
    def spoil(message):
        content = json.loads(message.data)
        for node in content["nodes"]:
            node.update(values)
        return type(message)(data=json.dumps(content))

    return spoil


def _faults(cell):
    """Each with its time-out, and the words that the log must hold."""
    from std_msgs.msg import Bool

    def spoil(topic, how):
        return lambda: cell.spoil.update({topic: how})

    def send(name, number):
        return lambda: cell.ros.processes[name].send_signal(number)

    def stop_itself(how):
        return lambda: setattr(cell.robot, how, True)

    joints, graph = topics.JOINT_STATES, wire.GRAPH_TOPIC
    return {
        "joints stop": (spoil(joints, lambda _: None), LIMITS.joints_timeout, "Nothing new"),
        "joint is NaN": (spoil(joints, _not_finite), 0, "not finite"),
        "joint is missing": (spoil(joints, _without_elbow), 0, "for panda_joint4"),
        "camera stops": (spoil(graph, lambda _: None), LIMITS.camera_timeout, "the camera"),
        "box is NaN": (spoil(graph, _boxes(center=[np.nan] * 3)), 0, "cube"),
        "nothing is seen": (spoil(graph, _boxes(state=0)), LIMITS.blind_timeout, "sees no object"),
        "stop button": (lambda: cell.button.publish(Bool(data=True)), 0, "button is pressed"),
        "stop service": (lambda: cell.call(common.STOP), 0, "operator stopped"),
        "arm's own button": (stop_itself("user_stop"), 0, "own stop button"),
        "reflex": (stop_itself("reflex"), 0, "reflex"),
        "policy: Ctrl-C": (send("policy", signal.SIGINT), 0, "Ctrl-C"),
        "policy: SIGTERM": (send("policy", signal.SIGTERM), 0, "SIGTERM"),
        "policy: SIGKILL": (send("policy", signal.SIGKILL), LIMITS.policy_timeout, "policy's"),
        "supervisor: Ctrl-C": (send("supervisor", signal.SIGINT), 0, "Ctrl-C"),
        "supervisor: SIGTERM": (send("supervisor", signal.SIGTERM), 0, "SIGTERM"),
    }


def test_each_fault_while_moving_brakes_in_time_and_within_the_limits(ros):
    from std_msgs.msg import Bool

    cell = Cell(ros)
    cell.start("policy", "supervisor")
    robot = cell.robot
    for name, (inject, timeout, words) in _faults(cell).items():
        cell.set_moving()
        began, place, earlier = robot.time, hand_pose(robot.joints).position, len(cell.statuses)
        inject()
        cell.until(lambda: cell.state == "holding")
        cell.run(1)

        (braking,) = [each for each in cell.statuses[earlier:] if each["state"] == "braking"]
        late, arm = braking["time"] - began - timeout, robot.rig.arm
        travel = np.linalg.norm(hand_pose(robot.joints).position - place)
        share = shares_of_limits(cell.targets, arm, LIMITS).max()
        print(f"{name:20} {late * 1000:4.0f} ms, {travel * 1000:3.0f} mm, {share:.3f} of a limit")
        assert words in braking["reason"] and braking["reason"] in ros.log("supervisor"), name
        assert late <= 0.1 + 1e-9, name
        assert np.abs(robot.joint_speeds).max() < 0.05, name
        assert_within_limits(cell.targets, arm, LIMITS)

        cell.spoil.clear()
        cell.button.publish(Bool(data=False))
        if (process := name.partition(":")[0]) in ros.processes:
            assert ros.processes[process].wait(60) in (0, -signal.SIGKILL)
            if name != "supervisor: SIGTERM":
                cell.start(process)


def test_crisp_with_reversed_joints_recovers_from_a_reflex_and_grasps(ros):
    cell = Cell(ros)
    cell.start("policy", "supervisor", controller="crisp")
    robot, start = cell.robot, hand_pose(cell.robot.joints)

    def reverse(state):
        for field in (state.name, state.position, state.velocity):
            field.reverse()
        return state

    cell.spoil[topics.JOINT_STATES] = reverse
    cell.run(0.4)
    assert cell.targets == []
    cell.arm()
    cell.until(lambda: np.abs(robot.joint_speeds).max() > 0.3)
    np.testing.assert_allclose(np.concatenate(cell.targets[0]), np.concatenate(start), atol=1e-3)

    robot.reflex = True
    cell.until(lambda: cell.state == "holding")
    assert "reflex" in cell.call(common.ARM).message
    assert cell.call(topics.RECOVER).success
    cell.until(lambda: cell.state == "disarmed")
    assert not robot.reflex

    cell.arm()
    cell.until(lambda: robot.opening < 0.03, 10)
    cell.until(lambda: robot.opening > 0.075, 10)
    assert cell.state == "armed" and robot.worlds.scene.joint("drawer") > 0.1


def test_a_dry_run_shows_targets_and_sends_none(ros):
    from geometry_msgs.msg import PoseStamped

    cell, shown = Cell(ros), []
    cell.node.create_subscription(PoseStamped, topics.DRY_TARGET, shown.append, 10)
    cell.start("policy", "supervisor", dry_run=True)
    start = cell.robot.joints
    cell.arm()
    cell.run(0.6)
    last = shown[-1].pose.position
    assert np.linalg.norm(hand_pose(start).position - (last.x, last.y, last.z)) > 0.01
    assert cell.targets == [] and np.abs(cell.robot.joints - start).max() < 0.005
    for topic in (topics.MULTIPANDA_TARGET, topics.CRISP_TARGET, topics.TARGET):
        assert cell.node.count_publishers(topic) == 0
    assert "dry run" in cell.call(topics.RECOVER).message


@pytest.mark.usefixtures("ros")
def test_a_rotation_reaches_each_controller_in_its_own_order():
    from onlooker.sim2real.panda.drivers import to_multipanda
    from onlooker.sim2real.ros.messages import header, pose_of, to_pose_stamped

    turn = Rotation.from_euler("ZY", (90, 20), degrees=True)
    crisp = to_pose_stamped((0.0, 0.1, 0.2), np.roll(turn.as_quat(), 1), header(0))
    sent = crisp.pose.orientation
    np.testing.assert_allclose([sent.x, sent.y, sent.z, sent.w], turn.as_quat())
    data = to_multipanda(Pose(*pose_of(crisp.pose))).data
    np.testing.assert_allclose(data, [0, 0.1, 0.2, *turn.as_matrix().ravel()], atol=1e-9)
    assert data[0] != 0
