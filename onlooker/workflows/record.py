"""`record`: a scripted expert demonstrates a task in simulation."""

from __future__ import annotations

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.envs.tasks import check_named
from onlooker.perception.store import check_destination, stored_episodes
from onlooker.policies.seeds import check_seed
from onlooker.workflows.record_result import RecordResult
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.venues import venue_for
from onlooker.workflows.venues.venue import Filming

_BULK_VIDEO_SCALE = 0.5


def record(
    task: str,
    out: Path,
    *,
    episodes: int = 25,
    seed: int = 0,
    depth: bool = False,
    variant: str | None = None,
    progress: Progress = silent,
) -> RecordResult:
    """Add `episodes` demonstrations, with video, graphs and calibration, to the folder `out`.

    With `depth` they are full size, as an RGB-D camera would give them.
    """
    check_named(task)
    venue = venue_for(task, variant)
    check_flags(task, depth=depth)
    check_seed(seed)
    if episodes < 1:
        raise OnlookerError(f"--episodes is {episodes}. Ask for at least 1.")
    check_destination(out, task)
    filming = Filming(scale=1.0 if depth else _BULK_VIDEO_SCALE, depth=depth)
    with locked_folder(out):
        total = len(stored_episodes(out)) + episodes
        venue.record(out, total, seed, filming, progress)
    return RecordResult(episodes, total, out)
