"""Mugs in the simulation: a different generated one in each world, or a loaded one in all."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.pieces import convex_pieces
from onlooker.envs.mugs.template import STACK, Inertials, inertials, primitives
from onlooker.envs.physics.interface import Physics

PER_WORLD = (
    *("geom_size", "geom_pos", "geom_quat", "geom_rbound", "geom_aabb"),
    *("body_mass", "body_subtreemass", "body_ipos", "body_iquat", "body_inertia"),
    *("body_invweight0", "dof_invweight0"),
)
"""The model fields that `shape_worlds` writes, for `make_physics(per_world=...)`."""

_HULL_CORNERS = 64
_PADS = {"left_pad": "panda_leftfinger", "right_pad": "panda_rightfinger"}
# A round patch 1 cm across resists twisting as if it rubbed at two thirds of its radius.
_PAD_TORSION = 0.0033
_BODY_CONTACT: dict[str, Any] = {
    "friction": (0.5, 0.005, 0.0001),
    "solimp": (0.95, 0.99, 0.001, 0.5, 2),
    "rgba": (0.85, 0.35, 0.25, 1),
}
# At the fingers' priority a contact takes the larger friction, which is the pad's.
_HANDLE_CONTACT: dict[str, Any] = _BODY_CONTACT | {
    "priority": 1,
    "condim": 4,
    "friction": (0.3, 0.001, 0.0001),
    "solimp": (0.99, 0.999, 0.001, 0.5, 2),
}


def add_mug(spec: mujoco.MjSpec, mug: Mug | None = None) -> None:
    """Add the free body `mug`, its child `mug_handle` and the sensors `left_pad`, `right_pad`.

    Without a mug, the bodies are a template for `shape_worlds`. Call this last, with the
    Panda attached: it also sets the solver options that a pinch needs.
    """
    shape = mug or generate_mugs(1, seed=0)[0]
    inertial = {name: values[0] for name, values in inertials([shape])._asdict().items()}
    body = spec.worldbody.add_body(name="mug", pos=(0.5, 0, 0), explicitinertial=True, **inertial)
    body.add_freejoint(name="mug")
    # The parent carries all the mass.
    handle = body.add_body(name="mug_handle", explicitinertial=True, ipos=inertial["ipos"])
    if mug is None:
        _add_primitives(body, handle, shape)
    else:
        pieces = convex_pieces(mug)
        _add_hulls(spec, body, pieces.body, _BODY_CONTACT)
        _add_hulls(spec, handle, pieces.handle, _HANDLE_CONTACT)
    _set_options(spec.option)
    for name, finger in _PADS.items():
        for pad in spec.body(finger).geoms:
            pad.friction[1] = _PAD_TORSION
        spec.add_sensor(
            name=name,
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            objname=finger,
            reftype=mujoco.mjtObj.mjOBJ_BODY,
            refname="mug_handle",
            intprm=(1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1),
        )


def shape_worlds(physics: Physics, mugs: Sequence[Mug], mass_scale: Tensor) -> None:
    """Write one mug into each world, in place. Reset the worlds afterwards.

    A model with a loaded mug keeps its shape, and takes the masses alone.
    """
    model = physics.model
    if len(mugs) != physics.num_worlds:
        raise ValueError(f"{physics.num_worlds} worlds need as many mugs, not {len(mugs)}.")
    body, handle = model.body("mug"), model.body("mug_handle")
    first = body.geomadr[0]
    if model.geom_type[first] != mujoco.mjtGeom.mjGEOM_MESH:
        for name, values in primitives(mugs)._asdict().items():
            _write(physics, f"geom_{name}", first, values)

    scale = mass_scale.cpu().double().numpy()
    true = inertials(mugs)
    scaled = true._replace(mass=true.mass * scale, inertia=true.inertia * scale[:, None])
    for name, values in scaled._asdict().items():
        _write(physics, f"body_{name}", body.id, values[:, None])
    _write(physics, "body_subtreemass", body.id, scaled.mass[:, None])
    _write(physics, "body_ipos", handle.id, scaled.ipos[:, None])
    at_centre, at_origin = _inverse_weights(scaled)
    _write(physics, "body_invweight0", body.id, np.stack([at_centre, at_centre], 1))
    _write(physics, "dof_invweight0", body.dofadr[0], at_origin.repeat(3, axis=1))
    physics.refresh()


def _set_options(option: mujoco.MjOption) -> None:
    # Other integrators solve contacts blind to the fingers' heavy damping, and the grip chatters.
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    # With softer friction a mug creeps out of a grip that would hold it.
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = 50
    # A body's tree of bounding boxes would fit the template only.
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE


def _add_primitives(body: mujoco.MjsBody, handle: mujoco.MjsBody, mug: Mug) -> None:
    shapes = primitives([mug])
    for index, size in enumerate(shapes.size[0]):
        place = {"size": size, "pos": shapes.pos[0, index], "quat": shapes.quat[0, index]}
        if index < STACK:
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, **place, **_BODY_CONTACT)
        else:
            handle.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, **place, **_HANDLE_CONTACT)


def _add_hulls(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, hulls: list[np.ndarray], contact: dict[str, Any]
) -> None:
    for index, corners in enumerate(hulls):
        name = f"{body.name}_{index}"
        spec.add_mesh(name=name, uservert=corners.ravel(), maxhullvert=_HULL_CORNERS)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **contact)


def _inverse_weights(inertial: Inertials) -> tuple[np.ndarray, np.ndarray]:
    """Mean linear and angular inverse inertia, by which MuJoCo scales a contact's softness."""
    linear, angular = 1 / inertial.mass, (1 / inertial.inertia).mean(1)
    axes = Rotation.from_quat(np.roll(inertial.iquat, -1, axis=1))
    arm = axes.apply(inertial.ipos, inverse=True) ** 2
    swing = ((arm.sum(1, keepdims=True) - arm) / inertial.inertia).mean(1)
    return np.stack([linear, angular], -1), np.stack([linear + swing, angular], -1)


def _write(physics: Physics, name: str, first: int, values: np.ndarray) -> None:
    rows = physics.per_world[name][:, first : first + values.shape[1]]
    rows.copy_(torch.from_numpy(values).reshape(rows.shape))
