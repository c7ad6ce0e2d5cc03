"""GORDON's cuts: the whole task's reward is a staircase, and each stair is a stage."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

_SMOOTHING_SECONDS = 0.3
# As a share of the reward's range, per second.
_LEAST_SLOPE = 0.04
_LEAST_TREAD_SECONDS = 1.5


def find_stairs(rewards: Sequence[np.ndarray], period: float) -> list[list[range] | None]:
    """Per demonstration, the frames of each stair, for the number of stairs that most have.

    One with more keeps its highest, and one with fewer gets None. A stair may lead down, as where
    something is opened that the task ends by shutting.
    """
    found = [_stairs(reward, period) for reward in rewards]
    count = Counter(max(len(stairs), 1) for stairs in found).most_common(1)[0][0]
    kept: list[list[range] | None] = []
    for reward, stairs in zip(rewards, found, strict=True):
        heights = np.array([np.ptp(reward[stair]) for stair in stairs])
        highest = sorted(np.argsort(-heights)[:count])
        kept.append([stairs[at] for at in highest] if len(stairs) >= count else None)
    return kept


def _stairs(reward: np.ndarray, period: float) -> list[range]:
    slope = gaussian_filter1d(reward, _SMOOTHING_SECONDS / period, order=1, mode="nearest") / period
    stairs: list[range] = []
    for (steep,) in find_objects(label(np.abs(slope) > _LEAST_SLOPE * np.ptp(reward))[0]):
        joins = stairs and (steep.start - stairs[-1].stop) * period < _LEAST_TREAD_SECONDS
        stairs.append(range(stairs.pop().start if joins else steep.start, steep.stop))
    return stairs
