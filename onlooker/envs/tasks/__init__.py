"""The tasks, by name. A task's module is imported only when it is asked for."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from onlooker.core.errors import OnlookerError

if TYPE_CHECKING:
    from onlooker.envs.task import Task

TASKS = {"drawer": "onlooker.envs.tasks.drawer:Drawer"}
"""Those that are taught by demonstration."""
OWN = "own"
"""The user's, in a scene that is rebuilt from their demonstrations."""
MUG, TRACK = "mug", "track"
WRITTEN = {
    MUG: "Lift any mug by its handle, from depth (`onlooker train mug`)",
    TRACK: "Follow any motion on the G1, in the world frame (`onlooker train track`)",
}
"""Descriptions of those that have a written reward."""


def make_task(name: str) -> Task:
    if name in WRITTEN:
        raise OnlookerError(f"{name} needs no demonstrations. Run `onlooker train {name}`.")
    if name == OWN:
        raise OnlookerError(
            "Your own task comes from recordings. Run `onlooker teach --demos DIR`."
        )
    if name not in TASKS:
        names = ", ".join([*TASKS, *WRITTEN])
        raise OnlookerError(f"There is no task {name!r}. Choose one of: {names}.")
    task: Task = resolve_name(TASKS[name])()
    return task
