"""`record --ros`: demonstrations from a camera's topics."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.envs.tasks import make_task
from onlooker.perception.store import check_destination, episode_count
from onlooker.policies.seeds import check_seed
from onlooker.sim2real.launching.description import Arguments
from onlooker.sim2real.launching.runner import run_launch
from onlooker.sim2real.recording import launch
from onlooker.workflows.record import RecordResult

_LOGS = ".logs"


def record_from_ros(
    task: str | None,
    out: Path,
    *,
    sim: bool = False,
    episodes: int = 0,
    rig: Path | None = None,
    params: Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> RecordResult:
    """Add demonstrations to `out` until `episodes` are saved or, with 0, until Ctrl-C."""
    check_seed(seed)
    if episodes < 0:
        raise OnlookerError(f"--episodes is {episodes}. Ask for at least 1, or leave it out.")
    if sim and task:
        make_task(task)
    if rig:
        read_rig(rig, Rig())
    arguments = Arguments(
        out.absolute(),
        sim,
        task=task or "",
        rig=rig.absolute() if rig else None,
        params=params,
        episodes=episodes,
        seed=seed,
    )
    processes = launch.record(arguments)
    check_destination(out, task)
    before = episode_count(out)

    def watch() -> None:
        if episodes:
            saved = episode_count(out) - before
            progress("record", saved / episodes, f"{saved} of {episodes} demonstrations")

    run_launch(processes, arguments, watch, logs=arguments.out / _LOGS)
    watch()
    return RecordResult(episode_count(out) - before, episode_count(out), out)
