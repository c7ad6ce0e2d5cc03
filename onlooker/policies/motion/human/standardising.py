"""Bring joints in any unit and with any axis up to metres, z up, on the floor."""

import math
from dataclasses import replace

import numpy as np

from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.human.skeleton import BadCapture

CMU_UNIT = 0.0254 / 0.45
# Metres, centimetres, millimetres, inches, CMU's unit, decimetres and feet.
_UNITS = (1.0, 0.01, 0.001, 0.0254, CMU_UNIT, 0.1, 0.3048)
# From hip to ankle.
_SHORTEST_LEG, _USUAL_LEG, _LONGEST_LEG = 0.62, 0.85, 1.05
_ANKLE_HEIGHT = 0.07
_MAX_SPAN = 10_000


def standardise(raw: Human, metres_per_unit: float | None) -> Human:
    leg = raw.length("hip", "knee", "ankle")
    widths = [np.diff(raw.part(part), axis=1) for part in ("hip", "shoulder")]
    if not min(np.median(np.linalg.norm(width, axis=-1)) for width in widths) > 0.01 * leg > 0:
        raise BadCapture(
            "its legs have no length, or its left and right sides coincide. "
            "Check the export and the bone map."
        )
    warnings = []
    candidates = _UNITS if metres_per_unit is None else (metres_per_unit, *_UNITS)
    unit = next((unit for unit in candidates if _SHORTEST_LEG < unit * leg < _LONGEST_LEG), None)
    if unit is None:
        unit = _USUAL_LEG / leg
        warnings.append(
            f"Its legs are {leg:.3g} long, which fits no usual unit: taken as {_USUAL_LEG} m."
        )
    human = replace(raw, positions=unit * raw.positions, warnings=tuple(warnings))
    human = _upright(_without_rest_pose(human))
    if np.ptp(human.positions, axis=(0, 1)).max() > _MAX_SPAN:
        raise BadCapture("the body moves by kilometres. Mend the root's path and export it again.")
    floor = np.percentile(human.part("ankle")[..., 2].min(1), 10) - _ANKLE_HEIGHT
    return replace(human, positions=human.positions - [0, 0, floor])


def _without_rest_pose(human: Human) -> Human:
    """Many exporters put a rest pose before the motion, and some take a few frames to leave it."""
    steps = np.linalg.norm(np.diff(human.positions[:500], axis=0), axis=-1).max(1)
    lead = min(math.ceil(0.06 * human.fps), len(steps) // 2)
    if not lead:
        return human
    leaps = steps[:lead] > max(0.04, 3 / human.fps) + 4 * np.median(steps[lead : 2 * lead])
    return replace(human, positions=human.positions[np.cumprod(leaps).sum() :])


def _upright(human: Human) -> Human:
    """Up is the axis along which the shoulders are, on average, furthest from the ankles."""
    rise = (human.part("shoulder") - human.part("ankle")).mean((0, 1))
    up = int(np.abs(rise).argmax())
    sign = np.sign(rise[up]) or 1.0
    # A cyclic change of axes, and a half turn if need be, leave left on the left.
    turned = human.positions[..., [(up + 1) % 3, (up + 2) % 3, up]] * [1, sign, sign]
    return replace(human, positions=turned)
