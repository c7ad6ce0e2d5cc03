"""A motion mirrored, at another frame rate, or at another speed."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation, Slerp

from onlooker.core import g1
from onlooker.core.motion import Motion


def mirrored(motion: Motion) -> Motion:
    """Left for right: reflected in the world's plane y = 0."""
    return replace(
        motion,
        root_pos=motion.root_pos * (1, -1, 1),
        root_quat_wxyz=motion.root_quat_wxyz * (1, -1, 1, -1),
        joint_pos=motion.joint_pos[:, g1.MIRROR_JOINTS] * g1.MIRROR_SIGNS,
        key_pos=motion.key_pos[:, g1.MIRROR_KEYS] * (1, -1, 1),
    )


def resampled(motion: Motion, fps: float) -> Motion:
    """The same motion in the same time, less any part of a frame at its end."""
    if fps == motion.fps:
        return motion
    return replace(retimed(motion, motion.fps / fps), fps=fps)


def retimed(motion: Motion, speed: float) -> Motion:
    """At the same frame rate, and `speed` times as fast."""
    if not 0 < speed < np.inf:
        raise ValueError(f"The speed must be above zero, not {speed}.")
    last = len(motion) - 1
    return at_frames(motion, np.minimum(np.arange(int(last / speed + 1e-6) + 1) * speed, last))


def warned(motion: Motion, warning: str) -> Motion:
    return replace(motion, warnings=(*motion.warnings, warning))


def at_frames(motion: Motion, frames: np.ndarray, known: np.ndarray | None = None) -> Motion:
    """The poses at fractional frame numbers. `known` numbers the motion's, if they have gaps."""
    if len(motion) == 1:
        return motion
    known = np.arange(len(motion)) if known is None else known

    def between(values: np.ndarray) -> np.ndarray:
        # Smooth in speed, yet it never overshoots a joint's limit or the floor.
        return np.asarray(PchipInterpolator(known, values)(frames))

    turns = Slerp(known, Rotation.from_quat(motion.root_quat_wxyz, scalar_first=True))(frames)
    return replace(
        motion,
        root_pos=between(motion.root_pos),
        root_quat_wxyz=without_sign_flips(turns.as_quat(scalar_first=True)),
        joint_pos=between(motion.joint_pos),
        key_pos=between(motion.key_pos),
    )


def without_sign_flips(quats: np.ndarray) -> np.ndarray:
    """The same rotations, each with the sign that is nearer to the one before."""
    flips = np.where(np.sum(quats[1:] * quats[:-1], axis=1) < 0, -1.0, 1.0)
    return np.asarray(quats * np.cumprod(np.r_[1.0, flips])[:, None])
