"""Supervised training within a number of steps and of seconds, resumed from its checkpoint."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core.progress import Progress, silent
from onlooker.policies.checkpoint import (
    load_checkpoint,
    load_optimizer_tensors,
    optimizer_tensors,
    restoring,
    save_checkpoint,
)
from onlooker.policies.networks import seeded
from onlooker.policies.training import interrupt_deferred

_CHECKPOINT_SECONDS = 30.0
_WARM_UP_STEPS, _AT_FULL_RATE = 50, 0.4


@dataclass(frozen=True)
class Job:
    """One part's training."""

    name: str
    checkpoint: Path
    seconds: float = float("inf")
    """For all calls together."""
    seed: int = 0
    device: str = "cpu"
    progress: Progress = silent

    def part(self, name: str, share: float) -> "Job":
        """For one of several networks, with its share of the time."""
        path = self.checkpoint.with_stem(f"{self.checkpoint.stem}-{name}")
        title = f"{self.name}: {name}"
        return replace(self, name=title, checkpoint=path, seconds=share * self.seconds)


def fit(
    model: nn.Module,
    loss_of: Callable[[np.random.Generator], Tensor],
    job: Job,
    steps: int,
    rate: float,
    weight_decay: float = 0.01,
) -> None:
    """The rate falls to zero by whichever limit comes first. A finished job is only loaded.

    Each step's random numbers depend on the seed and its number alone.
    """
    trained = {name: part for name, part in model.named_parameters() if part.requires_grad}
    frozen = {name for name, _ in model.named_parameters(remove_duplicate=False)} - trained.keys()
    optimizer = torch.optim.AdamW(
        trained.values(), betas=(0.9, 0.98), weight_decay=weight_decay, fused=True
    )
    layout = [(name, part.numel()) for name, part in trained.items()]
    step, earlier, done = 0, 0.0, 0.0
    if job.checkpoint.exists():
        parts, notes = load_checkpoint(job.checkpoint, layout)
        with restoring(job.checkpoint):
            model.load_state_dict(parts["model"], strict=False)
            load_optimizer_tensors(optimizer, parts.get("optimizer", {}))
            step, earlier, done = notes["step"], notes["seconds"], notes["done"]
    began = saved_at = time.monotonic()

    def save() -> None:
        kept = {name: part for name, part in model.state_dict().items() if name not in frozen}
        parts = {"model": kept} | ({"optimizer": optimizer_tensors(optimizer)} if done < 1 else {})
        seconds = earlier + time.monotonic() - began
        job.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        save_checkpoint(
            job.checkpoint,
            parts,
            {"layout": layout, "step": step, "seconds": seconds, "done": done},
        )

    model.train()
    while done < 1:
        scale = min((step + 1) / _WARM_UP_STEPS, (1 - done) / (1 - _AT_FULL_RATE), 1)
        rng = np.random.default_rng([job.seed, step])
        try:
            with interrupt_deferred():
                model.zero_grad()
                with seeded(int(rng.integers(2**63))):
                    loss = loss_of(rng)
                loss.backward()  # type: ignore[no-untyped-call]
                if nn.utils.clip_grad_norm_(trained.values(), 1.0).isfinite():
                    optimizer.param_groups[0]["lr"] = rate * scale
                    optimizer.step()
                step, now = step + 1, time.monotonic()
                done = min(max(step / steps, (earlier + now - began) / max(job.seconds, 1e-9)), 1)
            job.progress(job.name, done, f"step {step:,}, loss {loss.item():.3g}")
        except KeyboardInterrupt:
            save()
            raise
        if done == 1 or now > saved_at + _CHECKPOINT_SECONDS:
            save()
            saved_at = now
    model.eval()


def is_finished(job: Job) -> bool:
    """So that a caller need not prepare the data of a job that is done."""
    return job.checkpoint.exists() and load_checkpoint(job.checkpoint)[1]["done"] == 1


def has_fast_halves(device: str) -> bool:
    return device != "cpu" or bool(torch.cpu._is_avx512_bf16_supported())


def fast_products(device: str) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it. Elsewhere that would be slower."""
    return torch.autocast(torch.device(device).type, torch.bfloat16, has_fast_halves(device))
