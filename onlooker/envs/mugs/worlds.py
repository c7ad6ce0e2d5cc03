"""The mug task: take a mug by its handle, lift it 10 cm and hold it for 1 s.

Varied in each episode: the mug, its pose, place and mass, friction, the arm's gains, its latency
and its start.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from onlooker.core.rig import Rig, mug_rig
from onlooker.envs.mugs.bodies import PER_WORLD, add_mug, shape_worlds
from onlooker.envs.mugs.grip import grips
from onlooker.envs.mugs.mug import PROFILE_LEVELS, Mug
from onlooker.envs.mugs.placement import check_reach, draw_placements
from onlooker.envs.physics.backends import Backend, make_physics
from onlooker.envs.robots.panda import READY_JOINTS
from onlooker.envs.rotations import axes_of, downward_quat, yaw_of, yaw_quat
from onlooker.envs.scene import table_spec
from onlooker.envs.worlds import Worlds

LIFT, HOLD_SECONDS, TIME_LIMIT = 0.1, 1.0, 10.0

_MASS, _GAIN, _PAD_FRICTION, _TABLE_FRICTION = (0.7, 1.3), (0.8, 1.2), (0.7, 1.2), (0.5, 0.9)
_LATENCY_SPREAD = 3
# Drawn back, where the arm hides nothing from the camera and can turn its hand either way.
_START = (0.0, -0.785, 0.0, -2.62, 0.0, 1.84, 0.2)
_START_SPREAD = (0.3, 0.1, 0.1, 0.2, 0.12, 0.12, 0.5)
_IMPEDANCE = slice(0, 6)


class MugState(NamedTuple):
    """The truth about each world's mug, in the base frame."""

    origin: Tensor
    """The middle of the end that it stood on."""
    yaw: Tensor
    inverted: Tensor
    height: Tensor
    grip: Tensor
    rise: Tensor
    """How much higher the grip is than when the mug stood."""
    lean: Tensor
    across: Tensor
    """The normal of the handle's plane."""
    uprightness: Tensor
    """The cosine of its tilt from how it stood."""


class MugWorlds(Worlds):
    """Each episode draws one of `mugs` and a pose, unless `plan` gives each world its own.

    With `true_shape` there is one mug, which collides as its mesh does.
    """

    def __init__(
        self,
        mugs: Sequence[Mug],
        num_worlds: int,
        *,
        plan: Sequence[tuple[int, bool]] | None = None,
        true_shape: bool = False,
        seed: int = 0,
        device: str = "cpu",
        backend: Backend | None = None,
        rig: Rig | None = None,
    ) -> None:
        rig = rig or mug_rig()
        check_reach(rig)
        spec = table_spec(rig)
        add_mug(spec, mugs[0] if true_shape else None)
        fields = (*PER_WORLD, "geom_friction", "actuator_gainprm", "actuator_biasprm")
        physics = make_physics(spec.compile(), num_worlds, device, backend, per_world=fields)
        super().__init__(physics, rig, seed, TIME_LIMIT)
        self.mugs, self._plan, self._grips = mugs, plan, grips(mugs)
        self.spread = 1.0
        """That of `draw_placements`."""

        self._grip_table = self._tensor(self._grips)
        self._heights, self._profiles, self._paths, self._widths = (
            self._tensor([getattr(mug, name) for mug in mugs])
            for name in ("height", "profile", "handle_path", "handle_width")
        )
        self._levels = self._tensor(PROFILE_LEVELS)
        self._body = self.model.body("mug").id
        self.which, self._inverted, self._held = (
            torch.zeros(num_worlds, dtype=torch.long, device=self.device) for _ in range(3)
        )
        self.left_out = torch.zeros(num_worlds, device=self.device)
        self.state += [self.which, self._inverted, self._held, self.left_out]
        self.state += [self.scene.arm.late_substeps, *physics.per_world.values()]
        self._latency = int(self.scene.arm.late_substeps[0])
        self.reset()

    @property
    def mug_pose(self) -> Tensor:
        """Position and quaternion (worlds, 7) of the frame that the mug's mesh is in."""
        return torch.cat([self.physics.xpos[:, self._body], self.physics.xquat[:, self._body]], 1)

    def mug(self) -> MugState:
        position, quat = self.mug_pose.float().split([3, 4], 1)
        outward, across, axis = axes_of(quat)
        height, inverted = self._heights[self.which], self._inverted.float()
        origin = position + axis * (height * inverted)[:, None]
        up = axis * (1 - 2 * inverted)[:, None]
        x, z, lean = self._grip_table[self.which, self._inverted].unbind(-1)
        grip = origin + x[:, None] * outward + z[:, None] * up
        rise = grip[:, 2] - z - self.rig.table_height
        return MugState(origin, yaw_of(quat), inverted, height, grip, rise, lean, across, up[:, 2])

    def pinched(self) -> Tensor:
        """Whether both pads touch the handle."""
        return (self.physics.sensordata > 0).all(1) & (self.steps > 0)

    def lift(self) -> Tensor:
        """From the table to the mug's lowest point."""
        position, quat = self.mug_pose.float().split([3, 4], 1)
        outward, _, axis = (vector[:, 2:] for vector in axes_of(quat))
        rings = self._heights[self.which, None] * self._levels * axis
        rings = rings - self._profiles[self.which] * (1 - axis.square()).clamp(min=0).sqrt()
        x, z = self._paths[self.which].unbind(-1)
        handle = x * outward + z * axis - self._widths[self.which, None] / 2
        return position[:, 2] + torch.cat([rings, handle], 1).amin(1) - self.rig.table_height

    def success(self) -> Tensor:
        return self._held > round(HOLD_SECONDS / self.period)

    def _after_step(self) -> None:
        self._held.copy_((self._held + 1) * (self.pinched() & (self.lift() >= LIFT)))

    def _arrange(self) -> None:
        worlds, scene = self.num_worlds, self.scene
        seed = torch.randint(2**62, (), generator=self.generator, device=self.device)
        rng = np.random.default_rng(int(seed))
        drawn = rng.integers((len(self.mugs), 2), size=(worlds, 2))
        which, inverted = np.array(self._plan or drawn, int).T
        self.which.copy_(torch.from_numpy(which))
        self._inverted.copy_(torch.from_numpy(inverted))
        self._held.zero_()
        shape_worlds(self.physics, [self.mugs[index] for index in which], scene.uniform(*_MASS))
        self._vary_dynamics(rng)

        placed = draw_placements(self._grips[which, inverted], self.rig, rng, self.spread)
        position, yaw = self._tensor(placed.position), self._tensor(placed.yaw)
        position[:, 2] += self._heights[self.which] * self._inverted
        quat = torch.where(self._inverted[:, None] > 0, downward_quat(yaw), yaw_quat(yaw))
        first = self.model.joint("mug").qposadr[0]
        self.physics.qpos[:, first : first + 7] = torch.cat([position, quat], 1)
        self.left_out.copy_(self._tensor(placed.left_out))
        start = _START + rng.uniform(-1, 1, (worlds, 7)) * _START_SPREAD
        scene.arm.start_near_ready(self._tensor(start - READY_JOINTS))

    def _vary_dynamics(self, rng: np.random.Generator) -> None:
        model, fields, scene = self.model, self.physics.per_world, self.scene
        friction, pads = fields["geom_friction"], scene.uniform(*_PAD_FRICTION)
        friction[:, model.geom("table").id, 0] = scene.uniform(*_TABLE_FRICTION)
        for finger in ("panda_leftfinger", "panda_rightfinger"):
            friction[:, model.body(finger).geomadr[0], 0] = pads
        gains = -model.actuator_biasprm[_IMPEDANCE, 1:3]
        gains = self._tensor(gains * rng.uniform(*_GAIN, (self.num_worlds, 1, 2)))
        fields["actuator_gainprm"][:, _IMPEDANCE, 0] = gains[..., 0]
        fields["actuator_biasprm"][:, _IMPEDANCE, 1:3] = -gains
        late = rng.integers(-_LATENCY_SPREAD, _LATENCY_SPREAD + 1, self.num_worlds) + self._latency
        scene.arm.late_substeps.copy_(self._tensor(late.clip(0, scene.arm.substeps - 1)))

    def _tensor(self, values: object) -> Tensor:
        return torch.tensor(np.array(values), dtype=torch.float32, device=self.device)
