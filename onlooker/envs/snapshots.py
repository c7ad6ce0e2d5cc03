"""Each world's whole state as one row, which can be put in any world."""

from collections.abc import Sequence

import torch
from torch import Tensor


def state_rows(state: Sequence[Tensor]) -> Tensor:
    """In the number type of the first part."""
    return torch.cat([part.reshape(len(part), -1).to(state[0].dtype) for part in state], 1)


def put_rows(state: Sequence[Tensor], mask: Tensor, rows: Tensor) -> None:
    merged = torch.where(mask[:, None], rows, state_rows(state))
    widths = [part[0].numel() for part in state]
    for part, values in zip(state, merged.split(widths, 1), strict=True):
        part.copy_(values.reshape(part.shape))
