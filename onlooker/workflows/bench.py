"""`bench`: a method beside its baselines."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.tasks import MUG, TRACK
from onlooker.workflows.baselines.bench import GordonBench, bench_gordon
from onlooker.workflows.errands.bench import GENERATOR, GeneratorBench, bench_generator
from onlooker.workflows.motion.bench import TrackBench, bench_track
from onlooker.workflows.mug.bench import MugBench, bench_mug
from onlooker.workflows.speed.choosing import SPEEDS, bench_speed, refuse_flags
from onlooker.workflows.speed.gpu import GPU, bench_gpu
from onlooker.workflows.speed.timing import SpeedBench
from onlooker.workflows.task_flags import check_flags

GORDON = "gordon"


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
    tasks: Sequence[str] = (),
    methods: Sequence[str] = (),
    against: Path | None = None,
) -> MugBench | TrackBench | GordonBench | GeneratorBench | SpeedBench:
    if name not in (names := (MUG, TRACK, GORDON, GENERATOR, *SPEEDS, GPU)):
        raise OnlookerError(f"There is no benchmark {name!r}. Choose one of: {', '.join(names)}.")
    if against is not None and name != "teach":
        raise OnlookerError(f"--against is for teach, and not for {name}. Drop it.")
    if name == GORDON:
        check_flags(name, motions=motions)
        return bench_gordon(
            out, tasks, methods, seed, steps, minutes, episodes, device, resume, progress
        )
    if tasks or methods:
        raise OnlookerError(f"--tasks and --methods are for {GORDON}, and not for {name}.")
    if name == GPU:
        refuse_flags(name, steps=steps, motions=motions or None, resume=resume or None)
        return bench_gpu(out, minutes, episodes, seed, device, progress)
    if name in SPEEDS:
        refuse_flags(name, device, minutes=minutes, motions=motions or None, resume=resume or None)
        return bench_speed(name, out, steps, against, episodes, seed, progress)
    if name == GENERATOR:
        check_flags(name, steps=steps, motions=motions)
        return bench_generator(out, minutes, episodes, seed, device, resume, progress)
    check_flags(name, steps=steps, minutes=minutes, motions=motions)
    if name == MUG:
        return bench_mug(out, steps, episodes, seed, device, resume, progress)
    return bench_track(out, motions, minutes, episodes, seed, device, resume, progress)
