"""Joins detections, which jitter, and optical flow, which drifts, into one steady track."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_banded

from onlooker.perception.boxes import box_size

Floats = NDArray[np.float64]

_DETECTION_VARIANCE = 0.01**2
# Flow drifts with the distance travelled and hardly with time, so what rests stays still.
_DRIFT_VARIANCE_PER_DISTANCE = 0.06**2
_DRIFT_VARIANCE_PER_SECOND = 0.002**2
_UNKNOWN_STEP_VARIANCE_PER_SECOND = 1.0
_BORDER = 0.01


def smooth_boxes(times: Floats, detected: Floats, followed: Floats, steps: Floats) -> Floats:
    """The boxes (T, 4) that best fit the evidence by least squares, straight across gaps.

    `detected` and `followed` hold boxes (T, 4) and `steps` their changes (T - 1, 4), each with
    NaN where it is unknown.
    """
    intervals = np.diff(times)
    known = ~np.isnan(steps[:, 0])
    steps = np.nan_to_num(steps)
    drift = _DRIFT_VARIANCE_PER_DISTANCE * np.abs(steps).max(axis=1, initial=0)
    stiffness = 1 / np.where(
        known,
        drift + _DRIFT_VARIANCE_PER_SECOND * intervals,
        _UNKNOWN_STEP_VARIANCE_PER_SECOND * intervals,
    )
    is_detected = ~np.isnan(detected[:, 0])
    targets = np.nan_to_num(np.where(is_detected[:, None], detected, followed))
    faint = ~np.isnan(followed[:, 0]) * 1e-3
    weights = np.where(is_detected, 1 / _DETECTION_VARIANCE, faint)

    edges = []
    for target, step, inward in zip(targets.T, steps.T, (1, 1, -1, -1), strict=True):
        # An edge on the image's border says only that the object ends there or beyond.
        cut = is_detected & (np.abs(target - (inward < 0)) < _BORDER)
        free = _solve(target, np.where(cut, 1e-3, weights), step, stiffness)
        beyond = cut & (inward * (free - target) < 0)
        edges.append(_solve(target, np.where(beyond, 1e-3, weights), step, stiffness))
    boxes = np.stack(edges, axis=1).clip(0, 1)
    return np.hstack([boxes[:, :2], boxes[:, :2] + box_size(boxes)])


def _solve(targets: Floats, weights: Floats, steps: Floats, stiffness: Floats) -> Floats:
    """Minimise sum(weights * (x - targets)**2) + sum(stiffness * (diff(x) - steps)**2)."""
    before, after = np.r_[0, stiffness], np.r_[stiffness, 0]
    pulls = np.diff(np.r_[0, stiffness * steps, 0])
    bands = np.stack([-before, weights + before + after, -after])
    return np.asarray(solve_banded((1, 1), bands, weights * targets - pulls))
