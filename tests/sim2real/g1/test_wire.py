import struct
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.sim2real.g1.sim.body import Body
from onlooker.sim2real.g1.sim.firmware import Firmware
from onlooker.sim2real.g1.wire import JOINTS, Button, Command, State, crc


def crc_bit_by_bit(content):
    remainder = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", content):
        remainder ^= word
        for _ in range(32):
            remainder = (remainder << 1 ^ (0x04C11DB7 if remainder >> 31 else 0)) & 0xFFFFFFFF
    return remainder


def flipped(message, at):
    return message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :]


def test_the_crc_is_unitrees():
    content = np.random.default_rng(0).bytes(1000)
    assert crc(content) == crc_bit_by_bit(content)
    assert crc(bytes(1000)) == 0xFE172F9F  # What Unitree's library gives for an empty LowCmd.


def test_joints_are_in_the_order_of_unitrees_motor_slots():
    leg = "hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll"
    arm = "shoulder_pitch shoulder_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"
    limbs = (
        ("left", leg),
        ("right", leg),
        ("waist", "yaw roll pitch"),
        ("left", arm),
        ("right", arm),
    )
    slots = [f"{limb}_{name}_joint" for limb, names in limbs for name in names.split()]
    assert list(g1.JOINT_NAMES) == slots


def test_the_imu_has_w_first_and_keeps_its_rotation():
    turn = Rotation.from_euler("ZY", [90, 20], degrees=True)
    state = replace(Body().sense(Button.A), quat_wxyz=turn.as_quat(scalar_first=True))
    message = state.encode()
    imu = struct.unpack_from("<13f", message, 20)
    assert imu[0] == pytest.approx(np.cos(np.radians(45)) * np.cos(np.radians(10)))
    assert np.degrees(imu[10:]) == pytest.approx([0, 20, 90], abs=1e-4)
    back = State.decode(message)
    assert (Rotation.from_quat(back.quat_wxyz, scalar_first=True) * turn.inv()).magnitude() < 1e-6
    assert back.buttons == Button.A
    assert back.joint_pos == pytest.approx(state.joint_pos, abs=1e-6)


def test_a_damaged_state_is_refused():
    message = Body().sense().encode()
    for damaged, why in ((flipped(message, 24), "CRC"), (message[:-8], "no unitree_hg LowState")):
        with pytest.raises(ValueError, match=why):
            State.decode(damaged)
    assert State.decode(message[:-4] + bytes(4)).usable  # As from Unitree's own simulator.


def test_the_simulated_robot_obeys_only_what_a_real_one_would():
    body = Body(vary=False)
    firmware = Firmware(body)
    bent = Command(body.machine, g1.STANDING_JOINTS + 0.2, g1.STIFFNESS, g1.DAMPING)
    with pytest.raises(ValueError, match="not been released"):
        firmware.obey(bent.encode())
    firmware.answer(1003)
    for message, why in (
        (flipped(bent.encode(), 9), "CRC is wrong"),
        (bent.encode()[:-4] + bytes(4), "CRC is wrong"),
        (replace(bent, machine=0).encode(), "mode_machine is 0"),
        (replace(bent, speed=np.full(JOINTS, np.inf)).encode(), "not finite"),
    ):
        with pytest.raises(ValueError, match=why):
            firmware.obey(message)
    body.advance(0.1)
    assert not body.data.actuator_force.any()

    firmware.obey(bent.encode())
    body.advance(1)
    wrist = g1.JOINT_NAMES.index("left_wrist_roll_joint")
    assert body.data.qpos[7 + wrist] == pytest.approx(0.2, abs=0.02)
