"""`record`: demonstrations by a script, by teleoperation, from a camera or from ROS 2."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.workflows.record_result import RecordResult

_SCRIPT = "a script"
_GOES_WITH = {
    "--variant": (_SCRIPT,),
    "--depth": (_SCRIPT, "--teleop"),
    "--objects": ("--camera",),
    "--lens": ("--camera",),
    "--rig": ("--camera", "--teleop", "--ros"),
    "--sim": ("--ros",),
    "--params": ("--ros",),
}
_SCRIPTED_EPISODES = 25


def record(
    task: str | None,
    out: Path,
    *,
    episodes: int | None = None,
    teleop: bool = False,
    camera: str | None = None,
    ros: bool = False,
    depth: bool = False,
    objects: Sequence[str] = (),
    lens: Path | None = None,
    sim: bool = False,
    rig: Path | None = None,
    params: Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8080,
    variant: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> RecordResult:
    """Add demonstrations to `out`. Without `episodes`, a script shows 25 and you until you quit.

    Each kind imports its own libraries: a robot's computer has no simulator, and a server no GL.
    """
    kinds = {"--teleop": teleop, "--camera": camera is not None, "--ros": ros}
    flags = {"--depth": depth, "--objects": objects, "--lens": lens, "--rig": rig}
    _check_flags(kinds, flags | {"--sim": sim, "--params": params, "--variant": variant})
    if ros:
        from onlooker.workflows.record_ros import record_from_ros

        count = episodes or 0
        return record_from_ros(
            task, out, sim=sim, episodes=count, rig=rig, params=params, seed=seed, progress=progress
        )
    if episodes is not None and episodes < 1:
        raise OnlookerError(f"--episodes is {episodes}. Ask for at least 1.")
    if camera is not None:
        if task is not None:
            raise OnlookerError(
                f"--camera records your own task, not {task!r}. Drop the name, or use --teleop."
            )
        from onlooker.workflows.demonstrating.camera import camera_feed
        from onlooker.workflows.demonstrating.sitting import record_live

        with camera_feed(camera, objects, lens, rig) as feed:
            return record_live(feed, out, episodes, host, port, progress)
    if task is None:
        raise OnlookerError(
            "Name a task from `onlooker list`, or record your own with --camera or --ros."
        )
    if teleop:
        from onlooker.workflows.demonstrating.sitting import record_live
        from onlooker.workflows.demonstrating.teleoperation import Teleoperation

        simulated = Teleoperation(task, out, rig, seed, depth)
        return record_live(simulated, out, episodes, host, port, progress)
    from onlooker.workflows.record import record as scripted

    count = episodes or _SCRIPTED_EPISODES
    return scripted(
        task, out, episodes=count, seed=seed, depth=depth, variant=variant, progress=progress
    )


def _check_flags(kinds: dict[str, bool], flags: dict[str, object]) -> None:
    kind, *others = [name for name in kinds if kinds[name]] or [_SCRIPT]
    if others:
        raise OnlookerError(f"{kind} and {others[0]} are both given. Keep one.")
    for flag, value in flags.items():
        if value and kind not in _GOES_WITH[flag]:
            raise OnlookerError(
                f"{flag} goes with {' or '.join(_GOES_WITH[flag])}, and not with {kind}. Drop it, "
                "or change how you record."
            )
