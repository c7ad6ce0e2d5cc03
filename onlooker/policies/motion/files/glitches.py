"""Removes the frames in which a recording leaps further than any body can."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from onlooker.core import g1
from onlooker.core.motion import Motion, joint_speeds
from onlooker.policies.motion.variants import at_frames, warned

_FASTEST_ROOT, _FASTEST_TURN = 12.0, 30.0  # m/s and rad/s.
_LONGEST_GLITCH = 0.25  # Seconds.


def without_glitches(motion: Motion) -> Motion:
    """Glitches at an end are cut off, those inside are bridged, and lasting leaps are closed."""
    leaps = _root_leaps(motion) | _turn_leaps(motion) | _joint_leaps(motion)
    if not leaps.any():
        return motion
    stretch = np.r_[0, np.cumsum(leaps)]
    sound = np.bincount(stretch)[stretch] > _LONGEST_GLITCH * motion.fps
    first = f"first at {(leaps.argmax() + 1) / motion.fps:.2f} s"
    if sound.sum() < 2:
        return warned(motion, f"Glitches throughout ({first}) could not be repaired.")
    kept = np.flatnonzero(sound)
    if len(kept) < len(motion):
        wrong = motion.root_pos[~sound, 2]
        worst = wrong[np.abs(wrong - np.median(motion.root_pos[:, 2])).argmax()]
        motion = warned(
            motion,
            f"Glitch: the pose jumps ({first}, with the root at a height of {worst:.2f} m). "
            f"Frames dropped or bridged: {len(wrong)}.",
        )
    motion = _joined(at_frames(motion, kept), kept)
    return at_frames(motion, np.arange(kept[0], kept[-1] + 1), known=kept)


def _joined(motion: Motion, frames: np.ndarray) -> Motion:
    """Where the root leaps and stays, move the rest of the clip back to meet it."""
    steps = np.diff(motion.root_pos, axis=0)
    leaps = np.linalg.norm(steps, axis=1) * motion.fps / np.diff(frames) > _FASTEST_ROOT
    if not leaps.any():
        return motion
    back = np.vstack([np.zeros(3), np.cumsum(steps * leaps[:, None], axis=0)])
    first = leaps.argmax()
    moved = replace(motion, root_pos=motion.root_pos - back, key_pos=motion.key_pos - back[:, None])
    return warned(
        moved,
        f"Glitch: the root jumps {np.linalg.norm(steps[first]):.2f} m at "
        f"{frames[first + 1] / motion.fps:.2f} s and stays. What follows was moved back.",
    )


def _root_leaps(motion: Motion) -> np.ndarray:
    speeds = np.linalg.norm(np.diff(motion.root_pos, axis=0), axis=1) * motion.fps
    return np.asarray(speeds > _FASTEST_ROOT)


def _turn_leaps(motion: Motion) -> np.ndarray:
    alike = np.abs(np.vecdot(motion.root_quat_wxyz[1:], motion.root_quat_wxyz[:-1]))
    return np.asarray(2 * np.arccos(np.minimum(alike, 1)) * motion.fps > _FASTEST_TURN)


def _joint_leaps(motion: Motion) -> np.ndarray:
    """Too fast for the motor, and out of the blue: motion that is merely fast is slowed instead."""
    speeds = joint_speeds(motion)
    usual = median_filter(speeds, size=(7, 1), mode="mirror")
    return np.asarray(((speeds > g1.MAX_SPEED) & (speeds > 10 * usual)).any(axis=1))
