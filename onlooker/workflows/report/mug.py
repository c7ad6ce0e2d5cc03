"""A mug policy's report: success per pose, per mug and over the table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binned_statistic, binned_statistic_2d

from onlooker.core.rig import Rig
from onlooker.envs.mugs.mug import PROFILE_LEVELS, Mug
from onlooker.envs.mugs.placement import AREA
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.grasping.evaluation import MugEvaluation, Trial
from onlooker.policies.grasping.practice import POSES
from onlooker.workflows.drawing import stage_colour
from onlooker.workflows.play.mug import MugRollout
from onlooker.workflows.report import charts, page

_COLOURS = LinearSegmentedColormap.from_list("success", ["#d23b3b", "#f0b429", "#0d9b73"])
_SCALE = Normalize(0.5, 1.0, clip=True)
_CELLS, _SECTORS, _MUGS_IN_A_ROW, _FILMED = 4, 12, 15, 3


def write_mug_report(
    path: Path,
    policy: Path,
    found: MugEvaluation,
    trials: Sequence[Trial],
    mugs: Sequence[Mug],
    *,
    true_shapes: bool = False,
    rig: Rig | None = None,
    training: dict[str, Any] | None = None,
) -> None:
    opened = MugPolicy(policy)
    with charts.styled():
        figures = {
            "table": _over_the_table(trials),
            "mugs": _per_mug(found, mugs),
            "learning": training and charts.learning(POSES, training["history"], "Success"),
        }
        rollout = MugRollout(opened, mugs, true_shapes, rig or opened.rig, found.seed, "cpu")
        page.write(
            path,
            "mug.html.jinja",
            figures,
            found=found,
            true_shapes=true_shapes,
            training=training,
            source=opened.metadata.get("source", {}),
            film=page.filmed(rollout, _FILMED),
        )


def _over_the_table(trials: Sequence[Trial]) -> Figure:
    x, y, yaw, success, inverted = (
        np.array([getattr(trial, name) for trial in trials], float)
        for name in ("x", "y", "yaw", "success", "inverted")
    )
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    for flip, pose in enumerate(POSES):
        own = inverted == flip
        axes = figure.add_subplot(1, 3, flip + 1, title=pose.capitalize())
        if own.any():
            _draw_cells(axes, x[own], y[own], success[own])
    axes = figure.add_subplot(1, 3, 3, title="By the handle's direction")
    edges = np.linspace(-180, 180, _SECTORS + 1)
    rates = binned_statistic(np.degrees(yaw), success, bins=edges).statistic
    axes.bar(edges[:-1], rates, 0.9 * np.diff(edges), align="edge", color=stage_colour(2))
    axes.set(xticks=edges[::3], ylim=(0, 1), xlabel="degrees from facing away from the robot")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _draw_cells(axes: Axes, x: np.ndarray, y: np.ndarray, success: np.ndarray) -> None:
    xs, ys = np.linspace(*AREA, _CELLS + 1).T
    done, tried = (
        binned_statistic_2d(x, y, success, statistic, [xs, ys]).statistic
        for statistic in ("sum", "count")
    )
    rates = np.ma.masked_where(tried == 0, done / tried.clip(min=1))
    axes.pcolormesh(xs, ys, rates.T, cmap=_COLOURS, norm=_SCALE, edgecolor="white", alpha=0.55)
    for row, column in np.argwhere(tried):
        place = xs[row : row + 2].mean(), ys[column : column + 2].mean()
        label = f"{done[row, column]:.0f}/{tried[row, column]:.0f}"
        axes.text(*place, label, ha="center", va="center", size=9)
    axes.set(xlabel="x from the robot's base (m)", ylabel="y (m)", aspect="equal")


def _per_mug(found: MugEvaluation, mugs: Sequence[Mug]) -> Figure:
    """Each mug's outline to scale, coloured by its success."""
    columns = min(max(len(found.mugs), 8), _MUGS_IN_A_ROW)
    rows, pitch = math.ceil(len(found.mugs) / columns), (0.18, 0.21)
    figure = Figure(figsize=(11, 11 * rows * pitch[1] / (columns * pitch[0])))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    for index, (mug, result) in enumerate(zip(mugs, found.mugs, strict=False)):
        left, base = pitch[0] * (index % columns + 0.36), -pitch[1] * (index // columns + 0.8)
        colour = _COLOURS(_SCALE(result.success_rate))
        heights = base + mug.height * PROFILE_LEVELS
        axes.fill_betweenx(heights, left - mug.profile, left + mug.profile, color=colour)
        axes.plot(*(mug.handle_path + np.array([left, base])).T, color=colour, lw=36 / columns)
        label = f"{round(result.success_rate * result.episodes)}/{result.episodes}"
        axes.text(left, base - 0.01, label, ha="center", va="top", size=8)
    axes.set(xlim=(0, columns * pitch[0]), ylim=(-rows * pitch[1], 0))
    axes.set_axis_off()
    return figure
