"""Named tensors that travel as one row of numbers per world."""

from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

Shapes = dict[str, tuple[int, ...]]


@dataclass
class Packed:
    """A field is one number per world unless `shapes` says otherwise."""

    @staticmethod
    def shapes() -> Shapes:
        return {}

    @classmethod
    def layout(cls, *counts: int) -> Shapes:
        shapes = cls.shapes(*counts)
        return {field.name: shapes.get(field.name, ()) for field in fields(cls)}

    @classmethod
    def width(cls, *counts: int) -> int:
        return sum(torch.Size(shape).numel() for shape in cls.layout(*counts).values())

    @classmethod
    def unpack(cls, state: Tensor, *counts: int) -> Self:
        shapes = [torch.Size(shape) for shape in cls.layout(*counts).values()]
        parts = state.split([shape.numel() for shape in shapes], 1)
        return cls(*[part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)])

    def pack(self) -> Tensor:
        parts = [getattr(self, field.name) for field in fields(self)]
        return torch.cat([part.reshape(part.shape[0], -1) for part in parts], 1)
