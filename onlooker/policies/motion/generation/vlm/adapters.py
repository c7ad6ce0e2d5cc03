"""LoRA on a decoder's attention, kept outside the decoder so that it is saved alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

_RANK, _GAIN = 8, 2.0


class Adapters(nn.ModuleList):
    def __init__(self, decoder: nn.Module) -> None:
        super().__init__(_Adapter(layer) for layer in _adapted(decoder))

    @contextmanager
    def beside(self, decoder: nn.Module) -> Iterator[None]:
        """For training: no gradient of a whole weight is ever formed."""
        with ExitStack() as hooks:
            for layer, adapter in self._pairs(decoder):
                hooks.enter_context(layer.register_forward_hook(adapter))
            yield

    @contextmanager
    def merged(self, decoder: nn.Module) -> Iterator[None]:
        """For sampling: the many small passes cost what the plain decoder's do."""
        with ExitStack() as undo:
            for layer, adapter in self._pairs(decoder):
                undo.callback(setattr, layer, "weight", layer.weight)
                layer.weight = nn.Parameter(adapter.added_to(layer.weight), requires_grad=False)
            yield

    def _pairs(self, decoder: nn.Module) -> Iterator[tuple[nn.Linear, Any]]:
        return zip(_adapted(decoder), self, strict=True)


class _Adapter(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(_RANK, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, _RANK))

    def forward(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        down, up = self.down.to(output.dtype), (_GAIN * self.up).to(output.dtype)
        return output + linear(linear(inputs[0], down), up)

    def added_to(self, weight: Tensor) -> Tensor:
        return weight.addmm(self.up.to(weight.dtype), self.down.to(weight.dtype), alpha=_GAIN)


def _adapted(decoder: nn.Module) -> list[nn.Linear]:
    return [
        layer
        for name, layer in decoder.named_modules()
        if isinstance(layer, nn.Linear) and ("attn" in name or "attention" in name)
    ]
