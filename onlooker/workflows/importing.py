"""`import`: videos, image folders, datasets and bags become demonstrations, or motions clips."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.perception.datasets.calibration import read_rig_camera
from onlooker.perception.datasets.footage import footage_of
from onlooker.perception.datasets.recording import Choices
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import Footage, add_recordings
from onlooker.policies.motion.clips.store import is_clips


@dataclass(frozen=True)
class ImportedEpisode:
    name: str
    source: str
    frames: int
    seconds: float
    width: int
    height: int
    depth: bool
    sentence: str | None = None
    """Only a clip has one. Its frames are its motion's, and its size its image's, or 0."""


@dataclass(frozen=True)
class ImportResult:
    episodes: list[ImportedEpisode]
    """Those that this call added."""
    warnings: list[str] = field(default_factory=list)
    offset: float | None = None
    """The time in the video at which its motion starts."""
    correlation: float | None = None
    """Of the picture's turning with the chest's, where that shows the offset clearly."""


def import_demonstrations(
    paths: Sequence[Path],
    out: Path,
    *,
    fps: float | None = None,
    camera: str | None = None,
    depth: str | None = None,
    depth_scale: float | None = None,
    rig: Path | None = None,
    sentences: Path | None = None,
    motion: Path | None = None,
    offset: float | None = None,
    bone_map: Path | None = None,
    skeleton: Path | None = None,
    progress: Progress = silent,
) -> ImportResult:
    """Add an episode to `out` for each recording: all of them or, if one is bad, none."""
    if sentences:
        _refuse("is not for clips", camera=camera, depth=depth, depth_scale=depth_scale)
        # These load OpenCV and the simulator, which demonstrations do without.
        from onlooker.workflows.motion.importing import import_captioned, import_filmed
        from onlooker.workflows.motion.inputs import Settings

        settings = Settings(fps, bone_map, skeleton)
        if not paths or (motion and len(paths) > 1):
            raise OnlookerError("Give one video with --motion, or motion files without it.")
        if motion:
            return import_filmed(paths[0], motion, sentences, out, settings, offset, rig, progress)
        _refuse("goes with a video and --motion", offset=offset, rig=rig)
        return import_captioned(paths, sentences, out, settings, progress)
    unused = {"motion": motion, "offset": offset, "bone_map": bone_map, "skeleton": skeleton}
    _refuse("goes with --sentences", **unused)
    if clips := next((path for path in (out, *map(Path, paths)) if is_clips(path)), None):
        raise OnlookerError(
            f"{clips} holds clips of human motion, and not demonstrations. Choose another "
            "folder, or add clips to it with --sentences."
        )
    if human := next((p for p in map(Path, paths) if p.suffix.lower() in (".bvh", ".amc")), None):
        raise OnlookerError(f"{human} is a human motion. Give its caption with --sentences.")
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


def _refuse(reason: str, **flags: object) -> None:
    if given := [name.replace("_", "-") for name, value in flags.items() if value is not None]:
        raise OnlookerError(f"--{given[0]} {reason}. See `onlooker import --help`.")
