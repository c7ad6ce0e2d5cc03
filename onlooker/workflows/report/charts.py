"""The report's figures. They are drawn on Agg canvases, which need no screen."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image
from scipy.ndimage import uniform_filter1d

from onlooker.workflows.drawing import INK, stage_colour
from onlooker.workflows.report.contents import Contents, Demonstration
from onlooker.workflows.report.overlay import Overlay

_GREY = "#687385"
_FAINT = "#c9cfd9"
_MAX_KEY_FRAMES = 6

_STYLE = {
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10,
    "axes.edgecolor": _FAINT,
    "axes.labelcolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "xtick.labelcolor": _GREY,
    "ytick.labelcolor": _GREY,
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's text has the name.
        yield


def overview(contents: Contents) -> Image.Image:
    """Key frames with their graphs, above the reward's curve and the stage cuts."""
    shown = contents.featured
    assert shown is not None
    frames = key_frames(shown)
    overlay = Overlay(shown, contents.stages, frames)
    frame_height = min(11.6 / len(frames) / overlay.aspect, 3.4)
    figure = Figure(figsize=(12, frame_height + 2.6), layout="constrained")
    rows = figure.add_gridspec(2, height_ratios=[frame_height + 0.1, 2.5])
    top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    curve = bottom.subplots()
    _draw_reward(curve, contents, shown)
    times = _times(shown)
    for number, (axes, frame) in enumerate(zip(top.subplots(1, len(frames)), frames, strict=True)):
        overlay.draw(axes, frame, hands=False)
        letter = chr(ord("A") + number)
        _badge(axes, (0.055, 0.925), letter, transform=axes.transAxes)
        _badge(curve, (times[frame], shown.judgement.progress[frame]), letter)
    return _picture(figure, dpi=150)


def scene_graph(contents: Contents) -> Image.Image:
    """The frame in the middle of the middle stage's motion."""
    shown = contents.featured
    assert shown is not None
    part = shown.segments[len(shown.segments) // 2]
    frame = (part.motion_start + part.motion_end) // 2
    overlay = Overlay(shown, contents.stages, [frame])
    figure = Figure(figsize=(4.5 * overlay.aspect, 4.5))
    overlay.draw(figure.add_axes((0, 0, 1, 1)), frame, hands=True, scale=1.4)
    return _picture(figure, dpi=180)


def all_demonstrations(contents: Contents) -> Figure:
    """Every demonstration's progress, beside where its stages lie."""
    count = len(contents.demonstrations)
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    curves, cuts = figure.subplots(1, 2)
    held_back = contents.reward["audit"]["held_back"]
    lines = {}
    for row, shown in enumerate(contents.demonstrations):
        times = _times(shown)
        if not shown.segments:
            kind, look = "left out", {"color": "#d23b3b", "ls": "--", "zorder": 3}
            cuts.barh(row, times[-1], 0.75, color="none", edgecolor="#d23b3b", hatch="////", lw=0.5)
        elif shown.name in held_back:
            kind, look = "held back", {"color": INK, "zorder": 3}
        else:
            kind, look = "trained on", {"color": "#aab3c2"}
        (lines[kind],) = curves.plot(times, shown.judgement.progress, lw=1, **look)
        for index, part in enumerate(shown.segments):
            for span, alpha in (
                ((part.start, part.end), 0.22),
                ((part.motion_start, part.motion_end), 1),
            ):
                start, end = times.take(span, mode="clip")
                cuts.barh(row, end - start, 0.75, start, color=stage_colour(index), alpha=alpha)
    curves.legend(lines.values(), lines.keys(), loc="best")
    curves.set(title="Progress", xlabel="time (s)", ylim=(-0.03, 1.03))
    curves.grid(axis="y")
    cuts.set(title="Stages, dark while the object moves", xlabel="time (s)", yticks=[])
    cuts.set(ylabel="demonstrations", ylim=(count - 0.4, -0.6))
    return figure


def learning(parts: Sequence[str], history: list[dict[str, Any]], title: str) -> Figure:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    completion, reward = figure.subplots(1, 2, sharex=True)
    steps = np.array([row["steps"] for row in history]) / 1e6
    for axes, key in ((completion, "completion"), (reward, "reward")):
        for index, values in enumerate(np.array([row[key] for row in history], float).T):
            known = np.isfinite(values)
            at, raw, colour = steps[known], values[known], stage_colour(index)
            smooth = uniform_filter1d(raw, len(raw) // 25 + 1, mode="nearest")
            axes.plot(at, raw, color=colour, lw=0.7, alpha=0.25)
            axes.plot(at, smooth, color=colour, lw=1.8, label=parts[index])
            axes.plot(at[-1:], smooth[-1:], ".", color=colour)
        axes.set(xlabel="steps (millions)", xlim=(0, 1.03 * steps[-1]))
        axes.grid(axis="y")
    completion.set(title=title, ylim=(-0.03, 1.03))
    completion.yaxis.set_major_formatter(PercentFormatter(1))
    completion.legend(loc="best")
    reward.set(title="Mean reward")
    return figure


def key_frames(shown: Demonstration) -> list[int]:
    """The start, and each stage's end. With few stages, also frames during the motion."""
    per_stage = math.ceil(3 / len(shown.segments))
    frames = [0]
    for part in sorted(shown.segments, key=lambda part: part.start):
        moving = np.linspace(part.motion_start, part.motion_end - 1, per_stage + 1)[1:-1]
        frames += [*moving.tolist(), part.end - 1]
    chosen = np.linspace(0, len(frames) - 1, min(len(frames), _MAX_KEY_FRAMES))
    return [round(frames[round(index)]) for index in chosen]


def with_few_colours(picture: Image.Image) -> Image.Image:
    """Rounding away a video's noise makes its PNG much smaller."""
    return picture.point([5 * round(level / 5) for level in range(256)] * 3)


def _draw_reward(axes: Axes, contents: Contents, shown: Demonstration) -> None:
    times, progress = _times(shown), shown.judgement.progress
    for index, (stage, part) in enumerate(zip(contents.stages, shown.segments, strict=True)):
        colour, span = stage_colour(index), slice(part.start, part.end + 1)
        start, end = times[span][[0, -1]]
        axes.fill_between(times[span], progress[span], -0.1, color=colour, alpha=0.11, lw=0)
        axes.plot(times[span], progress[span], color=colour, lw=2.6, solid_capstyle="round")
        middle, label = (start + end) / 2, f"Stage {index + 1}: move {stage.mover}"
        axes.text(middle, 1.24, label, color=colour, weight="bold", ha="center")
        if stage.anchor:
            axes.text(middle, 1.11, f"relative to {stage.anchor}", color=_GREY, size=9, ha="center")
        if part.start:
            axes.axvline(start, color=_GREY, lw=1, ls=(0, (4, 3)))
    axes.set(xlim=np.array([-0.015, 1.015]) * times[-1], ylim=(-0.1, 1.38), yticks=[0, 0.5, 1])
    axes.set(xlabel="time (s)", ylabel="learned reward")
    axes.grid(axis="y")
    axes.set_axisbelow(True)


def _badge(axes: Axes, place: tuple[float, float], letter: str, **options: Any) -> None:
    circle = {"boxstyle": "circle,pad=0.25", "facecolor": INK, "edgecolor": "white"}
    font = {"color": "white", "size": 9, "weight": "bold", "ha": "center", "va": "center_baseline"}
    axes.text(*place, letter, font, bbox=circle, zorder=5, in_layout=False, **options)


def _times(shown: Demonstration) -> np.ndarray:
    return np.asarray(shown.graph.times - shown.graph.times[0])


def _picture(figure: Figure, dpi: int) -> Image.Image:
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
