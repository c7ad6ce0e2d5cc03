"""Batched rotations in torch, from operations that export to ONNX."""

import math

import torch
from torch import Tensor


def yaw_of(quat_wxyz: Tensor) -> Tensor:
    """Heading of the rotated x axis about the vertical."""
    w, x, y, z = quat_wxyz.unbind(-1)
    return torch.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def yaw_quat(yaw: Tensor) -> Tensor:
    zero = torch.zeros_like(yaw)
    return torch.stack([torch.cos(yaw / 2), zero, zero, torch.sin(yaw / 2)], -1)


def downward_quat(yaw: Tensor) -> Tensor:
    """The orientation whose z axis points down and whose x axis has this heading."""
    zero = torch.zeros_like(yaw)
    return torch.stack([zero, torch.cos(yaw / 2), torch.sin(yaw / 2), zero], -1)


def turn(vector: Tensor, yaw: Tensor) -> Tensor:
    """Rotate vectors (..., 3) about the vertical."""
    x, y, z = vector.unbind(-1)
    cos, sin = torch.cos(yaw), torch.sin(yaw)
    turned_x = cos * x - sin * y
    return torch.stack([turned_x, sin * x + cos * y, z.expand_as(turned_x)], -1)


def wrap(angle: Tensor, period: Tensor | float = 2 * math.pi) -> Tensor:
    """The equivalent angle nearest zero."""
    return angle - period * torch.round(angle / period)


def quat_multiply(a: Tensor, b: Tensor) -> Tensor:
    aw, av, bw, bv = a[..., :1], a[..., 1:], b[..., :1], b[..., 1:]
    scalar = aw * bw - (av * bv).sum(-1, keepdim=True)
    return torch.cat([scalar, aw * bv + bw * av + torch.linalg.cross(av, bv)], -1)


def quat_inverse(quat_wxyz: Tensor) -> Tensor:
    return torch.cat([quat_wxyz[..., :1], -quat_wxyz[..., 1:]], -1)


def quat_from_rotvec(rotvec: Tensor) -> Tensor:
    half = rotvec.norm(dim=-1, keepdim=True) / 2
    return torch.cat([torch.cos(half), rotvec * torch.sinc(half / math.pi) / 2], -1)


def turn_towards(start: Tensor, goal: Tensor, max_angle: float) -> Tensor:
    """Go from one orientation to another the short way, by at most `max_angle`."""
    dot = (start * goal).sum(-1, keepdim=True)
    across = torch.where(dot < 0, -goal, goal) - dot.abs() * start
    sine = across.norm(dim=-1, keepdim=True)
    half = torch.atan2(sine, dot.abs()).clamp(max=max_angle / 2)
    turned = start * torch.cos(half) + across * torch.sin(half) / sine.clamp(min=1e-9)
    return turned / turned.norm(dim=-1, keepdim=True)


def limit_length(vector: Tensor, length: float) -> Tensor:
    return vector * (length / vector.norm(dim=-1, keepdim=True).clamp(min=length))


def axes_of(quat_wxyz: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where a rotation takes the x, y and z axes."""
    w, x, y, z = quat_wxyz.unbind(-1)
    return (
        torch.stack([1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)], -1),
        torch.stack([2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)], -1),
        torch.stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)], -1),
    )


def rotate(vector: Tensor, quat_wxyz: Tensor) -> Tensor:
    return (torch.stack(axes_of(quat_wxyz), -1) * vector[..., None, :]).sum(-1)
