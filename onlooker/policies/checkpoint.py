"""A whole training state in one safetensors file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.optim import Optimizer

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, check_version
from onlooker.core.parsing import MALFORMED

FORMAT_VERSION = 1
_REMEDY = "Restore it from a copy, or delete it to train anew."

Parts = dict[str, dict[str, Tensor]]


def save_checkpoint(path: Path, parts: Parts, notes: dict[str, Any]) -> None:
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().clone().contiguous()
        for part, named in parts.items()
        for name, tensor in named.items()
    }
    metadata = {"onlooker": json.dumps({"format_version": FORMAT_VERSION, **notes})}
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, metadata))


def load_checkpoint(
    path: Path, layout: list[tuple[str, int]] | None = None, remedy: str = _REMEDY
) -> tuple[Parts, dict[str, Any]]:
    """Read a checkpoint, unless its networks were fed other terms than `layout` names."""
    parts: Parts = {}
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["onlooker"])
            check_version(path, notes["format_version"], FORMAT_VERSION)
            for key in list(file.keys()):
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key)
        saved = [(name, width) for name, width in notes["layout"]]
    except (*MALFORMED, SafetensorError) as error:
        raise OnlookerError(f"{path} cannot be read ({error}). {remedy}") from error
    if layout is not None and saved != layout:
        was = [
            name for at, (name, width) in enumerate(saved) if layout[at : at + 1] != [(name, width)]
        ]
        now = [
            name for at, (name, width) in enumerate(layout) if saved[at : at + 1] != [(name, width)]
        ]
        raise OnlookerError(
            f"{path} was trained on other observations: it has {was} where this run has {now}. "
            "Resume with the demonstrations and the version of Onlooker that it was trained with, "
            "or choose another --out."
        )
    return parts, notes


@contextmanager
def restoring(path: Path) -> Iterator[None]:
    """Round the use of a checkpoint's contents, which may be another training's."""
    try:
        yield
    except (*MALFORMED, RuntimeError) as error:
        raise OnlookerError(f"{path} does not fit this run ({error!r}). {_REMEDY}") from error


def optimizer_tensors(optimizer: Optimizer) -> dict[str, Tensor]:
    state = optimizer.state_dict()["state"]
    return {f"{at}.{name}": value for at in state for name, value in state[at].items()}


def load_optimizer_tensors(optimizer: Optimizer, tensors: dict[str, Tensor]) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        at, name = key.split(".")
        state.setdefault(int(at), {})[name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
