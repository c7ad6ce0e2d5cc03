"""The flags that only some tasks take."""

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import MUG, OWN, TASKS, TRACK

_OWNERS: dict[str, tuple[str, ...]] = {"rig": (*TASKS, OWN, MUG, TRACK)}
_OWNERS |= dict.fromkeys(("mugs", "report", "steps"), (MUG,))
_OWNERS |= dict.fromkeys(("motions", "model", "without_odometry", "minutes"), (TRACK,))


def check_flags(task: str, **flags: object) -> None:
    for flag, value in flags.items():
        if value and task not in _OWNERS[flag]:
            owners = ", ".join(_OWNERS[flag])
            raise OnlookerError(
                f"--{flag.replace('_', '-')} is for {owners}, and not for {task}. Drop it."
            )
