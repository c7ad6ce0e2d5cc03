"""Turns a `--device` choice into a torch device name."""

from importlib.util import find_spec

import torch

from onlooker.core.errors import OnlookerError


def resolve_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise OnlookerError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise OnlookerError(
            "PyTorch finds no CUDA GPU. Use --device cpu, or see `onlooker doctor`."
        )
    if device != "auto":
        return device
    return "cuda" if torch.cuda.is_available() and find_spec("mujoco_warp") else "cpu"
