"""A G1's bag, replayed on a flat floor. The two robots' joint angles and torques are compared."""

import copy
from collections.abc import Mapping

import mujoco
import numpy as np
from rosbags.highlevel import AnyReader

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rig_file import plausible_range
from onlooker.envs.robots.g1 import g1_model
from onlooker.sim2real.g1.estimator import Estimator
from onlooker.sim2real.g1.topics import COMMAND, STATE
from onlooker.sim2real.g1.wire import JOINTS, Command, State
from onlooker.sim2real.replay.series import Series
from onlooker.sim2real.replay.twin import Measure, Twin, Unknown, liveliest_windows

# Without its policy's feedback the twin soon topples, so a window is short.
_WINDOW, _MOST_WINDOWS, _SAMPLE = 0.3, 60, 1 / g1.RATE_HZ
_SETTLING = 4
"""Samples that are left out while the error of a window's first state dies away."""
_LONGEST_SILENCE, _LEAD_IN = 0.05, 0.06
_LEAST_LOAD, _KEPT_APART = 0.45, 0.0045
_NAMES = tuple(name.removesuffix("_joint").replace("_", " ") for name in g1.JOINT_NAMES)
# The columns of the states. The first two are MuJoCo's.
_QPOS, _QVEL = slice(0, 7 + JOINTS), slice(7 + JOINTS, 13 + 2 * JOINTS)
_COMPARED, _LOAD = np.r_[7 : _QPOS.stop, _QVEL.stop : _QVEL.stop + JOINTS], -1


class G1Twin(Twin):
    robot, section = "g1", "g1"
    measures = (
        Measure("angle_rad", "rad", _NAMES, 1e-3),
        Measure("torque_nm", "N m", _NAMES, 0.05),
    )

    def __init__(self, bag: AnyReader, rig: Rig) -> None:
        self._states, self._commands, targets = _read(bag)
        motors = rig.g1
        self.unknowns = {
            "stiffness": Unknown(motors.stiffness, *plausible_range("g1", "stiffness"), 0.03, 0.1),
            "damping": Unknown(motors.damping, *plausible_range("g1", "damping"), 0.03, 0.1),
            "latency": Unknown(motors.latency, *plausible_range("g1", "latency"), 0.001, 0.004),
            # A wrong mass or friction would pass for a wrong gain.
            "torso mass": Unknown(1.0, 0.5, 2.0, 0.05),
            "torso x": Unknown(0.0, -0.1, 0.1, 0.003),
            "torso y": Unknown(0.0, -0.1, 0.1, 0.003),
            "limb mass": Unknown(1.0, 0.5, 2.0, 0.05),
            "joint friction": Unknown(0.1, 0.0, 2.0, 0.05),
        }
        self._starts = liveliest_windows(targets, _WINDOW, _MOST_WINDOWS, self._usable)
        samples = np.arange(_SETTLING + 1, round(_WINDOW / _SAMPLE) + 1)
        self.times = self._starts[:, None] + _SAMPLE * samples
        seen = [self._states.at(times)[:, _COMPARED] for times in self.times]
        self.recorded = np.reshape(seen, (*self.times.shape, 2 * JOINTS))
        self._first = [self._state_at(start) for start in self._starts]

    def replay(self, values: Mapping[str, float]) -> np.ndarray:
        model = _model_with(values)
        data, substeps = mujoco.MjData(model), round(_SAMPLE / model.opt.timestep)
        edges = model.opt.timestep * np.arange(round(_WINDOW / model.opt.timestep) + 1)
        factors = np.array([values["stiffness"], values["damping"]])[:, None]
        paths = np.empty((len(self._starts), len(edges) - 1, 2, JOINTS))
        for start, first, path in zip(self._starts, self._first, paths, strict=True):
            mujoco.mj_resetData(model, data)
            data.qpos, data.qvel = first
            held = self._commands.held(start + edges - values["latency"]).reshape(-1, 5, JOINTS)
            drives = held[:, 0] + (factors * held[:, 1:3]).sum(1)
            for step, (drive, gains) in enumerate(zip(drives, factors * held[:, 3:], strict=True)):
                data.ctrl, model.actuator_biasprm[:, 1:3] = drive, -gains.T
                mujoco.mj_step(model, data)
                path[step] = data.qpos[7:], data.actuator_force
        return paths[:, (_SETTLING + 1) * substeps - 1 :: substeps].reshape(self.recorded.shape)

    def _usable(self, start: float) -> bool:
        """Under command, and standing on its feet rather than hanging or sinking down."""
        span = start - _LEAD_IN, start + _WINDOW
        return bool(
            self._commands.covers(*span, _LONGEST_SILENCE)
            and self._states.covers(*span, _LONGEST_SILENCE)
            and self._commands.around(*span).values[:, 3 * JOINTS].all()
            and self._states.around(*span).values[:, _LOAD].mean() > _LEAST_LOAD
        )

    def _state_at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """With the lower foot on the floor."""
        state = self._states.at(np.array([time, time + _SAMPLE]))[0]
        model = g1_model()
        data = mujoco.MjData(model)
        data.qpos = state[_QPOS]
        mujoco.mj_kinematics(model, data)
        soles = np.flatnonzero(model.geom_priority)
        state[2] -= (data.geom_xpos[soles, 2] - model.geom_size[soles, 0]).min()
        return state[_QPOS], state[_QVEL]


def _model_with(values: Mapping[str, float]) -> mujoco.MjModel:
    model = copy.copy(g1_model())
    model.actuator_gainprm[:, 0] = 1
    is_torso = np.arange(model.nbody) == model.body("torso_link").id
    model.body_mass *= np.where(is_torso, values["torso mass"], values["limb mass"])
    model.body_ipos[is_torso, :2] += values["torso x"], values["torso y"]
    model.dof_frictionloss[6:] = values["joint friction"]
    return model


def _read(bag: AnyReader) -> tuple[Series, Series, Series]:
    """The states, the terms of the motors' law, and the targets alone.

    A command has no stamp. It takes that of the state before it, from which latency counts.
    """
    states, commands, targets = [], [], []
    estimator, time, kept, quat = Estimator(), None, -np.inf, np.array([1.0, 0, 0, 0])
    wanted = [each for each in bag.connections if each.topic in (STATE, COMMAND)]
    for connection, _, raw in bag.messages(wanted):
        try:
            message = (State if connection.topic == STATE else Command).decode(bytes(raw))
        except ValueError:
            continue  # The robot drops such a command too.
        if isinstance(message, State) and message.usable:
            time = message.tick / 1000
            if abs(time - kept) > _KEPT_APART:
                estimator.update(message, kept := time)
                quat = np.copysign(1, quat @ message.quat_wxyz) * message.quat_wxyz
                qpos = estimator.position, quat, message.joint_pos
                qvel = estimator.velocity, message.gyro, message.joint_vel
                states.append(
                    np.concatenate([[time], *qpos, *qvel, message.torque, [estimator.load]])
                )
        elif isinstance(message, Command) and time is not None:
            kp, kd = message.stiffness, message.damping
            terms = message.torque, kp * message.target, kd * message.speed, kp, kd
            commands.append(np.concatenate([[time], *terms]))
            targets.append(np.r_[time, message.target])
    if not commands:
        raise OnlookerError(
            f"it has no valid {COMMAND} that follows a {STATE}. Keep both in the "
            "logger's `topics`, and deploy again."
        )
    return Series.of(states), Series.of(commands), Series.of(targets)
