"""`segment`: where one subtask ends and the next begins, in each recording by itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.graph_reward.boundaries import move_boundaries
from onlooker.perception.datasets.recording import NO_DEPTH, Choices
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import Episode, is_demonstrations, open_episodes
from onlooker.perception.video import Frame


@dataclass(frozen=True)
class SegmentResult:
    boundaries: dict[str, list[float]]
    """Seconds since its first frame, by the recording's name."""


def segment(
    paths: Sequence[Path],
    *,
    camera: str | None = None,
    fps: float | None = None,
    progress: Progress = silent,
) -> SegmentResult:
    """Cut one folder of demonstrations, or whatever `import` takes. Nothing is written."""
    paths = [Path(path) for path in paths]
    if folder := lone_folder_of_demonstrations(paths):
        return SegmentResult(boundaries_of(open_episodes(folder), progress))
    recordings = find_recordings(paths, Choices(fps, camera, NO_DEPTH))
    names = [recording.name for recording in recordings]
    boundaries = {}
    for done, (name, recording) in enumerate(zip(names, recordings, strict=True)):
        progress("segment", done / len(recordings), name)
        frames = (Frame(shot.time, shot.image) for shot in recording.shots())
        unique = name if names.count(name) == 1 else f"{name} ({done + 1})"
        boundaries[unique] = _rounded(_video_boundaries(frames))
    progress("segment", 1.0, f"{len(recordings)} recordings")
    return SegmentResult(boundaries)


def boundaries_of(episodes: Sequence[Episode], progress: Progress) -> dict[str, list[float]]:
    """By 3-D boxes where there are any. A video says more than 2-D boxes of the named things."""
    boundaries = {}
    for done, (name, episode) in enumerate(zip(names_of(episodes), episodes, strict=True)):
        progress("segment", done / len(episodes), name)
        graph = episode.graph()
        if graph is not None and (graph.space == "3d" or not episode.has_video):
            times = move_boundaries(graph)
        else:
            times = _video_boundaries(map(Frame, episode.times, episode.frames()))
        boundaries[name] = _rounded(time - episode.times[0] for time in times)
    progress("segment", 1.0, f"{len(episodes)} episodes")
    return boundaries


def names_of(episodes: Sequence[Episode]) -> list[str]:
    """Where each came from, or its folder's name if another came from there too."""
    sources = [episode.source for episode in episodes]
    return [e.source if sources.count(e.source) == 1 else e.name for e in episodes]


def lone_folder_of_demonstrations(paths: Sequence[Path]) -> Path | None:
    stored = [path for path in paths if is_demonstrations(path)]
    if stored and len(paths) > 1:
        raise OnlookerError(
            f"{stored[0]} is a folder of demonstrations, which cannot be mixed with other inputs. "
            f"Add them to it with `onlooker import --out {stored[0]}`, then give that folder alone."
        )
    return stored[0] if stored else None


def _video_boundaries(frames: Iterable[Frame]) -> list[float]:
    # Imported late: OpenCV needs a GL library, and `teach` must not.
    from onlooker.perception.activity import measure_activity
    from onlooker.perception.pauses import pause_boundaries

    return pause_boundaries(measure_activity(frames))


def _rounded(times: Iterable[float]) -> list[float]:
    return [round(float(time), 3) for time in times]
