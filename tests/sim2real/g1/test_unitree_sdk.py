"""Unitree's own Python SDK, on Cyclone DDS, plays the robot for our nodes on Fast DDS."""

import json
import signal
import time

import numpy as np
import pytest

from onlooker.core import g1
from onlooker.policies.library import find_policy
from onlooker.sim2real.g1.modes import DAMP, HOLDING, PASSIVE, RAMP, STAND, TRACK
from onlooker.sim2real.g1.wire import JOINTS, Command

# The remote's bytes 2 and 3, as Unitree's examples read them.
START, A = [0x04, 0], [0, 0x01]


class Robot:
    """Every message to and from the simulated body is built and read by the SDK alone."""

    def __init__(self):
        from unitree_sdk2py.core import channel
        from unitree_sdk2py.idl.default import unitree_hg_msg_dds__LowState_
        from unitree_sdk2py.idl.unitree_hg.msg.dds_ import LowCmd_, LowState_
        from unitree_sdk2py.rpc.server import Server
        from unitree_sdk2py.utils.crc import CRC

        from onlooker.sim2real.g1.sim.body import Body

        channel.ChannelFactoryInitialize(0, "lo")
        self.body, self.crc, self.mode, self.commands = Body(), CRC().Crc, "ai", []
        self._state = unitree_hg_msg_dds__LowState_()
        self._writer = channel.ChannelPublisher("rt/lowstate", LowState_)
        self._writer.Init()
        self._reader = channel.ChannelSubscriber("rt/lowcmd", LowCmd_)
        self._reader.Init(self.commands.append)
        self._switcher = Server("motion_switcher")
        self._switcher._RegistHandler(1001, self._check_mode, False)
        self._switcher._RegistHandler(1003, self._release_mode, False)
        self._switcher.Start()

    def _check_mode(self, _):
        return 0, json.dumps({"form": "0", "name": self.mode})

    def _release_mode(self, _):
        assert not self.commands
        self.mode = ""
        return 0, ""

    def send_state(self, keys):
        sensed, state = self.body.sense(), self._state
        state.tick, state.mode_machine = sensed.tick, 5
        state.wireless_remote = [0, 0, *keys, *[0] * 36]
        imu = state.imu_state
        imu.quaternion, imu.gyroscope = sensed.quat_wxyz.tolist(), sensed.gyro.tolist()
        imu.accelerometer = sensed.accel.tolist()
        readings = np.c_[sensed.joint_pos, sensed.joint_vel, sensed.torque].tolist()
        for motor, reading in zip(state.motor_state, readings, strict=False):
            motor.q, motor.dq, motor.tau_est = reading
        state.crc = self.crc(state)
        self._writer.Write(state)

    def obey(self, command):
        motors = [(m.q, m.kp, m.kd, m.dq, m.tau) for m in command.motor_cmd[:JOINTS]]
        self.body.send(Command(command.mode_machine, *np.transpose(motors)))


def test_the_sdk_arms_walks_and_stops_a_robot_through_our_nodes(ros, clip):
    from std_msgs.msg import String
    from unitree_hg.msg import LowCmd, LowState

    from onlooker.sim2real.g1.sim.body import LOWERED
    from onlooker.sim2real.ros.node import LATCHED

    # The SDK's states travel outside the lockstep, so one may come a turn late.
    shared = {"policy": find_policy("track"), "lockstep": True, "state_timeout": 0.5}
    policy = ros.start("policy", "onlooker.sim2real.g1.policy_node", ramp_seconds=1.0, **shared)
    supervisor = ros.start("supervisor", "onlooker.sim2real.g1.supervisor_node", **shared)
    robot, walk = Robot(), clip()
    ros.lead(["policy", "supervisor"], 0.02)
    statuses, sent, states = ros.listen(String, "/onlooker/status", LATCHED), [], []
    ros.node.create_subscription(LowCmd, "/lowcmd", sent.append, 100, raw=True)
    ros.node.create_subscription(LowState, "/lowstate", states.append, 1, raw=True)
    motions = ros.publisher(String, "/onlooker/motion")

    def status():
        last = json.loads(statuses[-1].data) if statuses else {}
        return last.get("state"), last.get("reason")

    ros.run_for(0.4)
    assert "sends no state" in ros.call("/onlooker/arm").message
    ros.run_for(0.1)
    assert status()[0] == PASSIVE and not sent and not robot.commands

    def tick(keys=(0, 0), turns=ros.step):
        heard, obeyed = len(states), len(robot.commands)
        for _ in range(1000):
            robot.send_state(keys)
            for _ in range(50):
                time.sleep(0.001)
                ros.node._handle_ready()
                if len(states) > heard:
                    turns()
                    ros.until(lambda: len(robot.commands) >= len(sent), lambda: time.sleep(0.001))
                    for command in robot.commands[obeyed:]:
                        robot.obey(command)
                    return robot.body.advance(0.02)
        pytest.fail("the SDK's states do not arrive")

    ros.step = tick
    ros.run_for(0.4)
    ros.until(lambda: status()[0] == RAMP, lambda: tick(START))
    assert robot.mode == ""
    motions.publish(String(data=str(walk)))
    ros.until(lambda: status()[1] == HOLDING)
    robot.body.hoist = LOWERED
    ros.run_for(0.8)
    ros.until(lambda: status()[0] == STAND, lambda: tick(A))
    robot.body.hoist, qpos = None, robot.body.data.qpos
    ros.run_for(0.4)
    assert ros.call("/onlooker/play").success
    ros.run_for(2.5)
    assert status()[0] == TRACK and np.linalg.norm(robot.body.data.qvel[:2]) > 0.1

    policy.kill()
    policy.wait()
    before = len(robot.commands)
    ros.run_for(0.1)
    assert status()[0] == STAND and len(robot.commands) > before
    assert "stand: the policy node is silent" in ros.log("supervisor")
    ros.run_for(1.6)
    assert qpos[2] > 0.7
    assert ros.call("/onlooker/damp").success and status()[0] == DAMP
    ros.run_for(0.1)
    supervisor.send_signal(signal.SIGTERM)
    assert supervisor.wait(60) == 0

    assert len(robot.commands) == len(sent) > 300
    for command in robot.commands:
        assert command.crc == robot.crc(command)
        assert (command.mode_pr, command.mode_machine) == (0, 5)
        assert [motor.mode for motor in command.motor_cmd] == [1] * 29 + [0] * 6
    first, last = (each.motor_cmd[:JOINTS] for each in (robot.commands[0], robot.commands[-1]))
    assert [motor.kp for motor in first] == pytest.approx(g1.STIFFNESS)
    assert {(motor.kp, motor.kd, motor.dq, motor.tau) for motor in last} == {(0, 8, 0, 0)}
    print(f"The SDK decoded {len(sent)} commands, each with the right CRC.")
