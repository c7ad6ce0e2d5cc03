"""Random mugs, from small cups to tall latte mugs."""

from functools import partial

import numpy as np

from onlooker.envs.mugs.mug import HANDLE_POINTS, PROFILE_LEVELS, Mug, ceramic_mass, resample_path
from onlooker.envs.mugs.surface import mug_surface

# Ranges of squareness (2 is an ellipse), rise (lifts the far side) and flare (beyond the roots).
_HANDLE_STYLES = {
    "round": ((1.9, 2.2), (-0.05, 0.1), (0.1, 0.5)),
    "d": ((2.2, 3.2), (-0.1, 0.15), (0.0, 0.1)),
    "ear": ((1.7, 2.4), (0.3, 0.9), (0.0, 0.3)),
    "square": ((3.5, 8.0), (-0.05, 0.2), (0.0, 0.05)),
}
_SMALLEST_SPAN = 0.034
_SWEEP = np.linspace(0, np.pi, 49)


def generate_mugs(count: int, seed: int) -> list[Mug]:
    """The first mugs of a seed are the same whatever the count."""
    random = np.random.default_rng(seed)
    return [_mug(f"generated-{seed}-{index}", random) for index in range(count)]


def _mug(name: str, random: np.random.Generator) -> Mug:
    height = random.uniform(0.065, 0.15)
    profile = _profile(random)
    width = random.uniform(0.008, 0.022)
    thickness = random.uniform(0.005, min(0.013, 1.1 * width))
    path = _handle_path(random, height, profile, thickness)
    wall = random.uniform(0.003, 0.0065)
    floor = wall + random.uniform(0, 0.004)

    body = 2 * np.pi * (profile.mean() - wall / 2) * wall * height + np.pi * profile[0] ** 2 * floor
    handle = np.pi / 4 * width * thickness * np.hypot(*np.diff(path, axis=0).T).sum()
    shape = (height, profile, path, width, thickness)
    return Mug(name, *shape, ceramic_mass(body + handle), partial(mug_surface, *shape, wall, floor))


def _profile(random: np.random.Generator) -> np.ndarray:
    """Straight, conical, bellied or waisted, and often rounded towards the foot."""
    plainness = 0.15 if random.random() < 0.35 else 1.0
    taper, bulge = plainness * random.uniform((-0.18, -0.08), (0.42, 0.18))
    level = PROFILE_LEVELS
    shape = 1 - taper * (1 - level) + bulge * 4 * level * (1 - level)
    shape *= 1 - max(0, random.uniform(-0.1, 0.3)) * np.exp(-level / random.uniform(0.05, 0.25))
    widest = random.uniform(0.032, 0.056)
    return np.maximum(widest * shape / shape.max(), 0.022)


def _handle_path(
    random: np.random.Generator, height: float, profile: np.ndarray, thickness: float
) -> np.ndarray:
    style = list(_HANDLE_STYLES.values())[random.integers(len(_HANDLE_STYLES))]
    squareness, rise, flare = (random.uniform(*limits) for limits in style)
    sine, cosine = np.abs(np.sin(_SWEEP)), np.cos(_SWEEP)
    distance = (sine**squareness + np.abs(cosine) ** squareness) ** (-1 / squareness)
    out = distance * sine
    up = distance * cosine * (1 + flare * out) + rise * out

    # The handle stays between base and rim, so that the mug stands either way up.
    lowest, highest = 0.005 + thickness / 2, height - 0.002 - thickness / 2
    span = min(max(random.uniform(0.4, 0.85) * height, _SMALLEST_SPAN), highest - lowest, 0.1)
    top = highest - random.beta(1.2, 2.0) * (highest - lowest - span)
    z = top - span * (up.max() - up) / np.ptp(up)
    wall = np.interp(z, height * PROFILE_LEVELS, profile)
    # Half the handles follow a sloping wall, and half stand upright beside it.
    inner = wall + random.integers(2) * out * (wall.max() - wall)
    gap = random.uniform(0.016, min(0.042, 0.012 + 0.55 * span))
    x = inner + (gap + thickness / 2) * out
    return resample_path(np.stack([x, z], -1), HANDLE_POINTS)
