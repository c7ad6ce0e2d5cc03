"""Where the pretrained vision models run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onlooker.core.errors import OnlookerError

if TYPE_CHECKING:
    import torch


def torch_device(name: str) -> torch.device:
    import torch

    has_gpu = torch.cuda.is_available()
    if name == "auto":
        return torch.device("cuda" if has_gpu else "cpu")
    if name not in (("cpu", "cuda") if has_gpu else ("cpu",)):
        raise OnlookerError(f"Device {name!r} is not available here. Use --device auto or cpu.")
    return torch.device(name)
