"""Shift the pelvis so that the floor can carry the robot."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from onlooker.core.g1 import RATE_HZ
from onlooker.policies.motion.retargeting.footsteps import Footsteps
from onlooker.policies.motion.retargeting.signals import dot, ease, runs, smooth, speed
from onlooker.policies.motion.retargeting.stances import LONGEST_FLIGHT_SECONDS

GRAVITY = 9.81

_SOLE_CENTRE = np.array([0.035, 0, -0.035])
# The centre of pressure may stray this far from the line between the soles' centres.
_SLACK_M = 0.02
_HALF_SOLE_M = 0.07
_MAX_SHIFT_M, _MAX_LIFT_M = 0.1, 0.08
# The feet stay behind when the pelvis moves, so the centre of mass moves by only this share.
_FOLLOWS = 0.8
_SEATED_M, _SEATED_SECONDS, _SEATED_BELOW_M = 0.17, 1.0, 0.55


def balancing_shift(mass_centre: np.ndarray, steps: Footsteps) -> np.ndarray:
    """(T, 3): a small move that brings the centre of pressure under the planted feet.

    The robot is taken as an inverted pendulum, whose centre of pressure is c - (h / g) c''.
    When it stands still, that is its centre of mass.
    """
    frames = len(mass_centre)
    shift = np.zeros((frames, 3))
    if frames < 3:
        return shift
    centre = smooth(mass_centre[:, :2], 0.04)
    walking = ease(speed(centre) / 0.6)
    # In a walk the pressure rolls from heel to toe. At rest it belongs in the middle.
    rolling = _HALF_SOLE_M * walking[:, None]
    bend = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (frames - 2, frames)) * RATE_HZ**2
    lean = sparse.diags(mass_centre[1:-1, 2] / GRAVITY) @ bend
    pressure = sparse.eye(frames - 2, frames, k=1) - lean
    weight = sparse.diags(1.0 * (steps.planted.any(1) & ~seated(mass_centre, steps))[1:-1])
    # A quick shift costs more than a slow one: a walk is swayed, not shaken.
    cost = pressure.T @ weight @ pressure + sparse.diags(0.03 + 0.5 * walking) + 0.3 * lean.T @ lean
    solver = splu(cost.tocsc(), permc_spec="NATURAL")
    for _ in range(4):
        points = np.pad(pressure @ (centre + shift[:, :2]), ((1, 1), (0, 0)), "edge")
        wanted = (points + _to_support(points, steps, rolling))[1:-1] - pressure @ centre
        shift[:, :2] = solver.solve(pressure.T @ (weight @ wanted))
    size = np.linalg.norm(shift, axis=1, keepdims=True) / _FOLLOWS
    return shift / _FOLLOWS / (1 + (size / _MAX_SHIFT_M) ** 4) ** 0.25


def falling_lift(height: np.ndarray, steps: Footsteps) -> np.ndarray:
    """(T,): what to add to a height so that it falls more nearly freely in flight.

    Shrinking a jump, or slowing a run, weakens its gravity.
    """
    lift = np.zeros(len(height))
    for start, stop in runs(steps.planted.sum(1) == 0):
        if start == 0 or stop == len(height) or stop - start > LONGEST_FLIGHT_SECONDS * RATE_HZ:
            continue
        times = np.arange(stop - start + 2) / RATE_HZ
        gravity = -2 * np.polyfit(times, height[start - 1 : stop + 1], 2)[0]
        # What hardly falls at all is no flight, but a step onto something.
        lacking = np.clip(GRAVITY - gravity, 0, max(2 * gravity, 0))
        lift[start - 1 : stop + 1] = lacking / 2 * times * (times[-1] - times)
    return _MAX_LIFT_M * np.tanh(lift / _MAX_LIFT_M)


def seated(mass_centre: np.ndarray, steps: Footsteps) -> np.ndarray:
    """The frames in which something other than the feet must bear the weight."""
    centre = mass_centre[:, :2]
    away = np.linalg.norm(_to_support(centre, steps, 0.0), axis=1)
    resting = (away > _SEATED_M) & steps.planted.any(1) & (speed(centre) < 0.2)
    for start, stop in runs(resting):
        resting[start:stop] = stop - start > _SEATED_SECONDS * RATE_HZ
    # One who ends a clip on a seat has been on it since coming down that low.
    low_to_the_end = np.cumprod(mass_centre[::-1, 2] < _SEATED_BELOW_M)[::-1] > 0
    return np.asarray(resting | (low_to_the_end & (away[-1] > _SEATED_M / 2)))


def _to_support(points: np.ndarray, steps: Footsteps, rolling: np.ndarray | float) -> np.ndarray:
    """The way to where the feet can press, using `rolling` of each sole's length either way."""
    soles = (steps.ankles + steps.rotations @ _SOLE_CENTRE)[..., :2]
    ahead = steps.rotations[..., :2, 0]
    soles += dot(points[:, None] - soles, ahead).clip(-rolling, rolling)[..., None] * ahead
    soles = np.where(steps.planted[..., None], soles, soles[:, ::-1])
    first, line = soles[:, 0], soles[:, 1] - soles[:, 0]
    along = (dot(points - first, line) / (dot(line, line) + 1e-9)).clip(0, 1)
    way = first + along[:, None] * line - points
    return way * (1 - _SLACK_M / np.linalg.norm(way, axis=1, keepdims=True).clip(_SLACK_M))
