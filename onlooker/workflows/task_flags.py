"""The flags that only some tasks take."""

from onlooker.core.errands import ERRANDS
from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import MUG, OWN, REGIONS, TRACK, table_tasks


def check_flags(task: str, **flags: object) -> None:
    for flag in (flag for flag, value in flags.items() if value):
        if task not in (owners := _owners(flag)):
            raise OnlookerError(
                f"--{flag.replace('_', '-')} is for {', '.join(owners)}, and not for {task}. "
                "Drop it."
            )


def _owners(flag: str) -> tuple[str, ...]:
    at_table = tuple(table_tasks())
    owners = {
        "rig": (*at_table, OWN, MUG, TRACK, *ERRANDS),
        "objects_file": (*at_table, OWN),
        "depth": at_table,
        "method": (*at_table, REGIONS),
        "variant": (REGIONS, *ERRANDS),
        **dict.fromkeys(("clips", "base"), tuple(ERRANDS)),
        **dict.fromkeys(("mugs", "report", "steps"), (MUG,)),
        **dict.fromkeys(("motions", "model", "without_odometry", "minutes"), (TRACK,)),
    }
    return owners[flag]
