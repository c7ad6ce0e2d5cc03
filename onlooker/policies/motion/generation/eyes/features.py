"""Frozen ImageNet features of a picture."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from onlooker.policies.motion.generation.fitting import fast_products
from onlooker.policies.motion.generation.pretrained import pretrained

MODEL = "microsoft/resnet-18"
STRIDE = 8
FINE, COARSE = 128 + 12, 256
"""Channels at the stride, of which the last 12 are colours, and at twice the stride."""
PER_UNIT = 48
"""Features are kept as bytes, so that those of thousands of pictures fit in memory."""
_BANDS, _LAYOUT = 20, (3, 4)
GIST = COARSE + _BANDS * _LAYOUT[0] * _LAYOUT[1]
_MEAN, _STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


@torch.no_grad()
def features_of(images: Tensor) -> tuple[Tensor, Tensor]:
    """Fine and coarse maps of bytes (B, 3, H, W)."""
    device = images.device
    resnet = _resnet(device)
    pixels = images.contiguous(memory_format=torch.channels_last) / 255
    with fast_products(device.type):
        first, second, third = resnet.encoder.stages[:3]
        fine = second(first(resnet.embedder((pixels - _MEAN.to(device)) / _STD.to(device))))
        coarse = third(fine)
    colours = functional.pixel_unshuffle(functional.avg_pool2d(pixels, STRIDE // 2), 2)
    return _bytes(torch.cat([fine.float(), 2 * colours], 1)), _bytes(coarse.float())


def gist_of(images: Tensor) -> Tensor:
    """(B, GIST): what is in each picture, and bands of fine channels in twelve parts of it."""
    fine, coarse = (maps / PER_UNIT for maps in features_of(images))
    layout = functional.adaptive_avg_pool2d(fine, _LAYOUT).unflatten(1, (_BANDS, -1)).mean(2)
    return torch.cat([coarse.mean((2, 3)), layout.flatten(1)], 1)


def _bytes(maps: Tensor) -> Tensor:
    return (maps * PER_UNIT).round_().clamp_(max=255).byte()


@cache
def _resnet(device: torch.device) -> Any:
    resnet = pretrained("ResNetModel", MODEL, use_safetensors=True)
    return resnet.eval().to(device, memory_format=torch.channels_last)
