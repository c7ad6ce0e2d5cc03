"""The tasks, by name. A task's module is imported only when it is asked for."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from onlooker.core.errors import OnlookerError

if TYPE_CHECKING:
    from onlooker.envs.task import Task

TASKS = {"drawer": "onlooker.envs.tasks.drawer:Drawer"}


def make_task(name: str) -> Task:
    if name not in TASKS:
        raise OnlookerError(f"There is no task {name!r}. Choose one of: {', '.join(TASKS)}.")
    task: Task = resolve_name(TASKS[name])()
    return task
