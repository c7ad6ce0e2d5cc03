"""Fuses a function's small tensor operations, where that repays the time spent compiling."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger(__name__)


def can_fuse() -> bool:
    """On a CPU, `torch.compile` needs a working C++ compiler and Python's headers."""
    try:
        fused(lambda values: values.sin() + 1)(torch.zeros(2))
    except torch._dynamo.exc.TorchDynamoException:
        _log.warning("Training runs slower, for want of a C++ compiler or of Python's headers.")
        return False
    return True


def fused(function: Function) -> Function:
    return cast(Function, torch.compile(function, dynamic=False, fullgraph=True))


@contextmanager
def without_denormals() -> Iterator[None]:
    """A gradient that dies away over many steps ends in numbers on which a CPU is very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
