"""The tasks, by name. A task's module is imported only when it is asked for."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from onlooker.core.errors import OnlookerError

if TYPE_CHECKING:
    from onlooker.envs.task import Task

TASKS = {"drawer": "onlooker.envs.tasks.drawer:Drawer"}
"""Those that are taught by demonstration."""
MUG, TRACK = "mug", "track"
MUG_DESCRIPTION = "Lift any mug by its handle, from depth (`onlooker train mug`)"


def make_task(name: str) -> Task:
    if name == MUG:
        raise OnlookerError(f"{MUG} needs no demonstrations. Run `onlooker train {MUG}`.")
    if name not in TASKS:
        names = ", ".join([*TASKS, MUG])
        raise OnlookerError(f"There is no task {name!r}. Choose one of: {names}.")
    task: Task = resolve_name(TASKS[name])()
    return task
