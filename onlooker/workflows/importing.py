"""`import`: videos and image folders become demonstrations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import add_recordings
from onlooker.perception.video import Frame


@dataclass(frozen=True)
class ImportedEpisode:
    name: str
    source: str
    frames: int
    seconds: float
    width: int
    height: int


@dataclass(frozen=True)
class ImportResult:
    episodes: list[ImportedEpisode]
    """Those that this call added."""


def import_demonstrations(
    paths: Sequence[Path], out: Path, *, fps: float | None = None, progress: Progress = silent
) -> ImportResult:
    """Add an episode to `out` for each recording: all of them or, if one is bad, none.

    `fps` is the rate of image folders. Videos keep their own times.
    """
    recordings = find_recordings([Path(path) for path in paths], fps)

    def announced() -> Iterator[tuple[str, Iterator[Frame]]]:
        for done, recording in enumerate(recordings):
            name = recording.path.absolute().name
            progress("import", done / len(recordings), name)
            yield name, recording.frames()

    with locked_folder(out):
        episodes = add_recordings(out, announced())
    progress("import", 1.0, f"{len(episodes)} episodes")
    return ImportResult(
        [
            ImportedEpisode(e.name, e.source, len(e.times), e.seconds, e.width, e.height)
            for e in episodes
        ]
    )
