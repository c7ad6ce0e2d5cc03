"""The recorded robot beside the simulated one, before and after the fit."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from onlooker.sim2real.replay.fitting import Fit
from onlooker.sim2real.replay.twin import Twin
from onlooker.workflows.drawing import INK

_SHOWN_SECONDS = 2.5
_COLOURS = {"recorded": INK, "simulated, before": "#e0762f", "simulated, fitted": "#2a7de1"}


def draw_gap(twin: Twin, unfitted: np.ndarray, found: Fit) -> Figure:
    """For each measure, the channel that the fit changes most, and the gap in every window."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    values = [f"{name.replace('_', ' ')} {found.values[name]:.3g}" for name in found.margins]
    figure.suptitle(
        f"{twin.robot}: {', '.join(values) or 'nothing is measured'}", x=0.01, ha="left"
    )
    times = twin.times - twin.times[0, 0]
    paths = np.stack([twin.recorded, unfitted, found.replayed])
    gaps = twin.gaps(unfitted), twin.gaps(found.replayed)
    rows = figure.subplots(len(twin.measures), 2)
    for (traces, overview), (measure, parts) in zip(rows, twin.split(paths), strict=True):
        change = np.abs(parts[1] - parts[2]).mean(1)
        window, channel = np.unravel_index(change.argmax(), change.shape)
        shown = np.abs(times[:, 0] - times[window, 0]) <= _SHOWN_SECONDS / 2
        for (label, colour), part in zip(_COLOURS.items(), parts, strict=True):
            width = 2.6 if label == "recorded" else 1.2
            lines = traces.plot(times[shown].T, part[shown, :, channel].T, color=colour, lw=width)
            lines[0].set_label(label)
        traces.set(title=measure.channels[channel], xlabel="time (s)", ylabel=measure.unit)
        for colour, gap in zip(list(_COLOURS.values())[1:], gaps, strict=True):
            overview.semilogy(times[:, 0], gap[measure.key], ".", color=colour)
        overview.set(title="Gap in each window", xlabel="time (s)", ylabel=f"{measure.unit}, RMS")
        overview.yaxis.set_major_formatter("{x:g}")
        overview.yaxis.set_minor_formatter(NullFormatter())
        overview.grid(axis="y")
    rows[0, 0].legend()
    return figure
