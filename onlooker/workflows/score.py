"""`score`: how far a new video gets with a learned task."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from onlooker.core.errors import OnlookerError
from onlooker.core.files import name_as_text
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import SceneGraph
from onlooker.perception.graphs import ObjectNotFoundError
from onlooker.perception.store import is_demonstrations, open_episodes
from onlooker.perception.video import read_video
from onlooker.runtime.reward import Judgement, Reward, missing_objects
from onlooker.workflows.drawing import save_plot
from onlooker.workflows.judging import Judge


@dataclass(frozen=True)
class ScoreResult:
    times: list[float]
    progress: list[float]
    """Per frame, from 0 to 1 over the whole task."""
    stage: list[int]
    """Per frame, the index of the stage under way."""
    success: bool
    plot: Path
    reason: str
    """Why it is no success."""


def score(
    run: Path,
    video: Path,
    *,
    out: Path | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> ScoreResult:
    """Judge a video file, or one episode's folder, by the reward in `run`.

    `out` is the plot's .png file or a folder for it, by default `run/scores`.
    """
    run, video = Path(run), Path(video)
    judge = Judge(run, device)
    reward, graph = judge.reward, _graph_to_judge(video, judge, progress)
    judgement = reward.judge(graph)
    plot = Path(out or run / "scores")
    if plot.suffix.lower() != ".png":
        plot /= f"{video.resolve().stem}.png"
    figure = _draw(graph.times, judgement, reward, name_as_text(video.resolve().name))
    save_plot(figure, plot, dpi=120)
    progress("score", 1.0, video.name)
    return ScoreResult(
        graph.times.tolist(),
        judgement.progress.tolist(),
        judgement.stage.tolist(),
        judgement.success,
        plot,
        judgement.reason,
    )


def _graph_to_judge(video: Path, judge: Judge, progress: Progress) -> SceneGraph[np.ndarray]:
    if not video.exists():
        raise OnlookerError(f"{video} does not exist. Give a video, or one episode's folder.")

    def shown(done: float) -> None:
        progress("detect", done, video.name)

    if video.is_dir():
        folder = video.resolve()
        siblings = open_episodes(folder.parent) if is_demonstrations(folder.parent) else []
        episode = next((episode for episode in siblings if episode.path == folder), None)
        if episode is None:
            raise OnlookerError(
                f"{video} is a folder, but not one episode's. Give a video file, or a folder "
                "such as demos/episode_0000."
            )
        graph = judge.graph_of(episode, shown)
    else:
        graph = judge.detected(video, read_video(video), shown)
    # Lacking some of the objects is no success. Lacking all is more likely the wrong video.
    missing = missing_objects(graph, judge.reward.track_ids)
    if len(missing) == len(judge.reward.track_ids):
        raise ObjectNotFoundError(missing, str(video))
    return graph


def _draw(times: np.ndarray, judgement: Judgement, reward: Reward, name: str) -> Figure:
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes = figure.subplots()
    for index in np.unique(judgement.stage):
        # Each stretch takes in the next frame, so that the curve has no gaps.
        frames = np.flatnonzero(judgement.stage == index)
        stretch = slice(frames[0], frames[-1] + 2)
        label = f"stage {index + 1}: {reward.stages[index].mover}"
        axes.plot(times[stretch], judgement.progress[stretch], linewidth=2, label=label)
    axes.set(xlabel="time (s)", ylabel="progress", ylim=(-0.03, 1.03))
    axes.set_title(f"{name}: {'success' if judgement.success else 'no success'}", parse_math=False)
    axes.grid(alpha=0.3)
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
    return figure
