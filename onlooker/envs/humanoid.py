"""Many G1s on a flat floor, each with its own dynamics, and what their sensors report."""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import torch
from torch import Tensor

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import G1Motors
from onlooker.envs.physics.backends import Backend, make_physics
from onlooker.envs.robots.g1 import g1_model
from onlooker.envs.rotations import quat_from_rotvec, quat_multiply

PERIOD = 1 / g1.RATE_HZ
VARIED = {
    "latency": (0.0, 0.015),
    "friction": (0.5, 1.3),
    "torso mass": (0.85, 1.25),
    "leg and arm mass": (0.92, 1.08),
    "torso centre x": (-0.02, 0.02),
    "torso centre y": (-0.02, 0.02),
    "stiffness": (0.9, 1.1),
    "damping": (0.9, 1.1),
    "joint friction": (0.0, 0.4),
}
"""The ranges that each episode draws from: seconds, factors, metres and N m."""

NOISE = {"tilt": 0.01, "spin": 0.08, "joints": 0.005, "joint speed": 0.3}
NOISE |= {"position": 0.01, "velocity": 0.08}
"""Standard deviations of the sensors."""
ODOMETRY_LAG_STEPS, ODOMETRY_DRIFT = 2, 0.01

_POSE = 7 + len(g1.JOINT_NAMES)
_FIELDS = (
    *("geom_friction", "body_mass", "body_ipos", "dof_frictionloss"),
    *("actuator_gainprm", "actuator_biasprm"),
)


class Readings(NamedTuple):
    """All that a G1 knows of itself."""

    joint_pos: Tensor
    joint_vel: Tensor
    imu_quat_wxyz: Tensor
    gyro: Tensor
    odometry_pos: Tensor
    odometry_vel: Tensor
    """In the world frame, as is the position."""


def varied_around(motors: G1Motors) -> dict[str, tuple[float, float]]:
    """`VARIED`, with its gains and latency centred on those of one robot."""
    if motors.missing_joints:
        raise OnlookerError(
            f"The rig has a G1 with {motors.variant} joints, and the tracker's simulation has "
            f"{len(g1.JOINT_NAMES)}. Remove g1.variant from it."
        )
    if motors.latency > PERIOD:
        raise OnlookerError(
            f"The rig has a g1.latency of {motors.latency:g} s, and the tracker bears at most its "
            f"own period of {PERIOD:g} s. Shorten the robot's link, and measure it again."
        )
    spread, ranges = VARIED["latency"][1] / 2, dict(VARIED)
    ranges["latency"] = (max(motors.latency - spread, 0), min(motors.latency + spread, PERIOD))
    for name, factor in (("stiffness", motors.stiffness), ("damping", motors.damping)):
        ranges[name] = (VARIED[name][0] * factor, VARIED[name][1] * factor)
    return ranges


class G1Worlds:
    """Whatever else a model holds must come after the robot."""

    def __init__(
        self,
        num_worlds: int,
        *,
        seed: int = 0,
        device: str = "cpu",
        backend: Backend | None = None,
        model: mujoco.MjModel | None = None,
        motors: G1Motors | None = None,
        per_world: Sequence[str] = (),
    ) -> None:
        ranges = varied_around(motors or G1Motors())
        self.model = model = model or g1_model()
        fields = tuple(dict.fromkeys((*_FIELDS, *per_world)))
        self.physics = make_physics(model, num_worlds, device, backend, per_world=fields)
        self.qpos, self.qvel = self.physics.qpos[:, :_POSE], self.physics.qvel[:, : _POSE - 1]
        """The robot's own, live."""
        own = model.body_rootid <= model.body("pelvis").id
        self._bodies, self._geoms = slice(own.sum()), slice(own[model.geom_bodyid].sum())
        self.num_worlds, self.device = num_worlds, self.physics.device
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self._nominal = {
            name: values[:1].clone() for name, values in self.physics.per_world.items()
        }
        self._low, self._high = torch.tensor(list(ranges.values()), device=self.device).T
        self._substeps = round(PERIOD / model.opt.timestep)
        self._torso = model.body("torso_link").id

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(num_worlds, *shape, device=self.device)

        self.dynamics = zeros(len(VARIED))
        """Where each world lies in each range of `VARIED`, from -1 to 1."""
        self.target = zeros(len(g1.JOINT_NAMES))
        """The last joint targets."""
        self._delay, self._drift, self._drift_direction = zeros(1), zeros(3), zeros(3)
        self._odometry = zeros(ODOMETRY_LAG_STEPS + 1, 6)
        self.state = [*self.physics.state, *self.physics.per_world.values(), self.dynamics]
        self.state += [self.target, self._delay, self._drift, self._drift_direction, self._odometry]

    def normal(self, width: int) -> Tensor:
        return torch.randn(self.num_worlds, width, generator=self.generator, device=self.device)

    def uniform(self, width: int) -> Tensor:
        return torch.rand(self.num_worlds, width, generator=self.generator, device=self.device)

    def reset(self, mask: Tensor, qpos: Tensor, qvel: Tensor) -> None:
        """Put the masked worlds in these states, with new dynamics and fresh odometry."""
        physics, angle = self.physics, 2 * torch.pi * self.uniform(1)
        root = torch.cat([qpos[:, :3], qvel[:, :3]], 1)[:, None]
        for kept, new in (
            (self.qpos, qpos),
            (self.qvel, qvel),
            (physics.qacc_warmstart, 0 * qvel[:, :1]),
            (self.target, qpos[:, 7:]),
            (self.dynamics, 2 * self.uniform(len(VARIED)) - 1),
            (self._drift, 0 * qvel[:, :3]),
            (self._drift_direction, torch.cat([angle.cos(), angle.sin(), 0 * angle], 1)),
            (self._odometry, root),
        ):
            kept.copy_(torch.where(mask.view(-1, *[1] * (kept.ndim - 1)), new, kept))
        self._apply_dynamics()

    def step(self, target: Tensor) -> Tensor:
        """Run one control period, and return which worlds went wrong and must be reset."""
        physics = self.physics
        for substep in range(self._substeps):
            physics.ctrl.copy_(torch.where(self._delay > substep, self.target, target))
            physics.step(1, poses=False)
        self.target.copy_(target)
        position, velocity = physics.qpos[:, :3].float(), physics.qvel[:, :3].float()
        travelled = PERIOD * velocity[:, :2].norm(dim=1, keepdim=True)
        self._drift += ODOMETRY_DRIFT * travelled * self._drift_direction
        newest = torch.cat([position + self._drift, velocity], 1)
        self._odometry.copy_(torch.cat([self._odometry[:, 1:], newest[:, None]], 1))
        return physics.take_faults() | physics.runaway()

    def sense(self) -> Readings:
        qpos, qvel, late = self.qpos.float(), self.qvel.float(), self._odometry[:, 0]

        def noisy(values: Tensor, sensor: str) -> Tensor:
            return values + NOISE[sensor] * self.normal(values.shape[1])

        return Readings(
            noisy(qpos[:, 7:], "joints"),
            noisy(qvel[:, 6:], "joint speed"),
            quat_multiply(qpos[:, 3:7], quat_from_rotvec(NOISE["tilt"] * self.normal(3))),
            noisy(qvel[:, 3:6], "spin"),
            noisy(late[:, :3], "position"),
            noisy(late[:, 3:], "velocity"),
        )

    def _apply_dynamics(self) -> None:
        values = torch.lerp(self._low, self._high, (self.dynamics + 1) / 2)
        latency, friction, torso, limbs, x, y, stiffness, damping, rubbing = values.split(1, 1)
        fields, nominal = self.physics.per_world, self._nominal
        self._delay.copy_((latency / self.model.opt.timestep).round())
        fields["geom_friction"][:, self._geoms, 0] = friction
        fields["body_mass"][:, self._bodies] = nominal["body_mass"][:, self._bodies] * limbs
        fields["body_mass"][:, self._torso] = nominal["body_mass"][:, self._torso] * torso[:, 0]
        centre = nominal["body_ipos"][:, self._torso, :2] + torch.cat([x, y], 1)
        fields["body_ipos"][:, self._torso, :2] = centre
        fields["dof_frictionloss"][:, 6 : _POSE - 1] = rubbing
        fields["actuator_gainprm"][..., 0] = nominal["actuator_gainprm"][..., 0] * stiffness
        for term, scale in ((1, stiffness), (2, damping)):
            fields["actuator_biasprm"][..., term] = nominal["actuator_biasprm"][..., term] * scale
