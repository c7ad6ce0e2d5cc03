"""Sets a motion's clock by a chest camera's: the picture turns as the chest does."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.signal import fftconvolve
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.human.body import Human

_HZ = 30
_USUAL_FPS = (20, 24, 25, 30, 50, 60, 90, 100, 120, 200, 240)
_DRIFTS = np.r_[-30:-1, 2:31] / 10
# Seconds by which two clocks may differ and still agree, and by which two durations may.
_TOLERANCE, _SAME_DURATION = 0.2, 0.3
_STILL = 0.01
"""Added to each signal, so that two that barely move do not correlate by their noise."""
_MIN_POINTS = 8
_RIDGE = np.diag([1e-6] * 3 + [0.02] * 3)
_MIN_CORRELATION, _MIN_EVIDENCE = 0.5, 2.0
# How many times the evidence must be that for any other offset, and that for the stated rate.
_MIN_LEAD, _RATE_LEAD = 1.35, 1.2


class Turning(NamedTuple):
    times: np.ndarray
    """(T,), from 0."""
    steps: np.ndarray
    """(T - 1, 3): the rotation vector from each time to the next, with x ahead and z up."""


class Alignment(NamedTuple):
    offset: float
    """The time in the video at which the motion starts."""
    correlation: float | None
    """Of the picture's turning with the chest's, if that shows the offset clearly."""
    warnings: list[str]


class _Match(NamedTuple):
    fps: float
    offset: float
    correlation: float
    evidence: float
    """The correlation's Fisher z, weighted by how long the two overlap."""
    clear: bool


def chest_turning(human: Human) -> Turning:
    shoulders = human.part("shoulder")
    left = shoulders[:, 0] - shoulders[:, 1]
    ahead = np.cross(left, shoulders.mean(1) - human.part("hip").mean(1))
    axes = np.stack([ahead, left, np.cross(ahead, left)], axis=-1)
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    # Capture leaves some frames with every joint in one place.
    whole = lengths.min((1, 2)) > 1e-6
    chest = Rotation.from_matrix(axes[whole] / lengths[whole])
    return Turning(np.flatnonzero(whole) / human.fps, (chest[:-1].inv() * chest[1:]).as_rotvec())


def turn_between(before: np.ndarray, after: np.ndarray, camera: Camera) -> np.ndarray:
    """How a camera turned, from the pixels (N, 2) of the same points in two frames.

    Its travel is fitted too, as if all below the horizon were floor: a sway looks like a turn.
    """
    if len(before) < _MIN_POINTS:
        return np.zeros(3)
    pixels = (np.stack([before, after]) - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    rays = np.dstack([pixels, np.ones(pixels.shape[:2])]) @ np.transpose(camera.rotation)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    flow, ray = rays[1] - rays[0], rays.mean(0)
    by_turn = np.cross(ray[:, None], np.eye(3)).swapaxes(1, 2)
    by_travel = (np.eye(3) - ray[:, :, None] * ray[:, None]) * ray[:, 2, None, None].clip(max=0)
    model, weights = np.dstack([by_turn, by_travel]), np.ones(len(ray))
    for _ in range(4):  # Hands and other moving things lose their weight.
        weighted = (model * weights[:, None, None]).reshape(-1, 6).T
        fit = np.linalg.solve(weighted @ model.reshape(-1, 6) + _RIDGE, weighted @ flow.ravel())
        errors = np.linalg.norm(model @ fit - flow, axis=1)
        weights = 1 / (1 + (errors / (np.median(errors) + 1e-6)) ** 2)
    return np.asarray(fit[:3])


def align(
    picture: Turning, human: Human, offset: float | None, video: Path, motion: Path
) -> Alignment:
    """Find the offset, or check the one given. Clocks that run at different rates are refused."""
    seen, chest, seconds = _speeds(picture), chest_turning(human), float(picture.times[-1])

    def match_at(fps: float) -> _Match:
        return _match(seen, _speeds(chest._replace(times=chest.times * human.fps / fps)), fps)

    stated = match_at(human.fps)
    others = [match for match in map(match_at, _other_rates(human, seconds)) if match.clear]
    best = max(others, key=lambda match: match.evidence, default=stated)
    if best.evidence > _RATE_LEAD * stated.evidence and best.correlation > stated.correlation:
        drift = abs(best.fps / human.fps - 1) * min(seconds, human.seconds * human.fps / best.fps)
        raise OnlookerError(
            f"The clocks of {video} and {motion} drift apart by {drift:.1f} s from start to end: "
            f"the picture turns with the chest if the motion has {best.fps:.6g} frames a second, "
            f"and not {human.fps:.6g}. Give --fps {best.fps:.6g} or, if the video is in slow "
            "motion or sped up, export it at its true speed."
        )
    if stated.clear:
        if offset is not None and abs(offset - stated.offset) > _TOLERANCE:
            raise OnlookerError(
                f"--offset {offset:g} contradicts {video}: its picture turns with the chest if "
                f"{motion} starts at {stated.offset:.2f} s of the video (correlation "
                f"{stated.correlation:.2f}). Give --offset {stated.offset:.2f}, or leave it out."
            )
        return Alignment(stated.offset if offset is None else offset, stated.correlation, [])
    unclear = f"The movement of the picture in {video} does not show when {motion} starts"
    durations = (
        f"the video lasts {seconds:.1f} s and the motion {human.seconds:.1f} s, at "
        f"{human.fps:.6g} frames a second"
    )
    if offset is not None:
        return Alignment(offset, None, [f"{unclear}, so --offset is unchecked: {durations}."])
    if abs(seconds - human.seconds) > _SAME_DURATION:
        raise OnlookerError(
            f"{unclear}, and their durations differ: {durations}. Check that they are of one "
            "take. Give --fps if that rate is wrong, or else --offset: the time in the video at "
            "which the motion starts."
        )
    assumed = "Their durations agree, so they are taken to start together. If not, give --offset."
    return Alignment(0.0, None, [f"{unclear}. {assumed}"])


def _other_rates(human: Human, video_seconds: float) -> list[float]:
    """The usual rates, that which makes the durations agree, and those of a drifting clock."""
    video_seconds, steps = max(video_seconds, 1 / _HZ), len(human) - 1

    def drift(fps: float, other: float) -> float:
        return abs(fps / other - 1) * min(steps / fps, video_seconds)

    shares = _DRIFTS / min(human.seconds, video_seconds)
    odd = [steps / video_seconds, *(human.fps * (1 + shares[np.abs(shares) < 0.1])).tolist()]
    odd = [fps for fps in odd if min(drift(fps, usual) for usual in _USUAL_FPS) > 0.08]
    rates = (fps for fps in (*_USUAL_FPS, *odd) if fps > human.fps / 10)
    return [fps for fps in rates if drift(fps, human.fps) > 0.9 * _TOLERANCE]


def _speeds(turning: Turning) -> np.ndarray:
    """(N, 3) at `_HZ`, without tremor or slow bias, and squashed so that no glitch decides."""
    angles = np.vstack([np.zeros(3), turning.steps.cumsum(0)])
    times = np.arange(0, turning.times[-1] + 1.5 / _HZ, 1 / _HZ)
    even = np.stack([np.interp(times, turning.times, angle) for angle in angles.T], axis=1)
    speeds = gaussian_filter1d(np.gradient(even, 1 / _HZ, axis=0), 0.05 * _HZ, axis=0)
    squashed = np.arcsinh(speeds / 0.3)
    return np.asarray(squashed - gaussian_filter1d(squashed, _HZ, axis=0))


def _match(seen: np.ndarray, felt: np.ndarray, fps: float) -> _Match:
    """The best of the offsets at which at least half of the shorter one is shared."""
    lags = np.arange(1 - len(felt), len(seen))
    first, last = lags.clip(0), np.minimum(lags + len(felt), len(seen))
    energies = []
    for speeds, shift in ((seen, 0), (felt, lags)):
        total = np.r_[0, (speeds**2 + _STILL**2).sum(1).cumsum()]
        energies.append(total[last - shift] - total[first - shift])
    correlations = fftconvolve(seen, felt[::-1], axes=0).sum(1) / np.sqrt(np.prod(energies, 0))
    shared = last - first
    evidence = np.arctanh(correlations.clip(0, 0.99)) * np.sqrt(shared / _HZ)
    evidence[shared < min(len(seen), len(felt)) / 2] = 0
    best = int(evidence.argmax())
    # A steady gait fits again one stride later.
    peaks = evidence == maximum_filter1d(evidence, 3)
    rival = evidence[peaks & (np.abs(lags - lags[best]) > _TOLERANCE * _HZ)].max(initial=0)
    clear = correlations[best] > _MIN_CORRELATION and evidence[best] > max(
        _MIN_EVIDENCE, _MIN_LEAD * rival
    )
    offset = float(lags[best] / _HZ)
    return _Match(fps, offset, float(correlations[best]), float(evidence[best]), bool(clear))
