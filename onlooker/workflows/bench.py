"""`bench`: a method beside its baselines."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.tasks import MUG, TRACK
from onlooker.workflows.motion.bench import TrackBench, bench_track
from onlooker.workflows.mug.bench import MugBench, bench_mug
from onlooker.workflows.task_flags import check_flags


def bench(
    name: str,
    out: Path | None,
    steps: int | None,
    minutes: float | None,
    motions: Sequence[Path],
    episodes: int,
    seed: int,
    device: str,
    resume: bool,
    progress: Progress,
) -> MugBench | TrackBench:
    if name not in (MUG, TRACK):
        raise OnlookerError(f"There is no benchmark {name!r}. Choose one of: {MUG}, {TRACK}.")
    check_flags(name, steps=steps, minutes=minutes, motions=motions)
    if name == MUG:
        return bench_mug(out, steps, episodes, seed, device, resume, progress)
    return bench_track(out, motions, minutes, episodes, seed, device, resume, progress)
