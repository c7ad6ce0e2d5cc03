"""A Panda's bag, replayed on an empty table. The two hands' poses are compared."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from onlooker.core import panda
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import plausible_range
from onlooker.envs.scene import table_spec
from onlooker.perception.bag_file import stamp_of
from onlooker.sim2real.panda.topics import TARGET
from onlooker.sim2real.replay.series import Series
from onlooker.sim2real.replay.twin import Measure, Twin, Unknown, liveliest_windows

_GAINS = ("linear_stiffness", "linear_damping", "angular_stiffness", "angular_damping")
_WINDOW, _MOST_WINDOWS, _SAMPLE = 0.4, 150, 0.02
_LONGEST_SILENCE, _LEAD_IN = 0.11, 0.1
_FINGER_PLAY = 0.003
_JOINT_STATE = "sensor_msgs/msg/JointState"


class PandaTwin(Twin):
    robot, section = "panda", "arm"
    measures = (
        Measure("position_m", "m", ("hand x", "hand y", "hand z"), 1e-4),
        Measure("rotation_rad", "rad", ("turn about x", "turn about y", "turn about z"), 3e-4),
    )

    def __init__(self, bag: AnyReader, rig: Rig) -> None:
        self._rig = rig
        self._targets, self._joints, self._opening = _read(bag)
        self.unknowns = {
            name: Unknown(gain, *plausible_range("arm", name), gain / 50, gain / 8)
            for name in _GAINS
            for gain in [getattr(rig.arm, name)]
        }
        latency = plausible_range("arm", "latency")
        self.unknowns["latency"] = Unknown(rig.arm.latency, *latency, 0.001, 0.005)

        self._starts = liveliest_windows(self._targets, _WINDOW, _MOST_WINDOWS, self._usable)
        self.times = self._starts[:, None] + _SAMPLE * np.arange(1, round(_WINDOW / _SAMPLE) + 1)
        self._first = [
            self._joints.at(np.array([start, start + _SAMPLE]))[0] for start in self._starts
        ]
        self._model = model = table_spec(rig).compile()
        self._arm = [model.joint(name).id for name in panda.JOINT_NAMES]
        self._unturned = Rotation.from_quat(self._targets.values[0, 3:], scalar_first=True).inv()
        joints = [self._joints.at(times)[:, :7] for times in self.times]
        self.recorded = self._poses(np.reshape(joints, (*self.times.shape, 7)))

    def replay(self, values: Mapping[str, float]) -> np.ndarray:
        gains: dict[str, Any] = {name: values[name] for name in _GAINS}
        arm = replace(self._rig.arm, **gains)
        model = table_spec(replace(self._rig, arm=arm)).compile()
        data, substeps = mujoco.MjData(model), round(_SAMPLE / model.opt.timestep)
        edges = model.opt.timestep * np.arange(self.times.shape[1] * substeps + 1)
        fingers = [model.joint(name).id for name in panda.FINGER_JOINT_NAMES]
        joints = np.empty((len(self._starts), len(edges) - 1, 7))
        for start, first, path in zip(self._starts, self._first, joints, strict=True):
            mujoco.mj_resetData(model, data)
            data.qpos[self._arm], data.qvel[self._arm] = first[:7], first[7:]
            data.qpos[fingers] = panda.MAX_OPENING / 4
            for step, target in enumerate(self._targets.held(start + edges - values["latency"])):
                data.mocap_pos[0], data.mocap_quat[0] = target[:3], target[3:]
                mujoco.mj_step(model, data)
                path[step] = data.qpos[self._arm]
        return self._poses(joints[:, substeps - 1 :: substeps])

    def _poses(self, joints: np.ndarray) -> np.ndarray:
        data = mujoco.MjData(self._model)
        hand, poses = data.body("panda_hand_tcp"), np.empty((joints.size // 7, 7))
        for angles, pose in zip(joints.reshape(-1, 7), poses, strict=True):
            data.qpos[self._arm] = angles
            mujoco.mj_kinematics(self._model, data)
            pose[:3], pose[3:] = hand.xpos, hand.xquat
        turns = Rotation.from_quat(poses[:, 3:], scalar_first=True) * self._unturned
        return np.c_[poses[:, :3], turns.as_rotvec()].reshape(*joints.shape[:2], 6)

    def _usable(self, start: float) -> bool:
        """Under command, and with nothing between the fingers."""
        end = start + _WINDOW
        opening = self._opening.around(start, end).values
        return (
            self._targets.covers(start - _LEAD_IN, end, _LONGEST_SILENCE)
            and self._joints.covers(start, end, _LONGEST_SILENCE)
            and not ((opening > _FINGER_PLAY) & (opening < panda.MAX_OPENING - _FINGER_PLAY)).any()
        )


def _read(bag: AnyReader) -> tuple[Series, Series, Series]:
    """The targets, the arm's angles and speeds, and the fingers' opening."""
    targets, joints, opening = [], dict[str, list[Any]](), dict[str, list[Any]]()
    wanted = [
        each for each in bag.connections if each.topic == TARGET or each.msgtype == _JOINT_STATE
    ]
    for connection, _, raw in bag.messages(wanted):
        message: Any = bag.deserialize(raw, connection.msgtype)
        time = stamp_of(message)
        if connection.topic == TARGET:
            at, turn = message.pose.position, message.pose.orientation
            targets.append(np.array([time, at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z]))
            continue
        angles = dict(zip(message.name, message.position.tolist(), strict=False))
        speeds = dict(zip(message.name, message.velocity.tolist(), strict=False))
        if all(name in angles and name in speeds for name in panda.JOINT_NAMES):
            row = [each[name] for each in (angles, speeds) for name in panda.JOINT_NAMES]
            joints.setdefault(connection.topic, []).append(np.array([time, *row]))
        if all(name in angles for name in panda.FINGER_JOINT_NAMES):
            width = sum(angles[name] for name in panda.FINGER_JOINT_NAMES)
            opening.setdefault(connection.topic, []).append((time, width))
    if not joints:
        raise OnlookerError(
            f"it has no joint state with the angles and speeds of {', '.join(panda.JOINT_NAMES)}. "
            "Add the driver's topic to the logger's `topics`, and deploy again."
        )
    poses = Series.of(targets)
    # q and -q are one turn, and their mean is none.
    quats = poses.values[:, 3:]
    quats[1:] *= np.cumprod(np.copysign(1, (quats[1:] * quats[:-1]).sum(1)))[:, None]
    # A merged /joint_states repeats the drivers' own topics at a lower rate.
    fingers = max(opening.values(), key=len, default=[np.array([0, panda.MAX_OPENING])])
    return poses, Series.of(max(joints.values(), key=len)), Series.of(fingers)
