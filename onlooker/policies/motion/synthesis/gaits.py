"""Walking, turning, side-stepping and jogging: footsteps laid along a path."""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import gaussian_filter1d

from onlooker.core import g1
from onlooker.policies.motion.synthesis.plan import (
    ARMS,
    GRAVITY,
    REST,
    SIDES,
    STANCE_WIDTH,
    WAIST_YAW,
    Plan,
    turned,
)

_LONGEST_STEP = 0.55  # Metres. A longer one bends the rear ankle past its limit.


def walk(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (rng.triangular(0.2, 1.3, 1.5), 0, rng.normal(0, 0.1)))


def stroll(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (rng.uniform(0.2, 1.0), 0, rng.normal(0, 0.3)))


def walk_backwards(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (-rng.uniform(0.2, 0.9), 0, rng.normal(0, 0.2)))


def walk_curve(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (rng.uniform(0.3, 1.2), 0, _either_way(rng, 0.4, 1.2)))


def turn(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (0, 0, _either_way(rng, 0.4, 1.6)))


def side_step(plan: Plan, rng: Generator) -> None:
    _travel(plan, rng, (rng.normal(0, 0.15), _either_way(rng, 0.12, 0.55), rng.normal(0, 0.1)))


def jog(plan: Plan, rng: Generator) -> None:
    _travel(
        plan, rng, (rng.triangular(1.2, 2.2, 2.6), 0, rng.normal(0, 0.2)), rng.uniform(0.05, 0.1)
    )


def _either_way(rng: Generator, least: float, most: float) -> float:
    return float(rng.choice(SIDES) * rng.uniform(least, most))


def _travel(
    plan: Plan, rng: Generator, top: tuple[float, float, float], flight: float = 0.0
) -> None:
    """Set off, reach the `top` forward, leftward and turning speeds, and stop."""
    speed = abs(top[0])
    if flight:
        period = rng.uniform(0.31, 0.37)
    else:
        period = (0.58 - 0.12 * speed - 0.04 * abs(top[2])) * rng.uniform(0.85, 1.15)
        period = min(period, _LONGEST_STEP / max(speed, 1))
    lifts = np.arange(REST, plan.end - period, period)
    start, stop = REST + 0.8 * period, lifts[-1]
    pace = plan.during(start, stop, 0.4 + speed * rng.uniform(0.45, 0.7))
    velocity = pace[:, None] * top
    if rng.random() < 0.5:  # Change speed on the way, and perhaps the side.
        change = rng.uniform(start + 1, max(stop - 2, start + 1))
        later = (rng.uniform(0.6, 1), rng.choice(SIDES), rng.uniform(-1, 1))
        velocity *= plan.through([change, change + 1.2], [(1, 1, 1), later][:: rng.choice((1, -1))])
    yaw = np.cumsum(velocity[:, 2]) / g1.RATE_HZ
    path = np.cumsum(turned(yaw, velocity[:, 0], velocity[:, 1]), axis=0) / g1.RATE_HZ

    width, toe_out = rng.uniform(0.15, 0.26), rng.uniform(-0.02, 0.12)
    clearance = rng.uniform(0.04, 0.09) + flight
    both_down, first = rng.uniform(0.15, 0.28) * period, int(rng.integers(2))
    landings = []
    for number, lift in enumerate(lifts):
        foot = (first + number) % 2
        now = round((lift + period / 2) * g1.RATE_HZ)
        forward = velocity[now, 0]
        flies = flight and forward > 1.0
        land = lift + period + (flight if flies else -both_down)
        # The foot goes where the body will be half way through its stance.
        then = min(round(((land + lift) / 2 + period) * g1.RATE_HZ), len(yaw) - 1)
        wide = max(width, 0.14 + period * (abs(velocity[then, 1]) + 0.1 * abs(velocity[then, 2])))
        wide = STANCE_WIDTH + pace[then] * (wide - STANCE_WIDTH)
        place = path[then] + turned(yaw[then], 0, SIDES[foot] * wide / 2)
        facing = yaw[then] + SIDES[foot] * toe_out * pace[then]
        heel_rise = np.clip(0.65 * forward, 0, 0.9)
        plan.step(foot, lift, land, np.r_[place, facing], clearance, heel_rise)
        if flies:
            landings.append(land)

    crouch = (
        rng.uniform(0, 0.08) if rng.random() < 0.25 and speed < 1 else rng.uniform(-0.015, 0.01)
    )
    crouch = max(crouch, 0.027 * speed) if flight else crouch
    plan.height -= crouch * plan.during(REST / 2, plan.end, 0.8)
    plan.height += _bounce(plan, np.array(landings), flight, period)
    plan.lean[:, 1] += rng.uniform(0, 0.06) * velocity[:, 0] + rng.uniform(-0.03, 0.08) * pace
    _swing_arms(plan, rng, yaw, bent=bool(flight))


def _bounce(plan: Plan, landings: np.ndarray, flight: float, period: float) -> np.ndarray:
    """The pelvis's rise and fall: a free fall's parabola before each landing."""
    if not len(landings):
        return np.zeros_like(plan.times)
    flights = np.column_stack([landings - flight, landings]).ravel()
    times = np.r_[flights[0] - period, flights, flights[-1] + period]
    speeds = np.r_[0, np.tile(SIDES, len(landings)) * GRAVITY * flight / 2, 0]
    curve = CubicHermiteSpline(times, 0 * times, speeds)
    return np.asarray(curve(np.clip(plan.times, times[0], times[-1])))


def _swing_arms(plan: Plan, rng: Generator, yaw: np.ndarray, bent: bool) -> None:
    """Each arm goes with the other side's leg, and the waist undoes the pelvis's twist."""
    apart = plan.feet[:, 0, :2] - plan.feet[:, 1, :2]
    left_ahead = gaussian_filter1d(np.vecdot(apart, turned(yaw, 1, 0)), 2)
    moving = plan.during(0.1, plan.end + REST - 0.1, 0.6)
    swing, twist = rng.uniform(0.2, 0.9), rng.uniform(0, 0.2)
    out = rng.uniform(0.05, 0.2)
    elbow = rng.uniform(-0.9, -0.3) if bent else rng.uniform(-0.3, 0.7)
    for side, arm in zip(SIDES, ARMS, strict=True):
        joints = plan.joints[:, arm]
        joints[:, 0] += side * swing * left_ahead - 0.1 * moving
        joints[:, 1] += side * out * moving
        joints[:, 3] += elbow * moving + 0.4 * side * swing * left_ahead
    plan.lean[:, 0] -= twist * left_ahead
    plan.joints[:, WAIST_YAW] += 1.5 * twist * left_ahead
