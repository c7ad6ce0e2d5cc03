"""Unitree's `LowState` and `LowCmd` as the bytes that ROS 2 sends, with their CRC.

Building these messages field by field in rclpy takes longer than the policy does.
"""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np

from onlooker.core import g1
from onlooker.core.rotations import matrix_of

JOINTS, _SLOTS = len(g1.JOINT_NAMES), 35
_LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"
_PITCH_AND_ROLL = 0  # As against the two parallel motors of an ankle or the waist.
_LARGEST_READING = 1e4
_DAMPING = 8.0  # Unitree's own figure for a robot that sinks down.

# CDR aligns each number, as `struct` does natively. The CRC covers a C struct, which also
# aligns each nested message.
_COMMAND_CDR = struct.Struct("@2B" + "B5fI" * _SLOTS + "5I")
_COMMAND_C = struct.Struct("<2B2x" + "B3x5fI" * _SLOTS + "4I")
_STATE_CDR = struct.Struct("@2I2BI13fh" + "B4f2hf7I" * _SLOTS + "40s5I")
_STATE_C = struct.Struct("<2I2B2xI13fh2x" + "B3x4f2hf7I" * _SLOTS + "40s4I")
_FIRST_MOTOR, _MOTOR_FIELDS = 19, 15
_Q, _DQ, _TAU, _ERROR = 1, 2, 4, 10
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Button(IntFlag):
    """The remote's buttons that are used."""

    NONE, START, SELECT, L2, A, B, X = 0, 1 << 2, 1 << 3, 1 << 5, 1 << 8, 1 << 9, 1 << 10


def _zeros() -> np.ndarray:
    return np.zeros(JOINTS)


@dataclass(frozen=True, eq=False)
class State:
    """Joints are in the order of `g1.JOINT_NAMES`, which is that of Unitree's motor slots."""

    tick: int
    machine: int
    """`mode_machine`: which variant of the G1 this is."""
    joint_pos: np.ndarray
    joint_vel: np.ndarray
    torque: np.ndarray
    quat_wxyz: np.ndarray
    gyro: np.ndarray
    accel: np.ndarray
    buttons: Button = Button.NONE
    motor_errors: tuple[int, ...] = (0,) * JOINTS

    @classmethod
    def decode(cls, message: bytes) -> State:
        """Unitree's MuJoCo simulator leaves the CRC at 0, and that is let through."""
        values = _unpack(_STATE_CDR, message, "LowState")
        if values[-1] and values[-1] != crc(_STATE_C.pack(*values[:-1])):
            raise ValueError("its CRC is wrong")
        imu = np.array(values[5:15])
        pos, vel, torque = (np.array(values[_motors(column)]) for column in (_Q, _DQ, _TAU))
        buttons = Button(int.from_bytes(values[-6][2:4], "little"))
        readings = (pos, vel, torque, imu[:4], imu[4:7], imu[7:])
        return cls(values[4], values[3], *readings, buttons, values[_motors(_ERROR)])

    def encode(self) -> bytes:
        turn = matrix_of(self.quat_wxyz)
        rpy = (
            np.arctan2(turn[2, 1], turn[2, 2]),
            -np.arcsin(turn[2, 0].clip(-1, 1)),
            np.arctan2(turn[1, 0], turn[0, 0]),
        )
        imu = [*self.quat_wxyz, *self.gyro, *self.accel, *rpy, 0]
        remote = bytes(2) + int(self.buttons).to_bytes(2, "little")
        values = [0, 0, _PITCH_AND_ROLL, self.machine, self.tick, *imu]
        values += [0] * _MOTOR_FIELDS * _SLOTS + [remote, 0, 0, 0, 0]
        values[_motors(0)], values[_motors(_ERROR)] = [1] * JOINTS, self.motor_errors
        for column, readings in ((_Q, self.joint_pos), (_DQ, self.joint_vel), (_TAU, self.torque)):
            values[_motors(column)] = readings.tolist()
        return _LITTLE_ENDIAN_CDR + _STATE_CDR.pack(*values, crc(_STATE_C.pack(*values)))

    @property
    def usable(self) -> bool:
        readings = (self.joint_pos, self.joint_vel, self.torque, self.gyro, self.accel)
        finite = (np.abs(np.concatenate(readings)) < _LARGEST_READING).all()
        return bool(finite and abs(self.quat_wxyz @ self.quat_wxyz - 1) < 0.1)


@dataclass(frozen=True, eq=False)
class Command:
    """Each motor gives `torque`, plus the gains times its errors from `target` and `speed`."""

    machine: int
    target: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray
    speed: np.ndarray = field(default_factory=_zeros)
    torque: np.ndarray = field(default_factory=_zeros)

    @classmethod
    def damp(cls, machine: int) -> Command:
        return cls(machine, _zeros(), _zeros(), np.full(JOINTS, _DAMPING))

    @classmethod
    def decode(cls, message: bytes) -> Command:
        """A motor that is switched off has no gains and no torque."""
        *values, given = _unpack(_COMMAND_CDR, message, "LowCmd")
        if given != crc(_COMMAND_C.pack(*values)):
            raise ValueError("its CRC is wrong")
        if values[0] != _PITCH_AND_ROLL:
            raise ValueError("it addresses the parallel motors, and not pitch and roll")
        on, target, speed, torque, kp, kd, _ = np.reshape(values[2 : 2 + 7 * JOINTS], (-1, 7)).T
        return cls(values[1], target, on * kp, on * kd, speed, on * torque)

    def encode(self) -> bytes:
        values: list[float] = [_PITCH_AND_ROLL, self.machine, *[0] * (7 * _SLOTS + 4)]
        columns = (self.target, self.speed, self.torque, self.stiffness, self.damping)
        for start, column in enumerate([[1] * JOINTS, *(c.tolist() for c in columns)], 2):
            values[start : 2 + 7 * JOINTS : 7] = column
        return _LITTLE_ENDIAN_CDR + _COMMAND_CDR.pack(*values, crc(_COMMAND_C.pack(*values)))


def crc(content: bytes) -> int:
    """Unitree's CRC-32 takes whole words from the top bit down: zlib's, seen in a mirror."""
    words = np.frombuffer(content, np.uint32).byteswap().tobytes()
    mirrored = ~zlib.crc32(words.translate(_MIRRORED)) & 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")


def _motors(column: int) -> slice:
    return slice(_FIRST_MOTOR + column, _FIRST_MOTOR + _MOTOR_FIELDS * JOINTS, _MOTOR_FIELDS)


def _unpack(layout: struct.Struct, message: bytes, kind: str) -> tuple:
    if message[:2] != _LITTLE_ENDIAN_CDR[:2] or len(message) < 4 + layout.size:
        raise ValueError(f"it is no unitree_hg {kind} in little-endian CDR")
    return layout.unpack_from(message, 4)
