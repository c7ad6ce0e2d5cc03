"""One G1 in MuJoCo: its motors, its sensors and a hoist."""

import copy
from collections import deque

import mujoco
import numpy as np

from onlooker.core import g1
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import NOISE, VARIED
from onlooker.envs.robots.g1 import g1_model
from onlooker.sim2real.g1.legs import IMU_POSITION
from onlooker.sim2real.g1.variants import MACHINES
from onlooker.sim2real.g1.wire import JOINTS, Button, Command, State

HANGING, LOWERED = 0.88, g1.STANDING_HEIGHT - 0.02
"""Heights at which the hoist holds the pelvis."""
_TORQUE_NOISE, _ACCEL_NOISE, _ACCEL_BIAS, _YAW_DRIFT = 0.5, 0.1, 0.05, 0.001
_ANGLES, _SPEEDS = slice(7, 7 + JOINTS), slice(6, 6 + JOINTS)
_IMU_LEVER = np.cross(np.eye(3), IMU_POSITION).T
_HOIST_SPEED = 0.25
_SPRING, _SPRING_DAMPING, _TWIST, _TWIST_DAMPING = 4000.0, 300.0, 400.0, 8.0


class Body:
    """With `vary`, each `hang` draws masses, friction and unstated `motors`, as `eval` does."""

    def __init__(
        self, motors: G1Motors | None = None, seed: int = 0, vary: bool = True, rate_hz: int = 50
    ) -> None:
        self.motors, self._stated = motors or G1Motors(), motors is not None
        self._vary, self._rng = vary, np.random.default_rng(seed)
        self.machine, self._steps = MACHINES[self.motors.variant][0], 0
        self._rate_hz, self._imu_heading = rate_hz, 0.0
        self._inhabit(g1_model())
        self.hang()

    @property
    def time(self) -> float:
        return self._steps * float(self.model.opt.timestep)

    def hang(self, heading: float = 0.0) -> None:
        """Limp in the hoist, with a newly started IMU."""
        rng = self._rng
        mujoco.mj_resetData(self.model, self.data)
        if self._vary:
            self._draw_dynamics()
        self.data.qpos[2:7] = HANGING, np.cos(heading / 2), 0, 0, np.sin(heading / 2)
        self.data.qpos[_ANGLES] = g1.STANDING_JOINTS * rng.uniform(0.3, 1, JOINTS)
        self.hoist: float | None = HANGING
        """The height that the hoist moves to, or None when it is slack."""
        self._hook = self.data.qpos[:7].copy()
        self._acting, self._due = np.zeros((3, JOINTS)), deque[tuple[float, np.ndarray]]()
        self._accel_bias = _ACCEL_BIAS * rng.normal(size=3)
        self._yaw_drift, self._booted = _YAW_DRIFT * rng.normal(), self.time
        self._felt: tuple[float, np.ndarray] = (self.time, np.zeros(3))

    def send(self, command: Command) -> None:
        kp, kd = self.motors.stiffness * command.stiffness, self.motors.damping * command.damping
        drive = command.torque + kp * command.target + kd * command.speed
        self._due.append((self.time + self.motors.latency, np.array([drive, kp, kd])))

    def advance(self, seconds: float) -> None:
        timestep = self.model.opt.timestep
        for _ in range(round(seconds / timestep)):
            mean, end = self._acting, self.time + timestep
            while self._due and self._due[0][0] < end - 1e-9:
                start, newer = self._due.popleft()
                share = min((end - start) / timestep, 1)
                mean, self._acting = mean + share * (newer - self._acting), newer
            self.data.ctrl, self.model.actuator_biasprm[:, 1:3] = mean[0], -mean[1:].T
            self.data.qfrc_applied[:6] = self._pull()
            mujoco.mj_step(self.model, self.data)
            self._steps += 1

    def sense(self, buttons: Button = Button.NONE) -> State:
        """The accelerometer gives its mean since the last reading, as a filtered one does."""
        data, normal = self.data, self._rng.normal
        quat, turn = data.qpos[3:7].copy(), np.empty(9)
        mujoco.mju_quat2Mat(turn, quat)
        pelvis = turn.reshape(3, 3)
        velocity = data.qvel[:3] + pelvis @ _IMU_LEVER @ data.qvel[3:6]
        (then, before), self._felt = self._felt, (self.time, velocity)
        felt = (velocity - before) / max(self.time - then, 1e-9) - self.model.opt.gravity
        yaw = self._imu_heading + self._yaw_drift * (self.time - self._booted)
        mujoco.mju_mulQuat(quat, [np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)], data.qpos[3:7])
        mujoco.mju_quatIntegrate(quat, normal(size=3), NOISE["tilt"])
        return State(
            round(1000 * self.time),
            self.machine,
            normal(data.qpos[_ANGLES], NOISE["joints"]),
            normal(data.qvel[_SPEEDS], NOISE["joint speed"]),
            normal(data.actuator_force, _TORQUE_NOISE),
            quat,
            normal(data.qvel[3:6], NOISE["spin"]),
            normal(felt @ pelvis + self._accel_bias, _ACCEL_NOISE),
            buttons,
        )

    def _inhabit(self, model: mujoco.MjModel) -> None:
        """Whatever else it holds must come after the robot."""
        self.model = copy.copy(model)
        self.model.actuator_gainprm[:, 0] = 1
        self.model.opt.timestep = min(self.model.opt.timestep, 1 / self._rate_hz)
        self.data = mujoco.MjData(self.model)

    def _pull(self) -> np.ndarray:
        """The hoist carries the robot, and the operator's hands keep it upright and in place."""
        qpos, qvel = self.data.qpos, self.data.qvel
        if self.hoist is None:
            self._hook[:3], self._hook[3:] = qpos[:3], qpos[3:7] * (1, 0, 0, 1)
            return np.zeros(6)
        step = _HOIST_SPEED * self.model.opt.timestep
        self._hook[2] += min(max(self.hoist - self._hook[2], -step), step)
        force = _SPRING * (self._hook[:3] - qpos[:3]) - _SPRING_DAMPING * qvel[:3]
        force[2] = max(force[2] + 2 * _SPRING * (self._hook[2] - qpos[2]), 0)
        twist = np.empty(3)
        mujoco.mju_subQuat(twist, self._hook[3:] / np.linalg.norm(self._hook[3:]), qpos[3:7])
        return np.concatenate([force, _TWIST * twist - _TWIST_DAMPING * qvel[3:6]])

    def _draw_dynamics(self) -> None:
        drawn = {name: self._rng.uniform(*span) for name, span in VARIED.items()}
        model, nominal, torso = self.model, g1_model(), self.model.body("torso_link").id
        if not self._stated:
            stiffness, damping, latency = drawn["stiffness"], drawn["damping"], drawn["latency"]
            self.motors = G1Motors(self.motors.variant, stiffness, damping, latency)
        model.geom_friction[: nominal.ngeom, 0] = drawn["friction"]
        model.dof_frictionloss[_SPEEDS] = drawn["joint friction"]
        model.body_mass[: nominal.nbody] = nominal.body_mass * drawn["leg and arm mass"]
        model.body_mass[torso] = nominal.body_mass[torso] * drawn["torso mass"]
        off_centre = drawn["torso centre x"], drawn["torso centre y"], 0
        model.body_ipos[torso] = nominal.body_ipos[torso] + off_centre
