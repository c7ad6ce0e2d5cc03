"""The numbers that turn one set of primitives into any mug, for many mugs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from onlooker.envs.mugs.mug import PROFILE_LEVELS, TYPICAL_WALL, Mug

# The body is a stack of cylinders. The lowest is short, so that the mug stands on its true foot.
_STACK_EDGES = np.array([0.0, 0.12, 0.4, 0.7, 1.0])
STACK = len(_STACK_EDGES) - 1
_STACK_MIDDLES = (_STACK_EDGES[1:] + _STACK_EDGES[:-1]) / 2
_STACK_RADII = np.stack(
    [np.interp(_STACK_MIDDLES, PROFILE_LEVELS, row) for row in np.eye(len(PROFILE_LEVELS))]
)
_TABLE_CLEARANCE = 0.001
_TYPICAL_FLOOR = 0.0065


class Primitives(NamedTuple):
    """(mugs, geoms, ...): the body's cylinders, then the handle's capsules."""

    size: np.ndarray
    pos: np.ndarray
    quat: np.ndarray
    rbound: np.ndarray
    aabb: np.ndarray


class Inertials(NamedTuple):
    """(mugs, ...), with the inertia about its principal axes."""

    mass: np.ndarray
    ipos: np.ndarray
    iquat: np.ndarray
    inertia: np.ndarray


def primitives(mugs: Sequence[Mug]) -> Primitives:
    """The capsules are as wide as the handle, which is what a pinch feels."""
    height = _gather(mugs, "height")[:, None]
    handle_radius = _gather(mugs, "handle_width")[:, None] / 2
    x, z = np.moveaxis(_gather(mugs, "handle_path"), -1, 0)
    z = z.clip(handle_radius + _TABLE_CLEARANCE, height - handle_radius - _TABLE_CLEARANCE)
    dx, dz = np.diff(x), np.diff(z)

    def join(body: np.ndarray, handle: np.ndarray) -> np.ndarray:
        body = np.broadcast_to(body, (len(mugs), STACK))
        return np.concatenate([body, np.broadcast_to(handle, dx.shape)], 1)

    none = np.zeros(1)
    radius = join(_gather(mugs, "profile") @ _STACK_RADII, handle_radius)
    half_length = join(height * np.diff(_STACK_EDGES), np.hypot(dx, dz)) / 2
    half_extent = half_length + join(none, handle_radius)
    centre_x = join(none, x[:, :-1] + dx / 2)
    centre_z = join(height * _STACK_MIDDLES, z[:, :-1] + dz / 2)
    zero = np.zeros_like(radius)
    rbound = np.hypot(radius, half_length)
    rbound[:, STACK:] = half_extent[:, STACK:]
    return Primitives(
        size=np.stack([radius, half_length, zero], -1),
        pos=np.stack([centre_x, zero, centre_z], -1),
        quat=_turn_about_y(join(none, np.arctan2(dx, dz))),
        rbound=rbound,
        aabb=np.stack([zero, zero, zero, radius, radius, half_extent], -1),
    )


def inertials(mugs: Sequence[Mug]) -> Inertials:
    """Of a hollow mug: rings for the wall, a disc for the floor and beads for the handle."""
    height, profile = _gather(mugs, "height")[:, None], _gather(mugs, "profile")
    path = _gather(mugs, "handle_path")
    rings = (profile[:, 1:] + profile[:, :-1] - TYPICAL_WALL) / 2
    ring_z = height * (PROFILE_LEVELS[1:] + PROFILE_LEVELS[:-1]) / 2
    beads, foot = (path[:, 1:] + path[:, :-1]) / 2, profile[:, :1]
    section = np.pi / 4 * _gather(mugs, "handle_width") * _gather(mugs, "handle_thickness")
    volumes = [
        2 * np.pi * rings * TYPICAL_WALL * height / rings.shape[1],
        np.pi * foot**2 * _TYPICAL_FLOOR,
        section[:, None] * np.linalg.norm(np.diff(path, axis=1), axis=-1),
    ]
    share = np.concatenate(volumes, 1)
    share /= share.sum(1, keepdims=True)
    x = np.concatenate([0 * rings, 0 * foot, beads[..., 0]], 1)
    z = np.concatenate([ring_z, np.full_like(foot, _TYPICAL_FLOOR / 2), beads[..., 1]], 1)
    # Each part's own variance along x, and equally along y.
    spread = np.concatenate([rings**2 / 2, foot**2 / 4, 0 * beads[..., 0]], 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return (share * values).sum(1)

    centre_x, centre_z, yy = mean(x), mean(z), mean(spread)
    xx, zz = yy + mean(x * x) - centre_x**2, mean(z * z) - centre_z**2
    xz = mean(x * z) - centre_x * centre_z
    middle, half_range = (xx + zz) / 2, np.hypot((zz - xx) / 2, xz)
    xx, zz, tilt = middle - half_range, middle + half_range, np.arctan2(2 * xz, zz - xx) / 2
    mass = _gather(mugs, "mass")
    return Inertials(
        mass=mass,
        ipos=np.stack([centre_x, 0 * mass, centre_z], -1),
        iquat=_turn_about_y(tilt),
        inertia=mass[:, None] * np.stack([yy + zz, xx + zz, xx + yy], -1),
    )


def _gather(mugs: Sequence[Mug], name: str) -> np.ndarray:
    return np.array([getattr(mug, name) for mug in mugs])


def _turn_about_y(angle: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle / 2), 0 * angle, np.sin(angle / 2), 0 * angle], -1)
