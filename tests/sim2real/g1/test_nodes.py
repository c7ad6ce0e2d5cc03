import itertools
import json
import signal

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import onlooker
from onlooker.core import g1
from onlooker.policies.library import find_policy
from onlooker.sim2real.g1.modes import DAMP, FINISHED, HOLDING, STAND, TRACK
from onlooker.sim2real.g1.wire import Command, State

LIMP = *np.zeros((3, 29)), np.array([1.0, 0, 0, 0]), np.zeros(3), np.array([0, 0, 9.81])


def start(ros, name, lockstep=True, **parameters):
    module = f"onlooker.sim2real.g1.{name}_node"
    return ros.start(name, module, policy=find_policy("track"), lockstep=lockstep, **parameters)


def listen_to_status(ros):
    from std_msgs.msg import String

    from onlooker.sim2real.ros.node import LATCHED

    heard = ros.listen(String, "/onlooker/status", LATCHED)
    return lambda key: json.loads(heard[-1].data)[key] if heard else None


def test_services_odometry_the_stop_button_and_signals(ros, clip, tmp_path):
    from nav_msgs.msg import Odometry
    from std_msgs.msg import Bool, String
    from unitree_hg.msg import LowCmd, LowState

    capture, followers = {"odometry_topic": "/capture"}, ["policy", "supervisor", "probe"]
    scene = {"out": tmp_path, "operator": False, "waits_for": followers}
    ros.start("robot", "onlooker.sim2real.g1.sim.node", **scene, **capture)
    policy = start(ros, "policy", ramp_seconds=1.0, **capture)
    supervisor = start(ros, "supervisor", parting_seconds=0.2)
    walk = clip()
    ros.follow()
    status, commands = listen_to_status(ros), []
    ros.node.create_subscription(LowCmd, "/lowcmd", commands.append, 100, raw=True)
    poses, button = ros.listen(Odometry, "/capture"), ros.publisher(Bool, "/onlooker/stop_button")
    motions, stray = ros.publisher(String, "/onlooker/motion"), ros.publisher(LowCmd, "/lowcmd")

    ros.until(lambda: status("barred") == "" and ros.node.now() > 0.3)
    assert not commands
    stray.publish(LowCmd(mode_machine=5))
    ros.until(lambda: "A command is ignored: its CRC is wrong" in ros.log("robot"))
    assert ros.call("/onlooker/arm").success
    motions.publish(String(data=str(walk)))
    ros.until(lambda: status("reason") == HOLDING and status("queue"))
    ros.run_for(0.8)
    assert ros.call("/onlooker/stand").success
    ros.run_for(0.4)
    assert ros.call("/onlooker/play").success
    ros.run_for(2.2)
    assert status("state") == TRACK

    # The IMU has w first and odometry has it last. rclpy's own decoding must find one rotation.
    states = ros.listen(LowState, "/lowstate")
    ros.until(lambda: states)
    turn, imu = poses[-1].pose.pose.orientation, states[-1].imu_state
    seen = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    assert (Rotation.from_quat(imu.quaternion, scalar_first=True) * seen.inv()).magnitude() < 0.1
    ros.node.destroy_subscription(list(ros.node.subscriptions)[-1])

    pressed = ros.node.now()
    button.publish(Bool(data=True))
    ros.until(lambda: status("state") == STAND)
    assert status("time") - pressed <= 0.1 and "stand: the stop button" in ros.log("policy")
    assert "stop button is pressed" in ros.call("/onlooker/play").message

    policy.send_signal(signal.SIGINT)
    ros.until(lambda: policy.poll() == 0 and "ended after Ctrl-C" in ros.log("supervisor"))
    ros.run_for(0.3)
    assert status("state") == STAND and poses[-1].pose.pose.position.z > 0.7
    supervisor.send_signal(signal.SIGTERM)
    ros.until(lambda: supervisor.poll() == 0 and status("state") == DAMP)
    assert "damp: the node ends after SIGTERM" in ros.log("supervisor")
    assert not Command.decode(commands[-1]).stiffness.any()
    assert ros.log("robot").count("is ignored") == 1


def test_a_dry_run_has_no_way_to_the_motors(ros):
    from sensor_msgs.msg import JointState
    from unitree_hg.msg import LowState

    for name in ("policy", "supervisor"):
        start(ros, name, dry_run=True)
    ros.lead(["policy", "supervisor"], 0.02)
    status, states = listen_to_status(ros), ros.publisher(LowState, "/lowstate")
    shown = ros.listen(JointState, "/onlooker/dry_run/joint_targets")

    def tick(turns=ros.step):
        states.publish(State(round(1000 * ros.node.now()), 5, *LIMP).encode())
        turns()

    ros.step = tick
    ros.until(lambda: status("barred") == "" and ros.call("/onlooker/arm").success)
    ros.until(lambda: status("reason") == HOLDING and shown)
    ros.run_for(0.1)
    assert shown[-1].name == list(g1.JOINT_NAMES)
    assert list(shown[-1].position) == pytest.approx(g1.STANDING_JOINTS)
    assert list(shown[-1].effort) == pytest.approx(g1.STIFFNESS * g1.STANDING_JOINTS)
    assert "Dry run: the most torque" in ros.log("policy")
    for topic in ("/lowcmd", "/api/motion_switcher/request"):
        assert ros.node.count_publishers(topic) == 0


def test_on_a_real_clock_it_yields_to_a_rival_ramps_and_is_damped_by_its_supervisor(ros):
    from unitree_hg.msg import LowCmd, LowState

    patient = {"lockstep": False, "state_timeout": 1.0, "heartbeat_timeout": 1.0}
    policy = start(ros, "policy", release=False, ramp_seconds=1.0, **patient)
    start(ros, "supervisor", **patient)
    status, states = listen_to_status(ros), ros.publisher(LowState, "/lowstate")
    rival, commands, ticks = ros.publisher(LowCmd, "/lowcmd"), [], itertools.count(0, 20)
    theirs = [Command(5, g1.STANDING_JOINTS, g1.STIFFNESS, g1.DAMPING).encode()]

    def be_the_robot():
        states.publish(State(next(ticks), 5, *LIMP).encode())
        for command in theirs:
            rival.publish(command)

    def arm_until(done):
        ros.until(done, lambda: (ros.call("/onlooker/arm"), ros.run_for(1.5)))

    ros.node.every(0.02, be_the_robot)
    ros.until(lambda: rival.get_subscription_count() and status("barred") == "")
    arm_until(lambda: "Another program is sending" in ros.log("policy"))
    assert "ramp:" not in ros.log("policy")

    theirs.clear()
    ros.node.create_subscription(LowCmd, "/lowcmd", commands.append, 100, raw=True)
    arm_until(lambda: "ramp: armed" in ros.log("policy") and commands)
    assert Command.decode(commands[0]).stiffness == pytest.approx(g1.STIFFNESS)
    policy.kill()
    ros.until(lambda: "damp: the policy node is silent" in ros.log("supervisor"))
    ros.until(lambda: not Command.decode(commands[-1]).stiffness.any())


@pytest.mark.usefixtures("ros_python")
def test_deploy_rehearses_a_motion_on_the_estimated_position(clip, tmp_path):
    result = onlooker.deploy("g1", "track", sim=True, episodes=1, motions=[clip(1)], out=tmp_path)
    (trial,) = result.trials
    assert result.success_rate == 1 and trial["reason"] == FINISHED and trial["furthest_m"] < 0.2
    assert "is ignored" not in (tmp_path / "logs" / "robot.log").read_text()
