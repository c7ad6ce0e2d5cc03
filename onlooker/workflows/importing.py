"""`import`: videos, image folders, datasets and bags become demonstrations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.perception.datasets.calibration import read_rig_camera
from onlooker.perception.datasets.footage import footage_of
from onlooker.perception.datasets.recording import Choices
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import Footage, add_recordings


@dataclass(frozen=True)
class ImportedEpisode:
    name: str
    source: str
    frames: int
    seconds: float
    width: int
    height: int
    depth: bool


@dataclass(frozen=True)
class ImportResult:
    episodes: list[ImportedEpisode]
    """Those that this call added."""


def import_demonstrations(
    paths: Sequence[Path],
    out: Path,
    *,
    fps: float | None = None,
    camera: str | None = None,
    depth: str | None = None,
    depth_scale: float | None = None,
    rig: Path | None = None,
    progress: Progress = silent,
) -> ImportResult:
    """Add an episode to `out` for each recording: all of them or, if one is bad, none."""
    choices = Choices(fps, camera, depth, depth_scale, read_rig_camera(rig) if rig else None)
    recordings = find_recordings([Path(path) for path in paths], choices)

    def announced() -> Iterator[Footage]:
        for done, recording in enumerate(recordings):
            progress("import", done / len(recordings), recording.name)
            yield footage_of(recording, choices)

    with locked_folder(out):
        episodes = add_recordings(out, announced())
    progress("import", 1.0, f"{len(episodes)} episodes")
    return ImportResult(
        [
            ImportedEpisode(
                e.name, e.source, len(e.times), e.seconds, e.width, e.height, e.has_depth
            )
            for e in episodes
        ]
    )
