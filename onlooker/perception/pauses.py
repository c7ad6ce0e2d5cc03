"""Cuts a video into subtasks. An arm pauses to grasp and to release: each pause is one subtask."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from onlooker.perception.activity import Activity

# An arm is in view above this share of its usual full area, and this share of the image.
_IN_VIEW, _LEAST_AREA = 0.15, 0.005
_SMOOTHING_SECONDS = 0.12
# On either side of a pause the arm is this many times faster.
_SLOWDOWN = 1.7
# Speeds under this share of a brisk one are all much the same.
_CREEP = 0.1
# Pauses with less travel between them, in image lengths, are one hesitant grasp or release.
_LEAST_TRAVEL = 0.15
# Between two pauses, an arm that shrinks to this share of its area has drawn back.
_DRAWN_BACK = 0.7


def find_pauses(activity: Activity) -> list[int]:
    """The samples at which an arm in view stops between two movements."""
    if len(activity.times) < 3:
        return []
    in_view = activity.area > max(_IN_VIEW * float(np.quantile(activity.area, 0.9)), _LEAST_AREA)
    brisk = float(np.quantile(activity.speed[in_view], 0.75)) if in_view.any() else 0.0
    if not brisk:
        return []
    step = np.gradient(activity.times)
    # An arm that is out of view is taken to be on its way.
    speed = np.where(in_view, activity.speed, brisk)
    speed = gaussian_filter1d(speed, _SMOOTHING_SECONDS / np.median(step), mode="nearest")
    travel, slowness = np.cumsum(speed * step), -np.log(speed + _CREEP * brisk)
    peaks = find_peaks(slowness, prominence=np.log(_SLOWDOWN))[0]
    kept: list[int] = []
    for peak in peaks[np.argsort(-slowness[peaks])]:
        if in_view[peak] and (np.abs(travel[kept] - travel[peak]) > _LEAST_TRAVEL).all():
            kept.append(int(peak))
    return sorted(kept)


def pause_boundaries(activity: Activity) -> list[float]:
    """A time between each two pauses: when the arm is furthest drawn back, or else half way."""
    boundaries = []
    for first, last in pairwise(find_pauses(activity)):
        times, area = activity.times[first : last + 1], activity.area[first : last + 1]
        if area.min() < _DRAWN_BACK * min(area[0], area[-1]):
            boundaries.append(float(np.median(times[area <= area.min() + 0.1 * np.ptp(area)])))
        else:
            boundaries.append(float(times[0] + times[-1]) / 2)
    return boundaries
