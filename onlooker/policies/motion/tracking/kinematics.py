"""Where points on the G1's limbs are, differentiably and in few operations."""

from collections.abc import Sequence

import mujoco
import numpy as np
import torch
from torch import Tensor, nn

from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model

_SOLE_CORNERS = ((-0.05, 0.025), (-0.05, -0.025), (0.12, 0.03), (0.12, -0.03))


class Limbs(nn.Module):
    """The same `points` (P, 3) in the frames of several bodies."""

    joints: Tensor
    turns: Tensor
    offsets: Tensor
    points: Tensor

    def __init__(self, bodies: Sequence[str], points: Sequence[Sequence[float]]) -> None:
        super().__init__()
        model = g1_model()
        chains = [_up_to_pelvis(model, model.body(name).id) for name in bodies]
        shape = (max(map(len, chains)), len(chains))
        # A link's rotation is a sum of three matrices, times 1, its joint's cosine and its sine.
        turns = np.zeros((*shape, 3, 3, 3))
        joints, offsets = np.zeros(shape, int), np.zeros((*shape, 3))
        turns[:, :, 0] = np.eye(3)
        for limb, chain in enumerate(chains):
            for link, body in enumerate(chain):
                joint, fixed = model.body_jntadr[body], np.empty(9)
                mujoco.mju_quat2Mat(fixed, model.body_quat[body])
                axis = model.jnt_axis[joint]
                along = np.outer(axis, axis)
                parts = [along, np.eye(3) - along, np.cross(np.eye(3), axis)]
                turns[link, limb] = fixed.reshape(3, 3) @ parts
                offsets[link, limb] = model.body_pos[body]
                joints[link, limb] = joint - 1
        self.register_buffer("joints", torch.tensor(joints), persistent=False)
        for name, values in (
            ("turns", turns.reshape(*shape, 9, 3)),
            ("offsets", np.pad(offsets, ((0, 0), (0, 0), (0, 6)))[..., None]),
            ("points", np.tile(np.transpose(points), (len(chains), 1, 1))[..., None]),
        ):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, joint_pos: Tensor) -> Tensor:
        """(limbs, 3, P, N) in the pelvis's frame, from (N, 29). The long axis is last for speed."""
        angles = joint_pos.T[self.joints][:, :, None, None]
        points = self.points.expand(-1, -1, -1, len(joint_pos))
        shape = (len(points), 3, *points.shape[1:])
        for turn, offset, cos, sin in zip(
            self.turns, self.offsets, angles.cos(), angles.sin(), strict=True
        ):
            along, across, around = (
                torch.baddbmm(offset, turn, points.flatten(2)).view(shape).unbind(1)
            )
            points = along.addcmul(across, cos).addcmul(around, sin)
        return points


class Soles(Limbs):
    def __init__(self) -> None:
        super().__init__(g1.KEY_BODIES[3:], [(x, y, -0.035) for x, y in _SOLE_CORNERS])

    def heights(self, root_height: Tensor, up: Tensor, joint_pos: Tensor) -> Tensor:
        """(N, 8) of both soles' corners. `up` is the vertical in the pelvis's frame."""
        corners: Tensor = self(joint_pos)
        return (corners * up.T[:, None]).sum(1).flatten(0, 1).T + root_height


def _up_to_pelvis(model: mujoco.MjModel, body: int) -> list[int]:
    parent = model.body_parentid[body]
    return [body, *_up_to_pelvis(model, parent)] if parent else []
