"""Bags of the simulated robots, as the logger writes them, but made in one process."""

from itertools import count
from pathlib import Path

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.g1_rehearsal import Rehearsal
from onlooker.core import panda
from onlooker.envs.expert import Script
from onlooker.policies.motion.files.saving import save_motion
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.sim2real.g1.topics import COMMAND, STATE
from onlooker.sim2real.g1.wire import State
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.panda.simulated import SimulatedPanda
from onlooker.sim2real.recording.bag import BagWriter

TYPES = get_typestore(Stores.ROS2_HUMBLE)
for file in (Path(__file__).parents[3] / "scripts/ros-interfaces/unitree_hg/msg").iterdir():
    TYPES.register(get_types_from_msg(file.read_text(), f"unitree_hg/msg/{file.stem}"))
TICK = 0.02


def write_bag(path, messages):
    """From (topic, type, bytes). The bag's own times are a busy computer's, and say nothing."""
    bag = BagWriter(path)
    for topic, kind in {message[:2] for message in messages}:
        bag.add_topic(topic, kind, TYPES)
    for arrival, (topic, _, raw) in zip(count(10**18, 7_654_321), messages, strict=False):
        bag.add(topic, arrival, raw)
    bag.close()
    return path


def g1_messages(states, commands):
    return [
        (STATE, "unitree_hg/msg/LowState", each.encode())
        if isinstance(each, State)
        else (COMMAND, "unitree_hg/msg/LowCmd", each.encode())
        for _, each in sorted(states + commands, key=lambda pair: pair[0])
    ]


def drawer_rows(rig, seed, seconds):
    """Time, target, angles, speeds and opening, while the drawer is opened."""
    robot, rows, grasping = SimulatedPanda("drawer", rig, seed), [], False
    script = Script(robot.worlds.scene)
    robot.worlds.task.demonstrate(robot.worlds.scene, script)
    while robot.time < seconds:
        position, quat, grasp = (part[0].numpy() for part in script.command(robot.time))
        target = Pose(position.astype(float), quat.astype(float))
        rows.append((robot.time, target, robot.joints, robot.joint_speeds, robot.opening))
        robot.send_target(target)
        if grasp != grasping:
            robot.send_gripper(grasping := bool(grasp))
        robot.advance(TICK)
    return rows


def panda_messages(rows, names=panda.JOINT_NAMES):
    messages, order = [], [panda.JOINT_NAMES.index(name) for name in names]
    for time, target, angles, speeds, opening in rows:
        w, x, y, z = target.quat_wxyz
        point, turn = (
            _make("geometry_msgs/Point", *target.position),
            _make("geometry_msgs/Quaternion", x, y, z, w),
        )
        fingers = panda.FINGER_JOINT_NAMES, np.full(2, opening / 2), np.zeros(2)
        for topic, kind, fields in (
            (
                topics.JOINT_STATES,
                "sensor_msgs/JointState",
                (names, angles[order], speeds[order], 0 * angles),
            ),
            (topics.FINGER_STATES, "sensor_msgs/JointState", (*fingers, np.zeros(2))),
            (
                topics.TARGET,
                "geometry_msgs/PoseStamped",
                [_make("geometry_msgs/Pose", point, turn)],
            ),
        ):
            stamp = _make("builtin_interfaces/Time", *divmod(round(time * 1e9), 10**9))
            message = _make(kind, _make("std_msgs/Header", stamp, ""), *fields)
            raw = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
            messages.append((topic, message.__msgtype__, raw))
    return messages


def _make(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def g1_rehearsal(folder, motors, seed, seconds):
    """The bundled tracker stands up and walks, on a robot whose masses and friction are drawn."""
    (walk,) = synthesise(1, seed)
    save_motion(folder / "walk.npz", walk)
    rehearsal = Rehearsal(seed, motors).stand_up()
    rehearsal.play(folder / "walk.npz", seconds)
    return rehearsal
