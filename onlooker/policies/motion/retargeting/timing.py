"""Resample a human at the robot's rate, slowing what is too fast for it."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import median_filter

from onlooker.core.g1 import RATE_HZ
from onlooker.policies.motion.human.body import JOINTS, Human
from onlooker.policies.motion.retargeting.signals import envelope, smooth

_NOISE_SECONDS = 0.015
# A glitch is a step that differs from its neighbours' by this much, as a distance and as a
# speed. Hips carry the body's mass, and change speed less abruptly than limbs.
_GLITCH_M, _GLITCH_M_S = np.array([(0.02, 2) if "hip" in j else (0.05, 6) for j in JOINTS]).T
# The pace changes over a few strides, so that slowing adds little acceleration.
_PACE_SECONDS = 0.4
_MAX_SLOWING = 5.0


def without_glitches(human: Human) -> Human:
    """Remove spikes, soften jumps, and warn of both."""
    steps = np.diff(human.positions, axis=0)
    window = 2 * max(round(0.06 * human.fps), 2) + 1
    usual = median_filter(steps, size=window, axes=(0,), mode="mirror")
    jumps = np.linalg.norm(steps - usual, axis=-1)
    glitches = jumps > np.maximum(_GLITCH_M, _GLITCH_M_S / human.fps)
    # When the hips jump, the whole body does.
    glitches |= glitches[:, :2].all(1, keepdims=True)
    if not glitches.any():
        return human
    frame, joint = np.unravel_index(jumps.argmax(), jumps.shape)
    warning = (
        f"The capture has glitches in {glitches.any(1).sum()} frames, which were smoothed over. "
        f"The worst is at {(frame + 1) / human.fps:.2f} s, where the "
        f"{JOINTS[joint].replace('_', ' ')} jumps by {jumps.max():.2f} m."
    )
    # Each jump is taken out, and put back spread over about half a second.
    faults = np.cumsum(np.where(glitches[..., None], steps - usual, 0), axis=0)
    faults = np.concatenate([np.zeros_like(faults[:1]), faults])
    # A jump in the whole body's height is not put back: it would leave the feet in the air.
    kept = faults - faults[:, :2].mean(1, keepdims=True) * [0, 0, 1]
    positions = human.positions - faults + smooth(kept, 0.1, human.fps)
    noticeable = (warning,) if jumps.max() > _GLITCH_M.max() else ()
    return replace(human, positions=positions, warnings=human.warnings + noticeable)


def even_times(human: Human) -> np.ndarray:
    return np.arange(max(int(human.seconds * RATE_HZ + 1e-6), 1) + 1) / RATE_HZ


def at_times(human: Human, times: np.ndarray) -> Human:
    """A frame for each of `times`, to be played at the robot's rate."""
    positions = smooth(human.positions, _NOISE_SECONDS, human.fps)
    spline = CubicSpline(np.arange(len(human)) / human.fps, positions)
    return replace(human, fps=RATE_HZ, positions=spline(times.clip(0, human.seconds)))


def slowed(times: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Times that lie closer together wherever `excess`, a speed over its limit, passes 1."""
    stretch = envelope(excess.clip(1, _MAX_SLOWING), _PACE_SECONDS)
    played = np.concatenate([[0], np.cumsum((stretch[1:] + stretch[:-1]) / 2)])
    return np.interp(np.arange(int(played[-1] + 1e-6) + 1), played, times)
