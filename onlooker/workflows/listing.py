"""`list`: what comes with Onlooker."""

from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.envs.tasks import MANISKILL, REGIONS, WRITTEN, make_task, table_tasks
from onlooker.policies.library import bundled_policies


@dataclass(frozen=True)
class Listing:
    tasks: dict[str, str]
    """Descriptions, by name."""
    policies: dict[str, Path]


def list_available() -> Listing:
    taught = {name: _description(name) for name in table_tasks()}
    taught[REGIONS] = "Push the blocks of a region's colour into it, and no others"
    taught[f"{MANISKILL}ID"] = "A scene of ManiSkill 3, such as PushCube-v1"
    return Listing(taught | WRITTEN, bundled_policies())


def _description(name: str) -> str:
    """One package's broken task must not hide the others."""
    try:
        return make_task(name).description
    except OnlookerError as error:
        return str(error)
