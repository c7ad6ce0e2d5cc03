"""What one topic said, over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline


@dataclass(frozen=True, eq=False)
class Series:
    times: np.ndarray
    values: np.ndarray
    """A row for each time."""

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> Series:
        """From rows that begin with their time. Repeats and rows that are not finite are dropped."""
        table = np.array(rows, float)
        table = table[np.isfinite(table).all(1)]
        times, first = np.unique(table[:, 0], return_index=True)
        return cls(times, table[first, 1:])

    def around(self, start: float, end: float) -> Series:
        """From the last row at or before `start` to the first at or after `end`."""
        first = max(int(np.searchsorted(self.times, start, "right")) - 1, 0)
        span = slice(first, int(np.searchsorted(self.times, end)) + 1)
        return Series(self.times[span], self.values[span])

    def covers(self, start: float, end: float, longest_gap: float) -> bool:
        times = self.around(start, end).times
        spans = len(times) > 1 and times[0] <= start and end <= times[-1]
        return bool(spans and np.diff(times).max() <= longest_gap)

    def at(self, times: np.ndarray) -> np.ndarray:
        near = self.around(times[0], times[-1])
        return np.asarray(make_interp_spline(near.times, near.values, k=1)(times))

    def held(self, edges: np.ndarray) -> np.ndarray:
        """The mean between each two edges, if each row holds until the next.

        A delay of part of a physics step thus has part of the effect.
        """
        near = self.around(edges[0], edges[-1])
        changes = np.r_[-np.inf, near.times[1:], np.inf]
        shares = np.diff(changes.clip(edges[:-1, None], edges[1:, None])) / np.diff(edges)[:, None]
        return np.asarray(shares @ near.values)
