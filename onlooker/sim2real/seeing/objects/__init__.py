"""The objects files of the simulated tasks, and the choice between those and the user's."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.perception.live.things import Thing, read_things, things_from
from onlooker.runtime.policy import Policy


def bundled_objects_file(task: str) -> Path | None:
    return {file.stem: file for file in Path(__file__).parent.glob("*.toml")}.get(task)


def things_of_policy(policy: Policy, path: Path | None = None) -> tuple[Thing, ...]:
    """A policy that was taught from RGB-D recordings carries the objects that were found."""
    if path is None and policy.metadata.get("things"):
        return things_from(policy.metadata["things"], policy.path)
    return things_for(policy.task, path, policy.metadata["objects"])


def things_for(
    task: str, path: Path | None = None, wanted: Sequence[str] = ()
) -> tuple[Thing, ...]:
    """Those in `path`, or else those of a simulated task. None of `wanted` may be missing."""
    if not (path := path or bundled_objects_file(task)):
        raise OnlookerError(
            f"No objects file comes with the task {task!r}. Write one with the size and colours of "
            f"{', '.join(wanted) or 'each object'}, and give it as the perception node's `objects`."
        )
    things = read_things(path)
    if missing := [name for name in wanted if name not in {thing.name for thing in things}]:
        raise OnlookerError(
            f"{path} lacks {', '.join(missing)}, which the policy needs. Add a section for each."
        )
    return things
