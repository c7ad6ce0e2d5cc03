"""G1s in furnished rooms. One model has slots for the parts of any of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np
import torch
from torch import Tensor

from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.physics.backends import Backend
from onlooker.envs.robots.g1 import g1_spec, on_floor
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.picture import GEOM_TYPES, geom_size, part_pose
from onlooker.envs.rooms.things import LOOSE, Part, Thing

_SHAPE_FIELDS = ("geom_size", "geom_rbound", "geom_aabb")
_MASS_FIELDS = ("body_mass", "body_subtreemass", "body_inertia")
_FRICTION = 0.8
_GRIPPED = (0.9, 0.02, 0.0001)
"""A rubber palm resists a twist, which our capsule of a hand would not. Soft contacts creep."""
# A foot's shell, which never touches the floor, does touch things.
_THINGS_ONLY = 2
_UNUSED_AT, _UNUSED_HALF = 100.0, 0.1
_NET_FORCE = (1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3, 1)


class _Slot(NamedTuple):
    is_loose: bool
    shape: str
    number: int


class RoomWorlds(G1Worlds):
    """World n begins in room n. Only things of the errand's own group can be moved."""

    def __init__(
        self,
        rooms: Sequence[Room],
        num_worlds: int | None = None,
        *,
        seed: int = 0,
        device: str = "cpu",
        backend: Backend | None = None,
        motors: G1Motors | None = None,
    ) -> None:
        self.rooms, filled = rooms, [_filled_slots(room) for room in rooms]
        slots = sorted({slot for room in filled for slot in room}) or [_Slot(False, "box", 0)]
        super().__init__(
            num_worlds or len(rooms),
            seed=seed,
            device=device,
            backend=backend,
            model=_model(slots),
            motors=motors,
            per_world=(*_SHAPE_FIELDS, *_MASS_FIELDS),
        )
        physics, count, fixed = self.physics, len(slots), self.model.nmocap
        self.loose_qpos = physics.qpos[:, self.qpos.shape[1] :].unflatten(1, (-1, 7))
        self.loose_qvel = physics.qvel[:, self.qvel.shape[1] :].unflatten(1, (-1, 6))
        described = [
            [_numbers(room, at, *contents.get(slot, ())) for at, slot in enumerate(slots)]
            for room, contents in zip(rooms, filled, strict=True)
        ]
        pose, size, rbound, aabb, mass, inertia, self._owners = (
            torch.tensor(np.array([[slot[n] for slot in room] for room in described])).to(
                self.device
            )
            for n in range(7)
        )
        fields = {
            name: physics.per_world[name][:, -count:] for name in _SHAPE_FIELDS + _MASS_FIELDS
        }
        self._furnishings = [
            *zip(fields.values(), (size, rbound, aabb, mass, mass, inertia), strict=True),
            (physics.mocap_pos, pose[:, :fixed, :3]),
            (physics.mocap_quat, pose[:, :fixed, 3:]),
            (self.loose_qpos, pose[:, fixed:]),
            (self.loose_qvel, 0 * pose[:, fixed:, 1:]),
        ]
        self.room = torch.zeros(self.num_worlds, dtype=torch.long, device=self.device)
        self.state.append(self.room)
        everywhere = torch.ones_like(self.room, dtype=torch.bool)
        self.furnish(everywhere, torch.arange(self.num_worlds).to(self.room) % len(rooms))

    def furnish(self, mask: Tensor, room: Tensor) -> None:
        """Put the masked worlds' things where the rooms of these numbers have them."""
        for kept, table in self._furnishings:
            kept[mask] = table[room[mask]].reshape(kept[mask].shape).to(kept)
        self.room[mask] = room[mask]

    def forces(self, things: int) -> Tensor:
        """(worlds, things): how hard the robot presses on each of its room's, in newtons."""
        each = self.physics.sensordata.unflatten(1, (-1, 3)).float()
        owned = self._owners[self.room][:, None] == torch.arange(things).to(self.room)[:, None]
        return (owned.float() @ each).norm(dim=-1)

    def things_of(self, world: int) -> list[Thing]:
        """With the loose ones where they now are, and upright."""
        room = int(self.room[world])
        things, owners = list(self.rooms[room].things), self._owners[room, self.model.nmocap :]
        for owner, pose in zip(owners.tolist(), self.loose_qpos[world].tolist(), strict=True):
            if owner >= 0:
                (x, y, z, w, _, _, turn), thing = pose, things[owner]
                rise = z - (thing.top + thing.bottom) / 2
                heights = {"top": thing.top + rise, "bottom": thing.bottom + rise}
                things[owner] = replace(thing, x=x, y=y, yaw=2 * np.arctan2(turn, w), **heights)
        return things

    def loose_slot(self, thing: Tensor) -> tuple[Tensor, Tensor]:
        """An index into `loose_qpos` and `loose_qvel`, for a loose thing's number in each room."""
        owners = self._owners[self.room][:, self.model.nmocap :]
        return torch.arange(self.num_worlds).to(thing), (owners == thing[:, None]).int().argmax(1)


def display_model(room: Room) -> mujoco.MjModel:
    """For pictures: coloured, with the mats, and with the qpos of that room's own worlds."""
    spec = g1_spec()
    for thing in room.things:
        for part in thing.parts:
            place, turn = part_pose(thing, part)[0], _quat(thing)
            shape = {
                "type": GEOM_TYPES[part.shape],
                "size": geom_size(part),
                "rgba": (*part.rgb, 1),
            }
            if is_loose(room, thing):
                body = spec.worldbody.add_body(pos=place, quat=turn)
                body.add_freejoint()
                body.add_geom(**shape)
            else:
                spec.worldbody.add_geom(pos=place, quat=turn, **shape)
    return on_floor(spec)


def _quat(thing: Thing) -> np.ndarray:
    return np.array([np.cos(thing.yaw / 2), 0, 0, np.sin(thing.yaw / 2)])


def is_loose(room: Room, thing: Thing) -> bool:
    return thing.group in LOOSE and thing.group == room.target.group


def _filled_slots(room: Room) -> dict[_Slot, tuple[int, Part]]:
    used: Counter[tuple[bool, str]] = Counter()
    filled = {}
    for owner, thing in enumerate(room.things):
        for part in thing.parts * (thing.group != "mat"):
            kind = is_loose(room, thing), part.shape
            filled[_Slot(*kind, used[kind])] = owner, part
            used[kind] += 1
    return filled


def _numbers(
    room: Room, slot: int, owner: int = -1, part: Part | None = None
) -> tuple[object, ...]:
    """Pose, the values of the per-world fields, and the owner. An unused slot waits far away."""
    if part is None:
        half, mass = np.full(3, _UNUSED_HALF), 1.0
        pose, size = np.r_[_UNUSED_AT + slot, 0, _UNUSED_HALF, 1, 0, 0, 0], half
    else:
        thing = room.things[owner]
        half, mass, size = np.array(part.half), thing.mass or 1.0, np.array(geom_size(part))
        pose = np.r_[part_pose(thing, part)[0], _quat(thing)]
    # That of a solid block, which is also that of a hollow ball.
    inertia = mass * (half @ half - half**2) / 3
    return pose, size, np.linalg.norm(half), np.r_[0, 0, 0, half], mass, inertia, owner


def _model(slots: Sequence[_Slot]) -> mujoco.MjModel:
    spec = g1_spec()
    for side in ("left", "right"):
        spec.geom(f"{side}_foot").conaffinity = _THINGS_ONLY
    for number, slot in enumerate(slots):
        body = spec.worldbody.add_body(mocap=not slot.is_loose, pos=(_UNUSED_AT + number, 0, 1))
        if slot.is_loose:
            body.add_freejoint()
            # Inertia is changed for each world, which MuJoCo's short cut for simple bodies ignores.
            body.explicitinertial, body.mass, body.inertia = True, 0.5, (0.004, 0.004, 0.004)
            body.ipos = (0, 0, 1e-4)
        geom = body.add_geom(
            name=f"part_{number}",
            type=GEOM_TYPES[slot.shape],
            size=(_UNUSED_HALF,) * 3,
            contype=1 | _THINGS_ONLY,
            conaffinity=int(slot.is_loose),
            friction=(_FRICTION, 0.005, 0.0001),
        )
        if slot.is_loose and slot.shape == "box":
            geom.priority, geom.condim, geom.friction = 1, 4, _GRIPPED
            geom.solimp[:2] = 0.98, 0.995
    on_floor(spec)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    for number in range(len(slots)):
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_XBODY,
            objname="pelvis",
            reftype=mujoco.mjtObj.mjOBJ_GEOM,
            refname=f"part_{number}",
            intprm=_NET_FORCE,
        )
    return spec.compile()
