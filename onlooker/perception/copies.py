"""Videos that are only the beginning of another one, such as an interrupted copy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np
from PIL import Image

from onlooker.perception.store import Episode

_THUMBNAIL = (32, 24)
_EVERY = 10
# Coding a video again changes no pixel of a thumbnail by this much. Doing the task again does.
_SAME_LEVELS = 12
_SHORTER = 0.95


def truncated_copies(episodes: Sequence[Episode]) -> dict[int, int]:
    """For each episode that repeats the start of a longer one, the index of that one."""

    @cache
    def thumbnails(index: int, frames: int | None = None) -> np.ndarray:
        images = map(Image.fromarray, islice(episodes[index].frames(), 0, frames, _EVERY))
        return np.array([image.resize(_THUMBNAIL, Image.Resampling.BOX) for image in images])

    def begins(part: np.ndarray, whole: np.ndarray) -> bool:
        # From the end, where two takes differ most.
        return all(
            np.abs(part[at].astype(int) - whole[at]).max() < _SAME_LEVELS
            for at in reversed(range(len(part)))
        )

    lengths = {index: len(e.times) for index, e in enumerate(episodes) if e.has_video}
    longest_first, copies = sorted(lengths, key=lambda index: -lengths[index]), {}
    for part in lengths:
        for whole in longest_first:
            if lengths[part] >= _SHORTER * lengths[whole]:
                break
            # Takes that start alike also look alike until something moves, so something must.
            if (
                begins(thumbnails(part, 1), thumbnails(whole, 1))
                and begins(thumbnails(part), thumbnails(whole))
                and np.ptp(thumbnails(part), axis=0).max() > 4 * _SAME_LEVELS
            ):
                copies[part] = whole
                break
    return copies
