"""Rendered pictures with their labels, and pictures of nothing."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from onlooker.core.errands import Skill
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture, visible_shares
from onlooker.policies.motion.generation.eyes.readings import LABEL, label_of
from onlooker.policies.motion.generation.eyes.views import (
    STAGES,
    crowded,
    draw_camera,
    varied,
    with_other_lens,
)
from onlooker.policies.motion.generation.eyes.windows import VIEW, in_training_view
from onlooker.policies.motion.generation.fitting import Job

_SKILLS: tuple[Skill, ...] = ("box", "sit", "avoid", "kick", "box", "sit", "avoid")
_MOST_THINGS = 10
_OF_NOTHING, _OTHER_LENS, _VARIED, _SPOILT = 0.05, 0.08, 0.45, 0.35
_SHAPE = (VIEW.height, VIEW.width)


class Album(NamedTuple):
    images: Tensor
    rotations: np.ndarray
    heights: np.ndarray
    labels: np.ndarray
    """(pictures, things), filled up with labels whose share is zero."""


def draw_album(count: int, job: Job) -> Album:
    rng = np.random.default_rng(job.seed)
    images = torch.empty(count, 3, *_SHAPE, dtype=torch.uint8)
    rotations, heights = np.empty((count, 3, 3)), np.empty(count)
    labels = np.zeros((count, _MOST_THINGS), LABEL)
    labels["window"] = 1
    for at in range(count):
        number, stage = divmod(at, len(STAGES))
        if not stage:
            room = draw_room(_SKILLS[number % len(_SKILLS)], rng)
            job.progress(f"{job.name}: pictures", at / count, f"{at:,} of {count:,}")
        target = room.table if room.table and rng.random() < 0.3 else room.target
        camera = draw_camera(room, target, STAGES[stage], rng)
        rotations[at], heights[at] = camera.rotation, camera.position[2]
        if rng.random() < _OF_NOTHING:
            images[at] = _spoilt(_jumble(rng), rng)
            continue
        camera = with_other_lens(camera, rng) if rng.random() < _OTHER_LENS else camera
        things = [
            varied(x, rng) if rng.random() < _VARIED else x for x in crowded(room, camera, rng)
        ]
        image = in_training_view(picture(things, int(rng.integers(2**31)), camera), camera)
        images[at] = _spoilt(image, rng) if rng.random() < _SPOILT else image
        shown = [
            pair for pair in zip(things, visible_shares(things, camera), strict=True) if pair[1]
        ]
        for slot, (thing, share) in enumerate(shown[:_MOST_THINGS]):
            labels[at, slot] = label_of(thing, camera, share)
    return Album(images, rotations, heights, labels)


def _clouds(channels: int, rows: int, rng: Generator) -> Tensor:
    knots = torch.from_numpy(rng.standard_normal((1, channels, rows, rows * 4 // 3), np.float32))
    return functional.interpolate(knots, _SHAPE, mode="bilinear")[0]


def _spoilt(image: Tensor, rng: Generator) -> Tensor:
    """By blur, uneven light and noise."""
    pixels = image.float()
    blurred = functional.pad(pixels, (1, 1, 1, 1), "replicate")
    blurred = blurred[:, :-2] + blurred[:, 1:-1] + blurred[:, 2:]
    blurred = (blurred[..., :-2] + blurred[..., 1:-1] + blurred[..., 2:]) / 9
    pixels = pixels.lerp(blurred, rng.random()) * (1 + rng.uniform(0, 0.08) * _clouds(1, 4, rng))
    return (pixels + rng.uniform(0, 5) * _clouds(3, 120, rng)).clamp(0, 255).byte()


def _jumble(rng: Generator) -> Tensor:
    """Shaded patches of all sizes over each other, which have the statistics of a photograph."""
    y, x = np.indices(_SHAPE, np.float32)
    canvas = np.full((3, *_SHAPE), rng.uniform(0.1, 0.9), np.float32)
    vividness = rng.uniform(0.02, 0.2)
    for radius in np.sort(np.exp(rng.uniform(1.2, 4.8, rng.integers(8, 70))))[::-1].tolist():
        row, column = rng.integers(_SHAPE).tolist()
        near = tuple(slice(max(at - int(radius), 0), at + int(radius)) for at in (row, column))
        down, across = (y[near] - row) / radius, (x[near] - column) / radius
        turn, thin, tilt = rng.uniform((0, 0, -0.3), (np.pi, 1.3, 0.3)).tolist()
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        u, v = cos * across + sin * down, (cos * down - sin * across) * 4 ** (thin**2)
        inside = np.maximum(abs(u), abs(v)) < 0.7 if rng.random() < 0.7 else u * u + v * v < 0.9
        colour = rng.random() + rng.normal(0, vividness if rng.random() < 0.8 else 0.4, (3, 1))
        canvas[:, near[0], near[1]][:, inside] = colour * (1 + tilt * u[inside])
    grain = sum(rng.uniform(0, 0.07) * _clouds(1, rows, rng) for rows in (3, 9, 27, 81))
    return (255 * torch.from_numpy(canvas) * (1 + grain)).clamp(0, 255)
