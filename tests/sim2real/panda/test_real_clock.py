"""The nodes on timers, as on a robot, against an arm that stands still. Nothing is timed."""

import json
from dataclasses import fields, replace

import numpy as np

from onlooker.core import panda
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.policies.library import find_policy
from onlooker.sim2real.launching.description import Arguments
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.goal import Goal
from onlooker.sim2real.panda.kinematics import hand_matrix, hand_pose
from onlooker.sim2real.panda.launch import control_nodes
from onlooker.sim2real.panda.limits import Limits
from onlooker.sim2real.ros import topics as common
from onlooker.sim2real.seeing import wire

JOINTS = np.array([0.0, -0.15, 0.0, -2.3, 0.0, 2.15, 0.785])
PATIENT = {field.name: 10.0 for field in fields(Limits) if field.name.endswith("timeout")}


def boxes(time):
    names = ("cabinet", "drawer", "cube", "distractor")
    centres = [(0.6, 0.2, 0.1), (0.55, 0.2, 0.1), (0.6, 0.2, 0.22), (0.5, -0.3, 0.02)]
    return SceneGraph(
        tuple(Node(name, name, "object") for name in names),
        "3d",
        np.array([time]),
        center=np.array([centres]),
        size=np.full((1, 4, 3), 0.05),
        quat_wxyz=np.tile([1.0, 0, 0, 0], (1, 4, 1)),
        confidence=np.ones((1, 4)),
        state=np.full((1, 4), NodeState.SEEN),
    )


def be_the_drivers(ros):
    """Returns the list that fills with the gripper's commands."""
    from franka_msgs.action import Grasp, Move
    from franka_msgs.msg import FrankaState
    from rclpy.action import ActionServer
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String

    from onlooker.sim2real.ros.messages import header, to_joint_state

    joints = ros.publisher(JointState, topics.JOINT_STATES)
    fingers = ros.publisher(JointState, topics.FINGER_STATES)
    modes = ros.publisher(FrankaState, topics.ROBOT_STATE)
    graphs, commands = ros.publisher(String, wire.GRAPH_TOPIC), []
    mode = FrankaState(q=JOINTS, o_t_ee=hand_matrix(JOINTS).ravel("F"))
    mode.robot_mode = FrankaState.ROBOT_MODE_MOVE

    def publish():
        mode.header = head = header(now := ros.node.now())
        joints.publish(to_joint_state(panda.JOINT_NAMES, JOINTS, head, np.zeros(7)))
        fingers.publish(to_joint_state(panda.FINGER_JOINT_NAMES, (0.04, 0.04), head))
        modes.publish(mode)
        graphs.publish(String(data=wire.encode_graph(boxes(now))))

    def serve(kind, name):
        def succeed(handle):
            commands.append(name)
            handle.succeed()
            return kind.Result(success=True)

        ActionServer(ros.node, kind, name, succeed)

    serve(Grasp, topics.GRASP_ACTION)
    serve(Move, topics.MOVE_ACTION)
    ros.node.every(0.1, publish)
    return commands


def test_policy_and_supervisor_command_the_arm_and_end_cleanly(ros):
    from std_msgs.msg import Float64MultiArray, String

    from onlooker.sim2real.ros.node import LATCHED

    commands, start = be_the_drivers(ros), hand_pose(JOINTS)
    targets = ros.listen(Float64MultiArray, topics.MULTIPANDA_TARGET)
    statuses, goals = ros.listen(String, common.STATUS, LATCHED), ros.publisher(String, topics.GOAL)
    policy, supervisor = control_nodes(Arguments(ros.folder, policy=find_policy("drawer")))
    policy = ros.start_process(policy)
    supervisor = ros.start_process(replace(supervisor, parameters=supervisor.parameters | PATIENT))

    def reach(state):
        ros.until(lambda: statuses and json.loads(statuses[-1].data)["state"] == state)
        return json.loads(statuses[-1].data)

    def arm():
        ros.until(lambda: ros.call(common.ARM).success, lambda: ros.run_for(0.5))
        return reach("armed")["time"]

    def beat(**content):
        goals.publish(String(data=Goal(ros.node.now(), ros.node.now(), **content).encode()))
        ros.run_for(0.1)

    arm()
    ros.until(lambda: targets and np.linalg.norm(targets[-1].data[:3] - start.position) > 0.01)
    policy.terminate()
    assert "SIGTERM" in reach("holding")["reason"]
    ros.until(lambda: policy.poll() == 0)

    beat()
    attempt = arm()
    # The second command is sent only once the first one's result has come back.
    ros.until(lambda: commands, lambda: beat(attempt=attempt, pose=start, grasp=True))
    ros.until(lambda: commands[1:], lambda: beat(attempt=attempt, pose=start, grasp=False))
    assert commands == [topics.GRASP_ACTION, topics.MOVE_ACTION]
    supervisor.terminate()
    ros.until(lambda: supervisor.poll() == 0)
    assert "holding: The supervisor is ending: SIGTERM" in ros.log("supervisor")
