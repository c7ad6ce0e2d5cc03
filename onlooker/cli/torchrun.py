"""Under `torchrun` the first process runs the command, and the others help it to train."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onlooker.cli import flags
from onlooker.core.errors import OnlookerError


def follows() -> bool:
    return _one_of_several() and os.environ["RANK"] != "0"


@contextmanager
def leading(command: flags.Command) -> Iterator[None]:
    if not _one_of_several():
        yield
        return
    if not isinstance(command, flags.Training):
        raise OnlookerError(
            "Only `teach` and `train` can be shared between processes. Run this command without "
            "torchrun."
        )
    from onlooker.policies import team
    from onlooker.policies.devices import resolve_device

    with team.joined(resolve_device(command.device)):
        yield


def follow(command: flags.Command) -> None:
    """A follower that failed would have torchrun kill the leader before it has said why."""
    if not isinstance(command, flags.Training):
        return
    with suppress(KeyboardInterrupt):
        from onlooker.policies import team
        from onlooker.policies.devices import resolve_device
        from onlooker.workflows import following

        device = resolve_device(command.device)
        with suppress(team.TeamBroken), team.joined(device):
            following.follow(device, command.minutes)


def _one_of_several() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"
