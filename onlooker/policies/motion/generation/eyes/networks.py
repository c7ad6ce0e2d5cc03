"""The finder proposes windows on a whole picture, and the gauge measures what is in each."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.envs.rooms.things import COLOURS, GROUPS
from onlooker.policies.motion.generation.eyes.features import COARSE, FINE, PER_UNIT, STRIDE
from onlooker.policies.motion.generation.eyes.readings import MEASURES
from onlooker.policies.motion.generation.eyes.windows import SIDE, VIEW, crops_of, towards
from onlooker.policies.motion.generation.fitting import fast_products

CELLS = VIEW.scaled(1 / STRIDE)
_ROWS, _COLUMNS = np.mgrid[: CELLS.height, : CELLS.width].reshape(2, -1)
CELL_PLACES = np.c_[_COLUMNS, _ROWS]
_CELL_RAYS = np.c_[(CELL_PLACES - (CELLS.cx, CELLS.cy)) / CELLS.fx, np.ones(len(CELL_PLACES))]
_CELL_SIZE = 0.15
_ANSWERS = {"measures": len(MEASURES), "doubt": 2, "round": 1, "present": 1}
_ANSWERS |= {"group": len(GROUPS), "colour": len(COLOURS)}


def cell_windows(rotations: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Those that the finder's shifts start from."""
    rays = (rotations @ _CELL_RAYS[cells, :, None])[..., 0]
    return towards(rays, np.full(len(cells), _CELL_SIZE))


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, int(kernel == 3), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Finder(nn.Module):
    """A heat map for each group, as in CenterNet."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse = _layer(FINE + 4, 48, 1), _layer(COARSE, 64, 1)
        self.down, self.near = _layer(48, 64, stride=2), _layer(64, 64)
        self.far = nn.Sequential(_layer(64, 64, stride=2), _layer(64, 64), _layer(64, 64))
        self.up = _layer(64, 48)
        self.mix, self.out = _layer(48, 48), nn.Conv2d(48, len(GROUPS) + 3, 1)

    def forward(
        self, fine: Tensor, coarse: Tensor, rotations: np.ndarray, heights: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Logits (B, cells, groups), and the shift from each cell's window to its thing's."""
        nearness = -rotations[:, 2] @ _CELL_RAYS.T / heights[:, None]
        terms = np.broadcast_arrays(nearness, np.log(nearness.clip(0.1)), *_CELL_RAYS.T[:2])
        geometry = torch.from_numpy(np.stack(terms, -1) * PER_UNIT / 2).float().to(fine.device)
        geometry = geometry.unflatten(1, fine.shape[2:]).permute(0, 3, 1, 2)
        with fast_products(fine.device.type):
            fine = self.fine(torch.cat([fine.float(), geometry], 1).div_(PER_UNIT))
            coarse = functional.dropout2d(coarse / PER_UNIT, 0.1, self.training)
            middle = self.near(self.down(fine) + self.coarse(coarse))
            middle = self.up(middle + functional.interpolate(self.far(middle), scale_factor=2))
            maps = self.out(self.mix(fine + functional.interpolate(middle, scale_factor=2)))
        cells = maps.float().flatten(2).transpose(1, 2)
        return cells[..., 3:] - 4, cells[..., :3]


class Gauge(nn.Module):
    """It works on raw pixels, since the frozen features are too coarse for centimetres."""

    def __init__(self) -> None:
        super().__init__()
        self.early = nn.Sequential(_layer(4, 32, 4, 4), _layer(32, 32), _layer(32, 64, stride=2))
        self.late = nn.Sequential(_layer(64, 64), _layer(64, 96, stride=2), _layer(96, 96))
        self.outlook = nn.Sequential(nn.Linear(6, 64), nn.SiLU(), nn.Linear(64, 64 + 256))
        self.gather = nn.Linear(96 * (SIDE // 16) ** 2, 256)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 160), nn.SiLU(), nn.Linear(160, 256))
            for _ in range(2)
        )
        self.out = nn.Linear(256, sum(_ANSWERS.values()))
        nn.init.zeros_(self.out.weight)

    def forward(
        self,
        images: Sequence[Tensor],
        rotations: np.ndarray,
        heights: np.ndarray,
        windows: np.ndarray,
        mirrored: np.ndarray,
    ) -> dict[str, Tensor]:
        """The measures of a mirrored crop are mirrored back."""
        crops = crops_of(images, rotations, windows, mirrored)
        if self.training:
            crops[:, :3] *= 1 + 0.03 * torch.randn(len(crops), 3, 1, 1, device=crops.device)
        # The root spreads out the shades of dark things.
        crops = crops.add_(0.01).sqrt_().mul_(4).sub_(2.5)
        crops = crops.contiguous(memory_format=torch.channels_last)
        outlook = self.outlook(torch.from_numpy(_outlook(windows, heights)).to(crops))
        with fast_products(crops.device.type):
            maps = self.late(self.early(crops) + outlook[:, :64, None, None])
            state = self.gather(maps.flatten(1)) + outlook[:, 64:]
            for block in self.blocks:
                state = state + block(state)
        parts = (0.25 * self.out(state)).split(list(_ANSWERS.values()), 1)
        answers = {name: 4 * part for name, part in zip(_ANSWERS, parts, strict=True)}
        signs = np.where(mirrored[:, None], [mirror for mirror, _ in MEASURES.values()], 1)
        return answers | {"measures": parts[0] * torch.from_numpy(signs).to(crops)}


def _outlook(windows: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """With the window's size in metres, were its middle or its lower part on the floor."""
    _, elevation, size = windows.T
    dips = np.sin([-elevation, 0.6 * np.arctan(size) - elevation]).clip(0.08)
    metres = 2 * np.log(size * heights / dips) + 1
    return np.asarray(
        np.c_[4 * elevation + 2, 3 * size, np.log(size) + 1.5, 8 * heights - 8.5, metres.T]
    )
