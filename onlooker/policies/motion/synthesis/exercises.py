"""Standing, squatting, kicking and jumping: moves that begin and end on both feet."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from onlooker.core import g1
from onlooker.policies.motion.synthesis.plan import (
    ARMS,
    GRAVITY,
    REST,
    SIDES,
    WAIST_PITCH,
    WAIST_ROLL,
    Plan,
)


def stand(plan: Plan, rng: Generator) -> None:
    """Shift the weight, and the pelvis, by anything from nothing to a little."""
    times = np.linspace(0.3, plan.end, int(plan.end / rng.uniform(1, 2)) + 2)
    low, high = (-0.015, -0.06, -0.04, -0.25, -0.05, -0.05), (0.03, 0.06, 0.015, 0.25, 0.15, 0.05)
    shifts = rng.uniform(low, high, (len(times), 6)) * rng.random()
    shifts[[0, -1]] = 0
    curves = plan.through(times, shifts)
    plan.sway += curves[:, :2]
    plan.height += curves[:, 2]
    plan.lean += curves[:, 3:]
    _move_arms(plan, plan.during(0.1, plan.end + 0.5, 0.8), 0, 0.1, rng.uniform(-0.2, 0.7))


def squat(plan: Plan, rng: Generator) -> None:
    """Sink and bow, from a stoop with nearly straight legs to a deep squat."""
    for start, stop in _repeats(plan, rng.uniform(2, 4)):
        down = plan.during(start, stop, rng.uniform(0.8, 1.4))
        depth = rng.uniform(0.05, 0.32)
        bow = rng.uniform(2 * depth, 0.9)
        plan.height -= depth * down
        plan.lean[:, 1] += bow * down
        plan.joints[:, WAIST_PITCH] += rng.uniform(0, 0.35) * down
        _move_arms(
            plan, down, -bow - rng.uniform(0.2, 1), rng.uniform(0.1, 0.3), rng.uniform(0, 0.7)
        )


def kick(plan: Plan, rng: Generator) -> None:
    """Draw a foot back, swing it out ahead or to the side, and put it down where it was."""
    for start, stop in _repeats(plan, rng.uniform(1.7, 3.8)):
        foot = int(rng.integers(2))
        lift = start + 0.3
        land = min(lift + rng.uniform(0.8, 3.0), stop - 0.3)
        rise, aside = rng.uniform(0.5, 1.4), SIDES[foot] * rng.uniform(0, 0.9)
        out, back = 0.54 * np.sin(rise), rng.uniform(0, 0.25)
        # The foot's x, y, z and pitch, from where it stood.
        way = np.zeros((7, 4))
        way[2] = (-back, 0, 0.1 + 0.3 * back, 2 * back)
        way[3] = (out * np.cos(aside), out * np.sin(aside), 0.62 - 0.57 * np.cos(rise), -0.8 * rise)
        way[4] = way[3] * (0.3, 0.3, 0.3, 0.1) + (0, 0, 0.05, 0)
        times = lift + (land - lift) * np.array([-1, 0, 0.25, 0.53, 0.78, 1, 2])
        swing = PchipInterpolator(times, way)(np.clip(plan.times, lift, land))
        plan.step(foot, lift, land, np.r_[plan.feet[-1, foot, :2], 0], clearance=0)
        plan.feet[:, foot] += swing[:, :3]
        plan.foot_pitch[:, foot] += swing[:, 3]
        on_one_leg = plan.during(start, land + 0.3, 0.5)
        plan.lean[:, 1] -= 0.15 * rise * plan.during(lift, land, 1)
        # Leaning over the standing leg spares its ankle, which rolls only 15 degrees.
        plan.lean[:, 2] += 0.08 * SIDES[foot] * on_one_leg
        plan.joints[:, WAIST_ROLL] += 0.1 * SIDES[foot] * on_one_leg
        _move_arms(
            plan, on_one_leg, rng.uniform(-0.6, 0.2), rng.uniform(0.3, 0.9), rng.uniform(-0.6, 0.5)
        )


def jump(plan: Plan, rng: Generator) -> None:
    """Small jumps with both feet: on the spot, ahead or aside."""
    knots = [(0.0, g1.STANDING_HEIGHT, 0.0)]  # Time, height and upward speed.
    for start, stop in _repeats(plan, rng.uniform(1.8, 2.6)):
        flight, push = rng.uniform(0.18, 0.4), rng.uniform(0.18, 0.24)
        speed, leaving = GRAVITY * flight / 2, 0.745
        lift, land = (start + stop - flight) / 2, (start + stop + flight) / 2
        low = leaving - speed * push / 2
        knots += [(start, g1.STANDING_HEIGHT, 0), (lift - push, low, 0), (lift, leaving, speed)]
        knots += [(land, leaving, -speed), (land + push, low, 0)]
        knots += [(stop - 0.01, g1.STANDING_HEIGHT, 0)]
        leap = rng.uniform((-0.3, -0.3), (1.2, 0.3)) * flight * rng.integers(2)
        for foot in (0, 1):
            place = np.r_[plan.feet[-1, foot, :2] + leap, 0]
            plan.step(foot, lift, land, place, speed * flight / 4 + 0.01)
        ready = plan.during(start, stop, 0.6)
        plan.lean[:, 1] += rng.uniform(0.2, 0.45) * ready
        _move_arms(plan, ready, 0, rng.uniform(0.15, 0.4), rng.uniform(-0.4, 0.4))
        throw = plan.through([start, lift - push - 0.1, land - 0.1, stop], [0, 0.4, -1, 0])
        _move_arms(plan, throw, rng.uniform(0.3, 1.2), 0, 0)
    times, heights, speeds = np.array(knots).T
    plan.height = CubicHermiteSpline(times, heights, speeds)(np.minimum(plan.times, times[-1]))


def _repeats(plan: Plan, seconds: float) -> list[tuple[float, float]]:
    """The start and stop of each of as many moves as fit, at `seconds` or more for each."""
    edges = np.linspace(REST / 2, plan.end, max(int((plan.end - REST / 2) / seconds), 1) + 1)
    return list(pairwise(edges))


def _move_arms(plan: Plan, amount: np.ndarray, back: float, out: float, straighter: float) -> None:
    for side, arm in zip(SIDES, ARMS, strict=True):
        plan.joints[:, arm] += np.outer(amount, (back, side * out, 0, straighter, 0, 0, 0))
