"""The tasks, by name. A task's module is imported only when it is asked for."""

from __future__ import annotations

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from onlooker.core.errands import ALL_ERRANDS
from onlooker.core.errors import OnlookerError

if TYPE_CHECKING:
    from onlooker.envs.task import Task

TASKS = {
    "drawer": "onlooker.envs.tasks.drawer:Drawer",
    "umbrella": "onlooker.envs.tasks.umbrella:Umbrella",
    "rubbish": "onlooker.envs.tasks.rubbish:Rubbish",
    "shoes-in": "onlooker.envs.tasks.shoes:ShoesIn",
    "shoes-out": "onlooker.envs.tasks.shoes:ShoesOut",
    "empty-container": "onlooker.envs.tasks.empty_container:EmptyContainer",
}
"""Onlooker's own that a Panda is taught by demonstration."""
REGIONS = "match-regions"
"""Taught too, to a robot that drives in a plane."""
MANISKILL = "maniskill:"
"""Before the ID of a ManiSkill scene."""
OWN = "own"
"""The user's, in a scene that is rebuilt from their demonstrations."""
MUG, TRACK = "mug", "track"
WRITTEN = {
    MUG: "Lift any mug by its handle, from depth (`onlooker train mug`)",
    TRACK: "Follow any motion on the G1, in the world frame (`onlooker train track`)",
    "g1-avoid": "Walk round obstacles to the mat that a sentence names, from the G1's camera",
    "g1-kick": "Walk up to the ball that a sentence names, and kick it",
    "g1-sit": "Walk up to the seat that a sentence names, turn round and sit down",
    "g1-box": "Lift the box that a sentence names, carry it and set it on another table",
    ALL_ERRANDS: "All four of those, with one policy",
}
"""Descriptions of those that have a written reward."""
ENTRY_POINTS = "onlooker.tasks"


def table_tasks() -> dict[str, str]:
    """`TASKS`, and those that other packages add. None of these can replace one of ours."""
    taken = {*TASKS, *WRITTEN, REGIONS, OWN}
    added = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    return TASKS | {name: added[name] for name in sorted(added.keys() - taken)}


def check_named(name: str | None) -> None:
    """A run's task may be `OWN`, but a user cannot ask for it by name."""
    if name == OWN:
        raise OnlookerError(
            "Your own task comes from recordings. Run `onlooker teach --demos DIR`."
        )


def make_task(name: str) -> Task:
    """A task for the Panda at its table."""
    if name in WRITTEN:
        raise OnlookerError(f"{name} needs no demonstrations. Run `onlooker train {name}`.")
    check_named(name)
    if name == REGIONS or name.startswith(MANISKILL):
        raise OnlookerError(
            f"{name} is not on Onlooker's Panda, which this needs. Choose one of: "
            f"{', '.join(table_tasks())}."
        )
    if name in TASKS:
        task: Task = resolve_name(TASKS[name])()
        return task
    known = table_tasks()
    if name not in known:
        names = ", ".join([*known, REGIONS, *WRITTEN, f"{MANISKILL}ID"])
        raise OnlookerError(f"There is no task {name!r}. Choose one of: {names}.")
    return _added_task(name, known[name])


def _added_task(name: str, source: str) -> Task:
    from onlooker.envs.task import Task

    remedy = "Mend or uninstall the package that adds it."
    try:
        task = resolve_name(source)()
    except Exception as error:  # Another package's code may raise anything.
        raise OnlookerError(f"{name} ({source}) cannot be loaded: {error!r}. {remedy}") from error
    if not isinstance(task, Task):
        raise OnlookerError(f"{name} ({source}) is no subclass of Task. {remedy}")
    task.name = name
    return task
