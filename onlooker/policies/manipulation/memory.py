"""All that a staged policy carries from one step to the next. Zeros start an episode."""

from __future__ import annotations

from dataclasses import dataclass, fields

import torch
from torch import Tensor

LET_GO, TRAVEL, LEARNED, FINISHED = 0, 1, 2, 3


@dataclass
class Memory:
    started: Tensor
    stage: Tensor
    """One past the last stage while the hand withdraws at the end."""
    phase: Tensor
    phase_steps: Tensor
    settled: Tensor
    """A running mean of whether the stage's object is at its goal and at rest."""
    progress: Tensor
    grasping: Tensor
    gripper_wait: Tensor
    """Steps until the gripper takes another command."""
    opening: Tensor
    hand_yaw: Tensor
    hand_position: Tensor
    hand_motion: Tensor
    """The last step's change of position and heading."""
    last_action: Tensor
    centers: Tensor
    """Filtered, as are the sizes and headings."""
    sizes: Tensor
    yaws: Tensor

    @staticmethod
    def layout(objects: int) -> dict[str, tuple[int, ...]]:
        vectors = {
            "hand_position": (3,),
            "hand_motion": (4,),
            "last_action": (4,),
            "centers": (objects, 3),
            "sizes": (objects, 3),
            "yaws": (objects,),
        }
        return {field.name: vectors.get(field.name, ()) for field in fields(Memory)}

    @staticmethod
    def width(objects: int) -> int:
        return sum(torch.Size(shape).numel() for shape in Memory.layout(objects).values())

    @staticmethod
    def unpack(state: Tensor, objects: int) -> Memory:
        shapes = [torch.Size(shape) for shape in Memory.layout(objects).values()]
        parts = state.split([shape.numel() for shape in shapes], 1)
        return Memory(*[p.reshape(-1, *shape) for p, shape in zip(parts, shapes, strict=True)])

    def pack(self) -> Tensor:
        parts = [getattr(self, field.name) for field in fields(self)]
        return torch.cat([part.reshape(part.shape[0], -1) for part in parts], 1)
