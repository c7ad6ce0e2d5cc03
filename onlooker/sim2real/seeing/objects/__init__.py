"""The objects files of the simulated tasks, and the choice between those and the user's."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.perception.live.things import Thing, read_things


def things_for(
    task: str, path: Path | None = None, wanted: Sequence[str] = ()
) -> tuple[Thing, ...]:
    """Those in `path`, or else those of a simulated task. None of `wanted` may be missing."""
    bundled = {file.stem: file for file in Path(__file__).parent.glob("*.toml")}
    if not (path := path or bundled.get(task)):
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
