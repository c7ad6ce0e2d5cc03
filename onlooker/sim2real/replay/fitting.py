"""The values with which a twin moves most like the recorded robot, and how sure they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import t as student

from onlooker.sim2real.replay.twin import Twin

_ROUNDS, _TRIES_A_ROUND = 8, 4
_SETTLED = 0.1
"""Of an unknown's step."""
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
    values = {name: unknown.start for name, unknown in twin.unknowns.items()}
    free, margins = list(values), dict[str, float]()
    while any(twin.unknowns[name].tolerance for name in free):
        values, margins = _solve(twin, values, free, progress)
        doubts = {name: _doubt(twin, name, values[name], margins[name]) for name in free}
        worst = max(free, key=doubts.__getitem__)
        if doubts[worst] <= 1:
            break
        # The rest is fitted again, so that it agrees with what the rig goes on saying.
        free.remove(worst)
        values[worst] = twin.unknowns[worst].start
    measured = {name: margins[name] for name in free if twin.unknowns[name].tolerance}
    return Fit(values, measured, twin.replay(values))


def _doubt(twin: Twin, name: str, value: float, margin: float) -> float:
    unknown = twin.unknowns[name]
    if unknown.tolerance is None:
        return 0.0
    near = _SETTLED * unknown.step
    stopped = value > unknown.high - near or (unknown.low > 0 and value < unknown.low + near)
    return np.inf if stopped else margin / unknown.tolerance


def _solve(
    twin: Twin, values: Mapping[str, float], free: list[str], progress: Callable[[float], None]
) -> tuple[dict[str, float], dict[str, float]]:
    """Reweighted least squares. The solver counts in each unknown's steps."""
    low, high, steps = np.array([twin.unknowns[name][1:4] for name in free]).T

    def named(x: np.ndarray) -> dict[str, float]:
        return {**values, **dict(zip(free, (x * steps).tolist(), strict=True))}

    def gap(x: np.ndarray) -> np.ndarray:
        return np.asarray(twin.replay(named(x)) - twin.recorded)

    @cache
    def gap_at(*x: float) -> np.ndarray:
        return gap(np.array(x))

    @cache
    def slopes_at(*x: float) -> np.ndarray:
        return np.stack([gap(x + step) - gap_at(*x) for step in np.eye(len(x))], -1)

    x = (
        np.array([values[name] for name in free]).clip(low + steps / 100, high - steps / 100)
        / steps
    )
    for done in range(_ROUNDS):
        progress(done / _ROUNDS)
        weights, before = _weights(twin, gap_at(*x)), x
        found = least_squares(
            lambda x, w=weights: (w * gap_at(*x)).ravel(),
            x,
            lambda x, w=weights: (w[..., None] * slopes_at(*x)).reshape(-1, len(x)),
            bounds=(low / steps, high / steps),
            max_nfev=_TRIES_A_ROUND,
            ftol=1e-3,
        )
        x = found.x
        if np.abs(x - before).max() < _SETTLED:
            break
    margins = _margins(found.jac, found.fun, weights) * steps
    return named(x), dict(zip(free, margins.tolist(), strict=True))


def _weights(twin: Twin, gap: np.ndarray) -> np.ndarray:
    """Noisy channels count less, and so do windows that the twin cannot explain, as in a contact."""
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
