"""Where taught tasks are shown, practised and judged. Each venue is imported when asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import MANISKILL, REGIONS

if TYPE_CHECKING:
    from onlooker.workflows.run_folder import RunConfig
    from onlooker.workflows.venues.venue import Venue


def venue_for(task: str, variant: str | None = None) -> Venue:
    if task == REGIONS:
        from onlooker.workflows.venues.regions import RegionsVenue

        return RegionsVenue(variant)
    if variant is not None:
        raise OnlookerError(f"--variant is for {REGIONS}, and not for {task}. Drop it.")
    if task.startswith(MANISKILL):
        from onlooker.workflows.venues.maniskill import ManiSkillVenue

        return ManiSkillVenue(task.removeprefix(MANISKILL))
    from onlooker.workflows.venues.table import TableVenue

    return TableVenue(task)


def venue_of(config: RunConfig) -> Venue:
    return venue_for(config.task, config.inputs.get("variant"))
