"""Square views from the camera's own place, each turned towards one thing and without roll.

A window is (azimuth, elevation, size), where size is the tangent of half its field of view. Through
one, a thing looks the same wherever it is in the picture and however the camera leans.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from onlooker.core.camera import Camera
from onlooker.envs.rooms.camera import BODY_CAMERA as VIEW

SIDE = 64
_GREY = 128
_TO_GRID = np.diag([2 * VIEW.fx / VIEW.width, 2 * VIEW.fy / VIEW.height, 1])
_STEPS = (torch.arange(SIDE) + 0.5) * 2 / SIDE - 1
_LATTICE = torch.stack([*torch.meshgrid(_STEPS, _STEPS, indexing="xy"), torch.ones(SIDE, SIDE)])


def in_training_view(image: np.ndarray, camera: Camera) -> Tensor:
    """Bytes (3, H, W), as the body camera's lens would show it. What is missing is grey."""
    height, width = image.shape[:2]
    pixels = torch.from_numpy(image.copy()).permute(2, 0, 1)
    lens = replace(camera, position=VIEW.position, rotation=VIEW.rotation)
    if lens == VIEW and (height, width) == (VIEW.height, VIEW.width):
        return pixels
    size = (round(camera.height * VIEW.fy / camera.fy), round(camera.width * VIEW.fx / camera.fx))
    scaled = functional.interpolate(pixels[None], size, mode="bilinear", antialias=True)
    x = (torch.arange(VIEW.width) - VIEW.cx) * camera.fx / VIEW.fx + camera.cx
    y = (torch.arange(VIEW.height) - VIEW.cy) * camera.fy / VIEW.fy + camera.cy
    across, down = (2 * x + 1) / camera.width - 1, (2 * y + 1) / camera.height - 1
    grid = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)
    moved = functional.grid_sample(scaled.float() - _GREY, grid[None], align_corners=False)
    return (moved[0] + _GREY).round().byte()


def towards(directions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)), sizes], -1)


def axes_of(windows: np.ndarray) -> np.ndarray:
    """(N, 3, 3), whose columns point right, down and forward."""
    (cos, level), (sin, up) = np.cos(windows[:, :2]).T, np.sin(windows[:, :2]).T
    rows = [[sin, up * cos, level * cos], [-cos, up * sin, level * sin], [0 * up, -level, up]]
    return np.array(rows).transpose(2, 0, 1)


def spots_of(windows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points (N, K, 3), measured from the camera, appear. The edges are at -1 and 1."""
    optical = points @ axes_of(windows)
    return np.asarray(optical[..., :2] / optical[..., 2:].clip(0.05) / windows[:, None, 2:])


def rays_of(windows: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Through spots (N, K, 2), each as long as one metre of its window's depth."""
    optical = np.concatenate([spots * windows[:, None, 2:], np.ones_like(spots[..., :1])], -1)
    return np.asarray(optical @ axes_of(windows).transpose(0, 2, 1))


def shifted(windows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """A shift is the spot of the new middle, and the logarithm of the growth."""
    middles = rays_of(windows, shifts[:, None, :2])[:, 0]
    return towards(middles, windows[:, 2] * np.exp(shifts[:, 2]))


def shifts_to(windows: np.ndarray, goals: np.ndarray) -> np.ndarray:
    spots = spots_of(windows, axes_of(goals)[:, None, :, 2])[:, 0]
    return np.asarray(np.c_[spots, np.log(goals[:, 2] / windows[:, 2])])


def crops_of(
    images: Sequence[Tensor], rotations: np.ndarray, windows: np.ndarray, mirrored: np.ndarray
) -> Tensor:
    """(N, 4, SIDE, SIDE): RGB from 0 to 1, and whether the pixel is in the picture."""
    size = windows[:, 2]
    scales = np.c_[np.where(mirrored, -size, size), size, np.ones_like(size)]
    warps = _TO_GRID @ rotations.swapaxes(-1, -2) @ axes_of(windows) * scales[:, None]
    optical = (torch.from_numpy(warps).float() @ _LATTICE.flatten(1)).unflatten(2, (SIDE, SIDE))
    grids = (optical[:, :2] / optical[:, 2:].clamp(min=1e-3)).to(images[0].device)
    crops = grids.new_empty(len(grids), 4, SIDE, SIDE)
    crops[:, 3] = grids.abs().amax(1) < 1
    # One at a time, since a whole batch of pictures as floats would not fit in the CPU's cache.
    for crop, image, grid in zip(crops, images, grids.permute(0, 2, 3, 1), strict=True):
        crop[:3] = functional.grid_sample(image[None].float(), grid[None], align_corners=False)[0]
    crops[:, :3] /= 255
    return crops
