"""Small tools for signals whose first axis is time, at the robot's rate."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from onlooker.core.g1 import RATE_HZ


def smooth(signal: np.ndarray, seconds: float, fps: float = RATE_HZ) -> np.ndarray:
    """A Gaussian filter that keeps the value and the slope at both ends."""
    sigma = seconds * fps
    margin = int(4 * sigma) + 1
    widths = [(margin, margin)] + [(0, 0)] * (signal.ndim - 1)
    padded = np.pad(signal.astype(float), widths, "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


def envelope(signal: np.ndarray, seconds: float) -> np.ndarray:
    """A smooth curve that is nowhere under the signal."""
    reach = max(round(2 * seconds * RATE_HZ), 1)
    peaks = maximum_filter1d(signal, 2 * reach + 1, axis=0, mode="nearest")
    return gaussian_filter1d(peaks, seconds * RATE_HZ, axis=0, mode="nearest", radius=reach)


def pinned_spline(signal: np.ndarray, pinned: np.ndarray, seconds: float) -> np.ndarray:
    """Smooth a (T, n) signal, but keep it as it is in the `pinned` frames."""
    weight = np.where(pinned, 1e9, 1.0)
    bands = (seconds * RATE_HZ) ** 4 * bending_bands(len(signal))
    bands[0] += weight
    return solveh_banded(bands, weight[:, None] * signal, lower=True)


def bending_bands(frames: int) -> np.ndarray:
    """(3, T): the diagonals of the matrix that sums squared second differences."""
    if frames < 3:
        return np.zeros((3, frames))
    stencils = ([1, 4, 1], [-2, -2, 0], [1, 0, 0])
    return np.array([np.convolve(np.ones(frames - 2), stencil) for stencil in stencils])


def speed(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.gradient(points, axis=0), axis=-1) * RATE_HZ


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The start and the stop of each stretch of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def ease(fraction: np.ndarray) -> np.ndarray:
    """From 0 to 1, starting and ending at rest."""
    fraction = np.clip(fraction, 0, 1)
    return fraction**2 * (3 - 2 * fraction)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)
