"""Values that are known for a sequence of frames."""

import numpy as np
from numpy.typing import NDArray


def runs_of(flags: np.ndarray) -> list[slice]:
    """Each stretch of frames in which the flag is set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def nearest_frames(wanted: np.ndarray, times: np.ndarray) -> NDArray[np.int_]:
    """For each wanted time, the index of the nearest of the increasing `times`."""
    return np.asarray(np.interp(wanted, times, np.arange(len(times))).round(), int)


def interpolated(wanted: np.ndarray, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row for each wanted time. Beyond the ends of `times`, the first or the last."""
    return np.stack([np.interp(wanted, times, column) for column in rows.T], axis=1)
