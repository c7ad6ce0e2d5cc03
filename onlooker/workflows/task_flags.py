"""The flags that only one task takes."""

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import MUG, TRACK

_OWNERS = dict.fromkeys(("mugs", "rig", "report", "steps"), MUG)
_OWNERS |= dict.fromkeys(("motions", "model", "without_odometry", "minutes"), TRACK)


def check_flags(task: str, **flags: object) -> None:
    for flag, value in flags.items():
        if value and _OWNERS[flag] != task:
            raise OnlookerError(
                f"--{flag.replace('_', '-')} is for {_OWNERS[flag]}, and not for {task}. Drop it."
            )
