"""The boxes of a ManiSkill scene's objects, in the robot's base frame."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from onlooker.core.rotations import quat_of
from onlooker.core.scene_graph import Node
from onlooker.envs.maniskill.instance import Prop
from onlooker.envs.rotations import axes_of, quat_inverse, quat_multiply, rotate


class Boxes:
    """Of the objects that all worlds have. Look-alikes take the first one's name as their label."""

    def __init__(self, worlds: Sequence[Mapping[str, Prop]], device: torch.device) -> None:
        names = [name for name in worlds[0] if all(name in world for world in worlds)]
        shapes = [[world[name].shape for name in names] for world in worlds]
        looks = [[shape.looks for shape in column] for column in zip(*shapes, strict=True)]
        self.nodes = tuple(
            Node(name, names[looks.index(look)]) for name, look in zip(names, looks, strict=True)
        )

        def table(field: str, *tail: int) -> Tensor:
            values = np.array([[getattr(shape, field) for shape in row] for row in shapes], float)
            return torch.tensor(values, device=device).float().view(len(worlds), len(names), *tail)

        self._center, self._size = table("center", 3), table("size", 3)
        self._is_ball = table("is_ball", 1) > 0
        # The six ways to rename a box's axes so that +x, +y, +z, -x, -y or -z becomes z.
        frames = [
            np.roll(np.eye(3), -1 - axis, 1) * (1, sign, sign)
            for sign in (1, -1)
            for axis in range(3)
        ]
        self._renamings = torch.tensor(np.array([quat_of(f) for f in frames])).float().to(device)
        self._sides = torch.tensor(np.abs(frames).argmax(1), device=device)
        self._unturned = self._renamings[2]

    def __call__(self, poses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Centres, sizes and orientations. A box's z is its most upright axis, as for a camera."""
        axes = torch.stack(axes_of(poses[..., 3:]), -1)
        center = poses[..., :3] + (axes * self._center[..., None, :]).sum(-1)
        up = torch.cat([axes[..., 2, :], -axes[..., 2, :]], -1).argmax(-1)
        quat = quat_multiply(poses[..., 3:], self._renamings[up])
        size = self._size.gather(-1, self._sides[up])
        return center, size, torch.where(self._is_ball, self._unturned, quat)


def relative_to(base: Tensor, poses: Tensor) -> Tensor:
    """Poses (worlds, bodies, 7) in the frame of `base` (worlds, 7)."""
    inverse = quat_inverse(base[:, None, 3:])
    offset = rotate(poses[..., :3] - base[:, None, :3], inverse)
    return torch.cat([offset, quat_multiply(inverse, poses[..., 3:])], -1)
