"""What the processes of one `torchrun` share while they train one policy.

Every process must make the same calls in the same order. In a process that has joined no team,
each call changes nothing.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.envs.physics.replay import between_graphs

# The others wait while the leader learns a reward or converts motions. A death is seen at once.
_PATIENCE = timedelta(days=1)


class TeamBroken(OnlookerError):
    pass


@dataclass
class _Place:
    rank: int = 0
    size: int = 1
    summoned: bool = False


_place = _Place()


def rank() -> int:
    return _place.rank


def size() -> int:
    return _place.size


def leads() -> bool:
    """Only the leader writes files."""
    return _place.rank == 0


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Join the processes that torchrun's variables describe, each on a GPU of its own."""
    global _place
    if device == "cuda":
        processes, gpus = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if processes > gpus:
            raise OnlookerError(
                f"This machine has {gpus} GPUs for {processes} processes. Give torchrun "
                "--nproc-per-node gpu, or use --device cpu."
            )
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("cpu:gloo,cuda:nccl" if device == "cuda" else "gloo", timeout=_PATIENCE)
    _place = _Place(dist.get_rank(), dist.get_world_size())
    try:
        yield
    finally:
        with suppress(TeamBroken):
            summon(None)
        _place = _Place()
        dist.destroy_process_group()


def summon(run: Path | None) -> None:
    """The leader tells the others, once, which run to train in, or that there is none."""
    if size() > 1 and leads() and not _place.summoned:
        _place.summoned = True
        _exchange(dist.broadcast_object_list, [run and run.resolve()], src=0)


def await_summons() -> Path | None:
    message: list[Path | None] = [None]
    _exchange(dist.broadcast_object_list, message, src=0)
    return message[0]


def summed(values: Tensor) -> Tensor:
    """The sum over the team. It may be called in a function that is replayed as graphs."""
    if size() == 1:
        return values
    total = values.clone(memory_format=torch.contiguous_format)
    between_graphs(lambda: _exchange(dist.all_reduce, total))
    return total


def average_in_place(tensors: Sequence[Tensor]) -> None:
    if size() > 1:
        mean = summed(torch.cat([tensor.flatten() for tensor in tensors])) / size()
        for tensor, part in zip(tensors, mean.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


def least(*numbers: int) -> list[int]:
    """Each number's minimum over the team."""
    if size() == 1:
        return list(numbers)
    smallest = torch.tensor(numbers, dtype=torch.long)
    _exchange(dist.all_reduce, smallest, op=dist.ReduceOp.MIN)
    return smallest.tolist()


def copy_leaders(tensors: Iterable[Tensor]) -> None:
    """Overwrite these with the leader's."""
    for tensor in tensors if size() > 1 else ():
        sent = tensor.contiguous()
        _exchange(dist.broadcast, sent, src=0)
        tensor.copy_(sent)


def _exchange(collective: Callable[..., Any], content: object, **options: object) -> None:
    try:
        collective(content, **options)
    except RuntimeError as error:
        raise TeamBroken(
            f"Another process of this training has stopped ({error}). Look for its own message, "
            "and carry on with --resume."
        ) from error
