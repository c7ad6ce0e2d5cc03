"""The values with which a twin moves most like the recorded robot, and how sure they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import t as student

from onlooker.sim2real.replay.twin import Twin, Unknown

_ROUNDS, _TRIES_A_ROUND = 8, 4
_SETTLED, _SAME_SLOPES = 0.05, 1.0
"""In an unknown's steps."""
_PULL = 1e-4
_TYPICAL, _OUTLIER = 0.3, 3.0
"""The quantile of the windows' gaps that is taken as normal, and the multiple that counts half."""


@dataclass(frozen=True, eq=False)
class Fit:
    values: dict[str, float]
    """Of every unknown."""
    margins: dict[str, float]
    """Half the 95% interval of each rig setting that was measured. The others keep their start."""
    replayed: np.ndarray


def fit(twin: Twin, progress: Callable[[float], None] = lambda _: None) -> Fit:
    """All unknowns stay free to the end: one held at a wrong start would mislead the others."""
    values, margins = _solve(twin, progress)
    starts = {name: unknown.start for name, unknown in twin.unknowns.items()}
    measured, left_open = {}, False
    for name, unknown in twin.unknowns.items():
        if unknown.tolerance is None:
            continue
        if margins[name] <= unknown.tolerance and not _at_limit(unknown, values[name]):
            measured[name] = margins[name]
        else:
            values[name], left_open = unknown.start, True
    replayed = twin.replay(values)
    # Values that are right only beside one that is left open can do harm without it.
    if left_open and _is_worse(twin, replayed, unfitted := twin.replay(starts)):
        return Fit(starts, {}, unfitted)
    return Fit(values, measured, replayed)


def _is_worse(twin: Twin, replayed: np.ndarray, unfitted: np.ndarray) -> bool:
    after, before = twin.gaps(replayed), twin.gaps(unfitted)
    return any(np.median(after[key]) > np.median(before[key]) for key in before)


def _at_limit(unknown: Unknown, value: float) -> bool:
    near = _SETTLED * unknown.step
    return value > unknown.high - near or (unknown.low > 0 and value < unknown.low + near)


def _solve(
    twin: Twin, progress: Callable[[float], None]
) -> tuple[dict[str, float], dict[str, float]]:
    """Reweighted least squares. The solver counts in each unknown's steps."""
    start, low, high, steps = np.array([unknown[:4] for unknown in twin.unknowns.values()]).T

    def named(x: np.ndarray) -> dict[str, float]:
        return dict(zip(twin.unknowns, (x * steps).tolist(), strict=True))

    def gap(x: np.ndarray) -> np.ndarray:
        return np.asarray(twin.replay(named(x)) - twin.recorded)

    @cache
    def gap_at(*x: float) -> np.ndarray:
        return gap(np.array(x))

    known: list[tuple[np.ndarray, np.ndarray]] = []

    def slopes_at(x: np.ndarray) -> np.ndarray:
        if not known or np.abs(x - known[0][0]).max() > _SAME_SLOPES:
            slopes = [gap(x + step) - gap_at(*x) for step in np.eye(len(x))]
            known[:] = [(x.copy(), np.stack(slopes, -1))]
        return known[0][1]

    x = start.clip(low + steps / 100, high - steps / 100) / steps
    # Without a faint pull, an unknown that changes nothing slows the solver to a crawl.
    pull = _PULL * np.eye(len(x))
    for done in range(_ROUNDS):
        progress(done / _ROUNDS)
        weights, before = _weights(twin, gap_at(*x)), x
        found = least_squares(
            lambda x, w=weights: np.r_[(w * gap_at(*x)).ravel(), pull @ (x - start / steps)],
            x,
            lambda x, w=weights: np.r_[(w[..., None] * slopes_at(x)).reshape(-1, len(x)), pull],
            bounds=(low / steps, high / steps),
            max_nfev=_TRIES_A_ROUND,
            ftol=1e-3,
        )
        x = found.x
        if np.abs(x - before).max() < _SETTLED:
            break
    return named(x), named(_margins(found.jac[: -len(x)], found.fun[: -len(x)], weights))


def _weights(twin: Twin, gap: np.ndarray) -> np.ndarray:
    """Noisy channels count less, and so do windows that the twin cannot explain: a contact, say."""
    finest = [measure.resolution for measure in twin.measures for _ in measure.channels]
    squares = np.mean(gap**2, 1, keepdims=True)
    normal = np.quantile(squares, _TYPICAL, axis=0) + np.square(finest)
    excess = np.mean(squares / normal, 2, keepdims=True) / _OUTLIER**2
    return np.asarray((normal * (1 + excess**2)) ** -0.5)


def _margins(slopes: np.ndarray, gap: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The jackknife over windows, since a window's samples are not independent."""
    windows, unknowns = len(weights), slopes.shape[1]
    slopes, gap = slopes.reshape(windows, -1, unknowns), gap.reshape(windows, -1, 1)
    each = slopes.mT @ slopes
    # What the data does not touch must come out as unknown, and not as exact.
    without = each.sum(0) - each + 1e-9 * np.eye(unknowns)
    shifts = np.linalg.solve(without, slopes.mT @ gap)[..., 0]
    noise = np.linalg.inv(without).diagonal(axis1=1, axis2=2).max(0)
    return np.asarray(student.ppf(0.975, windows - 1) * np.sqrt((shifts**2).sum(0) + noise))
