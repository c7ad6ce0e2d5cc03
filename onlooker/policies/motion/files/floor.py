"""Puts a motion's feet on the floor, and leaves its jumps in the air."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d

from onlooker.core.motion import Motion
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.variants import warned

_TOLERANCE = 0.005
_NOTABLE = 0.02
_GREATEST_WOBBLE = 0.08  # Feet that stay higher than this above the floor stand on something.
_LONGEST_FLIGHT = 0.8  # Seconds.
_FALLING = -5.0  # m/s² of the centre of mass. A laxer test takes a walk's wobbles for flights.
_SMOOTHING_SECONDS = 0.04


def on_the_floor(motion: Motion) -> Motion:
    poses = posed(motion.root_pos, motion.root_quat_wxyz, motion.joint_pos)
    lowest, blur = poses.lowest, _SMOOTHING_SECONDS * motion.fps
    ground = grey_opening(lowest, round(_LONGEST_FLIGHT * motion.fps))
    rise = gaussian_filter1d(poses.centre_of_mass[:, 2], blur, mode="nearest")
    falling = np.gradient(np.gradient(rise)) * motion.fps**2 < _FALLING
    flying = maximum_filter1d(falling, 2 * round(blur) + 1)
    floor = float(np.percentile(ground, 10))
    raised = ground > floor + _GREATEST_WOBBLE
    standing = np.flatnonzero(~flying & (lowest < floor + _GREATEST_WOBBLE))
    if raised.any():
        motion = warned(
            motion,
            f"The robot stays up to {ground.max() - floor:.2f} m above the floor for "
            f"{raised.sum() / motion.fps:.1f} s. It may need stairs or furniture.",
        )
    error = np.full(len(motion), floor)
    if len(standing):
        error = np.interp(np.arange(len(motion)), standing, lowest[standing])
    error = np.minimum(gaussian_filter1d(error, blur, mode="nearest"), lowest)
    if np.abs(error).max() < _TOLERANCE:
        return motion
    down = np.outer(error, (0, 0, 1))
    motion = replace(
        motion, root_pos=motion.root_pos - down, key_pos=motion.key_pos - down[:, None]
    )
    sides = (("below", -error.min()), ("above", error.max()))
    found = [f"{100 * most:.0f} cm {side}" for side, most in sides if most >= _NOTABLE]
    if not found:
        return motion
    return warned(motion, f"Feet up to {' and '.join(found)} the floor were put on it.")
