"""Where mugs stand on the table, and which way their handles point."""

from itertools import product
from typing import NamedTuple

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.rotations import wrapped

AREA = ((0.37, -0.16), (0.67, 0.16))
"""The corners, in the base frame, between which a mug's axis stands."""

_REACH_MARGIN = 0.012
_DIRECTIONS = 64
_GRIP_HEIGHTS = (0.016, 0.14)


class Placements(NamedTuple):
    position: np.ndarray  # (mugs, 3), on the table
    yaw: np.ndarray
    left_out: np.ndarray
    """At each position, the share of handle directions that the arm cannot reach."""


def check_reach(rig: Rig) -> None:
    """Refuse a rig in which some corner of the area is beyond the arm, at any handle's height."""
    middle = np.mean(AREA, axis=0)
    corners = np.array(list(product(*np.transpose(AREA))))
    inwards = middle + 0.8 * (corners - middle)
    grips = [(x, y, rig.table_height + z) for x, y in inwards for z in _GRIP_HEIGHTS]
    if not rig.arm.can_lift(np.array(grips), np.array([0, 0, -1]), _REACH_MARGIN).all():
        raise OnlookerError(
            f"The arm cannot reach mugs on a table at a height of {rig.table_height} m. Check "
            "table_height, arm.workspace_low and arm.workspace_high in the rig file."
        )


def draw_placements(
    grips: np.ndarray, rig: Rig, rng: np.random.Generator, spread: float = 1.0
) -> Placements:
    """For each grip (x, z, lean), any position and any handle direction that the arm can reach.

    A `spread` under 1 keeps to the middle of the area, and to handles that point sideways.
    """
    count = len(grips)
    middle, half = np.mean(AREA, axis=0), np.ptp(AREA, axis=0) / 2
    centres = middle + spread * half * rng.uniform(-1, 1, (count, 2))
    position = np.column_stack([centres, np.full(count, rig.table_height)])
    yaws = np.pi / 2 + spread * rng.uniform(-np.pi, np.pi, (count, _DIRECTIONS))

    x, z, lean = grips.T[..., None, None]
    outward, up = np.stack([np.cos(yaws), np.sin(yaws), 0 * yaws], -1), np.array([0, 0, 1])
    approach = -np.sin(lean) * outward - np.cos(lean) * up
    reachable = rig.arm.can_lift(position[:, None] + x * outward + z * up, approach, _REACH_MARGIN)
    yaw = yaws[np.arange(count), reachable.argmax(axis=1)]
    return Placements(position, wrapped(yaw), 1 - reachable.mean(axis=1))
