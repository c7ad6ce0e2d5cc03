"""The arenas as seen from above, with no screen or GL."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from onlooker.core.camera import Camera
from onlooker.envs.regions import robot, shapes
from onlooker.envs.regions.layouts import block_colours
from onlooker.envs.regions.model import HALF_WIDTH
from onlooker.envs.regions.simulation import RegionsSimulation

_SIZE, _ALTITUDE = 384, 50.0
_FOCAL, _MIDDLE = _SIZE / 2 * _ALTITUDE / HALF_WIDTH, (_SIZE - 1) / 2
_DOWNWARD = ((1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, -1.0))
CAMERA = Camera(_SIZE, _SIZE, _FOCAL, _FOCAL, _MIDDLE, _MIDDLE, (0.0, 0.0, _ALTITUDE), _DOWNWARD)
"""So high up that it sees what `pictures` draws, to within a pixel."""

_PAINTS = ((226, 84, 96), (104, 176, 84), (72, 136, 212), (240, 196, 64))
_TINTS = tuple(tuple((value + 2 * 255) // 3 for value in paint) for paint in _PAINTS)
_BODY, _FINGER = (132, 134, 148), (78, 80, 94)


def pictures(simulation: RegionsSimulation, size: int = _SIZE) -> Tensor:
    """(worlds, size, size, 3) RGB bytes on the CPU, with x to the right and y up."""
    pose, blocks, region = (
        part.cpu().numpy() for part in (simulation.robot, simulation.blocks, simulation.region)
    )

    def pixels(points: np.ndarray) -> np.ndarray:
        plane = np.stack([points.real, -points.imag], -1)
        return np.asarray((plane / HALF_WIDTH + 1) * size / 2)

    corners = region[:, 2:3] * [1, 1, -1, -1] + 1j * region[:, 3:4] * [1, -1, -1, 1]
    floor = pixels(region[:, :1] + 1j * region[:, 1:2] + corners / 2)
    outlines = pixels(_placed(_OUTLINES[simulation.shapes.cpu().numpy()], blocks))
    body = pixels(_placed(robot.RADIUS * _CIRCLE, pose))
    left, right = (
        complex(*robot.FINGER_ROOT) + _FINGER_OUTLINE * np.exp(1j * pose[:, [joint]])
        for joint in (3, 4)
    )
    fingers = pixels(_placed(np.stack([left, right.conj()], 1), pose[:, None]))

    frames = []
    for world, colours in enumerate(block_colours(simulation.colour).tolist()):
        layers = [
            (floor[world], _TINTS[colours[0]]),
            *zip(outlines[world], [_PAINTS[colour] for colour in colours], strict=True),
            *[(finger, _FINGER) for finger in fingers[world]],
            (body[world], _BODY),
        ]
        frames.append(Image.new("RGB", (size, size), "white"))
        draw = ImageDraw.Draw(frames[-1])
        for outline, paint in layers:
            draw.polygon(outline.ravel().tolist(), paint)
    return torch.from_numpy(np.stack([np.asarray(frame) for frame in frames]))


def _placed(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points are complex numbers, which turn by multiplication."""
    return pose[..., :1] + 1j * pose[..., 1:2] + points * np.exp(1j * pose[..., 2:3])


def _finger_outline() -> np.ndarray:
    line = np.array([0, complex(*robot.FINGER_ELBOW), complex(*robot.FINGER_TIP)])
    along = np.gradient(line) / np.abs(np.gradient(line)) * robot.FINGER_RADIUS
    line[-1] += along[-1]
    return np.concatenate([line + 1j * along, (line - 1j * along)[::-1]])


_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20)
_FINGER_OUTLINE = _finger_outline()
_OUTLINES = shapes.REACH[:, None] * np.stack(
    [
        np.repeat(_CIRCLE[::5], 5) * np.exp(1j * np.pi / 4),
        np.repeat(_CIRCLE[::4], 4) * 1j,
        np.repeat(_CIRCLE[::2] * ([1, 0.5] * 5), 2) * 1j,
        _CIRCLE,
    ]
)
