"""Fuses a function's small tensor operations, where that repays the time spent compiling."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def can_fuse() -> bool:
    """`torch.compile` needs a C++ compiler."""
    return shutil.which(os.environ.get("CXX", "c++")) is not None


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
