"""Holds a motion to the ranges and the speeds of the G1's joints."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from onlooker.core import g1
from onlooker.core.motion import Motion, joint_speeds
from onlooker.policies.motion.poses import joint_limits
from onlooker.policies.motion.variants import at_frames, warned

_NOTABLE_ANGLE = 0.01
_EASING_SECONDS = 0.2
_SPEED_SHARE = 0.9  # Of a motor's top speed, so that resampling does not pass it again.


def within_ranges(motion: Motion) -> Motion:
    joints = np.clip(motion.joint_pos, *joint_limits())
    excess = np.abs(joints - motion.joint_pos).max(axis=0)
    motion = replace(motion, joint_pos=joints)
    if excess.max() < _NOTABLE_ANGLE:
        return motion
    return warned(
        motion,
        f"Joints past their limits were held at them: {np.sum(excess >= _NOTABLE_ANGLE)} in all, "
        f"and {g1.JOINT_NAMES[excess.argmax()]} the furthest, by {excess.max():.2f} rad.",
    )


def within_speeds(motion: Motion) -> Motion:
    """Slowed around the moments at which a motor is too slow, and nowhere else."""
    needs = _speed_needs(motion)
    if needs.max(initial=0) <= 1:
        return motion
    clock = slowed_clock(motion)
    ticks = np.linspace(0, clock[-1], int(np.ceil(clock[-1])) + 1)
    slowed = at_frames(motion, np.interp(ticks, clock, np.arange(len(motion))))
    worst = g1.JOINT_NAMES[needs.max(axis=0).argmax()]
    # A lone leap is steeper in the middle of its curve than on average, and needs a second pass.
    slowed = replace(within_speeds(slowed), warnings=motion.warnings)
    return warned(
        slowed,
        f"Slowed from {motion.seconds:.2f} s to {slowed.seconds:.2f} s, because {worst} would "
        f"need {needs.max():.2f} times its top speed.",
    )


def slowed_clock(motion: Motion) -> np.ndarray:
    """The frame at which each pose would come, were the motion slowed."""
    window = 2 * round(_EASING_SECONDS * motion.fps / 2) + 1
    stretch = np.maximum(_speed_needs(motion).max(axis=1) / _SPEED_SHARE, 1)
    eased = uniform_filter1d(maximum_filter1d(stretch, window + 2), window)
    return np.concatenate([[0], np.cumsum(eased)])


def _speed_needs(motion: Motion) -> np.ndarray:
    """(T - 1, 29), in units of each motor's top speed."""
    return np.asarray(joint_speeds(motion) / g1.MAX_SPEED)
