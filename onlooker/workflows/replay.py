"""`replay`: the gap between a deployment and simulation, and the rig that closes it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.rig_update import update_rig
from onlooker.sim2real.recording.names import BAG
from onlooker.sim2real.replay.fitting import fit
from onlooker.sim2real.replay.opening import open_twin
from onlooker.workflows.drawing import save_plot
from onlooker.workflows.replay_plot import draw_gap
from onlooker.workflows.report.charts import styled

_PLOT = "gap.png"


@dataclass(frozen=True)
class ReplayResult:
    robot: str
    seconds: float
    """Of the recording, in which the two robots were compared."""
    before: dict[str, float]
    """By the rig's keys, as are `fitted` and `margins`."""
    fitted: dict[str, float]
    margins: dict[str, float]
    """Half of each 95% interval."""
    undetermined: list[str]
    """The keys that this bag does not measure. They stay as they were."""
    gap_before: dict[str, float]
    """The median window's root mean square difference."""
    gap_after: dict[str, float]
    plot: Path
    rig: Path | None
    """The file that was written."""


def replay(
    bag: Path, *, rig: Path | None = None, out: Path | None = None, progress: Progress = silent
) -> ReplayResult:
    """Replay a deployment's folder or a bag, and write what is measured into the file `rig`."""
    plot = out or (bag / _PLOT if bag.is_dir() else bag.with_name(_PLOT))
    if plot.suffix.lower() != ".png":
        raise OnlookerError(f"{plot} has the wrong ending. Give --out a name that ends in .png.")
    believed = read_rig(rig) if rig and rig.exists() else Rig()
    progress("read", 0.0, str(bag))
    twin = open_twin(bag / BAG if (bag / BAG).is_dir() else bag, believed)
    progress("read", 1.0, str(bag))

    unfitted = twin.replay({name: unknown.start for name, unknown in twin.unknowns.items()})
    found = fit(twin, lambda fraction: progress("fit", fraction, twin.robot))
    progress("fit", 1.0, twin.robot)
    fitted = {name: _rounded(found.values[name]) for name in found.margins}
    settings = {name: each.start for name, each in twin.unknowns.items() if each.tolerance}
    with styled():
        save_plot(draw_gap(twin, unfitted, found), plot, dpi=110)
    if rig and fitted:
        update_rig(rig, {twin.section: fitted}, Rig())

    def keyed(values: dict[str, float]) -> dict[str, float]:
        return {f"{twin.section}.{name}": _rounded(value) for name, value in values.items()}

    def median_gap(replayed: np.ndarray) -> dict[str, float]:
        return {key: _rounded(np.median(gaps)) for key, gaps in twin.gaps(replayed).items()}

    return ReplayResult(
        twin.robot,
        _rounded(twin.times.size * np.diff(twin.times[0]).mean()),
        keyed(settings),
        keyed(fitted),
        keyed(found.margins),
        [key for key in keyed(settings) if key not in keyed(fitted)],
        median_gap(unfitted),
        median_gap(found.replayed),
        plot,
        rig if fitted else None,
    )


def _rounded(value: float | np.floating) -> float:
    return float(f"{value:.4g}")
