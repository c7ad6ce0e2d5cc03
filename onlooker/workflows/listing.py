"""`list`: what comes with Onlooker."""

from dataclasses import dataclass
from pathlib import Path

from onlooker.envs.tasks import TASKS, WRITTEN, make_task
from onlooker.policies.library import bundled_policies


@dataclass(frozen=True)
class Listing:
    tasks: dict[str, str]
    """Descriptions, by name."""
    policies: dict[str, Path]


def list_available() -> Listing:
    taught = {name: make_task(name).description for name in TASKS}
    return Listing(taught | WRITTEN, bundled_policies())
