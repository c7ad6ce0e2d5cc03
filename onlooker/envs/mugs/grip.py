"""Where the Panda's hand fits on a mug's handle, coming from above."""

from collections.abc import Sequence

import numpy as np

from onlooker.core import panda
from onlooker.envs.mugs.mug import Mug, resample_path

_SHOULDER_DIRECTION = (np.cos(0.6), np.sin(0.6))
_DEPTH = 0.012
_LOWEST = 0.018
_LEANS = np.radians(np.arange(41.0))
_CLEARANCE, _MAX_SHIFT = 0.006, 0.004
# Finger, palm and wrist: how far each starts behind the point between the pads, and its half width.
_HAND = np.array([(-0.009, panda.FINGER_WIDTH / 2), (0.037, 0.03), (0.095, 0.046)])
_LEVELS = np.linspace(0, 1, 24)


def grips(mugs: Sequence[Mug]) -> np.ndarray:
    """(mugs, 2, 3): x, z and lean of each mug's grip, upright and then inverted.

    The pads cover the handle's shoulder. The hand leans away from the body as little as clears it.
    """
    return np.array([[_grip(mug, inverted) for inverted in (False, True)] for mug in mugs])


def _grip(mug: Mug, inverted: bool) -> tuple[float, float, float]:
    heights = _LEVELS * mug.height
    path, wall = resample_path(mug.handle_path, 33), np.stack([mug.radius_at(heights), heights], -1)
    if inverted:
        path, wall = (points * (1, -1) + (0, mug.height) for points in (path, wall))
    shoulder = np.average(path, axis=0, weights=np.exp(path @ _SHOULDER_DIRECTION / 0.002))

    back = np.stack([np.sin(_LEANS), np.cos(_LEANS)], -1)
    inward = back[:, ::-1] * (-1, 1)
    points = shoulder - _DEPTH * back
    points[:, 1] = points[:, 1].clip(min=_LOWEST)
    offsets = wall - points[:, None]
    behind, beside = ((offsets * axis[:, None]).sum(-1, keepdims=True) for axis in (back, inward))

    def overlap(shift: np.ndarray) -> np.ndarray:
        """How deep the wall lies in the space that the hand needs, at each lean."""
        depth = np.minimum(behind - _HAND[:, 0], _HAND[:, 1] - beside - shift[:, None, None])
        return np.asarray((depth.max(axis=(1, 2)) + _CLEARANCE).clip(min=0))

    shift = overlap(np.zeros_like(_LEANS)).clip(max=_MAX_SHIFT)
    best = (overlap(shift) + 0.005 * _LEANS).argmin()
    x, z = points[best] - shift[best] * inward[best]
    return x, z, _LEANS[best]
