"""Where an episode begins: MAGICAL's demonstration layout, and its variants."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.envs.regions import robot, shapes
from onlooker.envs.regions.model import BLOCKS, HALF_WIDTH

VARIANTS = ("demo", "jitter", "colour", "shape", "layout")
"""The first is the demonstration layout itself, and the default."""
COLOURS = ("red", "green", "blue", "yellow")

_ROBOT = (-0.5, 0.1, -0.7 * math.pi)
_REGION = (0.4, 0.35, 0.6, 0.7)
_BLOCKS = (
    ("star", (0.8, -0.7, 2.37)),
    ("square", (-0.68, 0.72, 1.28)),
    ("pentagon", (-0.05, -0.2, -1.09)),
    ("circle", (-0.75, -0.55, 2.78)),
    ("pentagon", (0.3, -0.82, -1.15)),
)
_POSE_JITTER, _SIDE_JITTER = (0.025, 0.025, 0.05 * math.pi), 0.0075
_SHORTEST_SIDE, _LONGEST_SIDE = 0.5, 0.8
_TRIES = 64
# Discs that cover the robot and its open fingers: x, y and radius.
_ROBOT_DISCS = ((0.0, 0.0, robot.RADIUS), (0.29, 0.17, 0.1), (0.29, -0.17, 0.1))


class Layout(NamedTuple):
    """Poses are x, y and an angle."""

    robot: Tensor
    blocks: Tensor
    region: Tensor
    """Its centre, then its sides."""
    shapes: Tensor
    colour: Tensor


def check_variant(variant: str | None) -> None:
    if variant is not None and variant not in VARIANTS:
        raise OnlookerError(
            f"There is no variant {variant!r}. Choose one of: {', '.join(VARIANTS)}."
        )


def draw_layouts(variant: str | None, worlds: int, generator: torch.Generator) -> Layout:
    device = generator.device

    def each(values: object) -> Tensor:
        one = torch.tensor(values, device=device)
        return one.expand(worlds, *one.shape)

    def shaken(values: Tensor, spread: tuple[float, ...]) -> Tensor:
        return values + _spread(generator, *values.shape) * values.new_tensor(spread)

    def chosen(options: int, *shape: int) -> Tensor:
        return torch.randint(options, (worlds, *shape), generator=generator, device=device)

    usual = Layout(
        each(_ROBOT),
        each([pose for _, pose in _BLOCKS]),
        each(_REGION),
        each([shapes.SHAPES.index(shape) for shape, _ in _BLOCKS]),
        each(COLOURS.index("green")),
    )
    match variant:
        case "jitter":
            return usual._replace(
                robot=shaken(usual.robot, _POSE_JITTER),
                blocks=shaken(usual.blocks, _POSE_JITTER),
                region=shaken(usual.region, (*_POSE_JITTER[:2], _SIDE_JITTER, _SIDE_JITTER)),
            )
        case "colour":
            return usual._replace(colour=chosen(len(COLOURS)))
        case "shape":
            return usual._replace(shapes=chosen(len(shapes.SHAPES), BLOCKS))
        case "layout":
            return _scattered(usual, generator)
    return usual


def block_colours(region_colour: Tensor) -> Tensor:
    """(worlds, blocks). Of the three other colours, the second has one block and the third two."""
    second, third = (other + (region_colour <= other).long() for other in (1, 2))
    return torch.stack([region_colour, region_colour, second, third, third], 1)


def _spread(generator: torch.Generator, *shape: int) -> Tensor:
    return 2 * torch.rand(shape, generator=generator, device=generator.device) - 1


def _scattered(usual: Layout, generator: torch.Generator) -> Layout:
    """The region, the robot, then each block, anywhere clear of the walls and of those before."""
    worlds, like = len(usual.robot), usual.robot
    sides = _SHORTEST_SIDE + (_LONGEST_SIDE - _SHORTEST_SIDE) * _spread(generator, worlds, 2).abs()
    region = torch.cat([_spread(generator, worlds, 2) * (HALF_WIDTH - sides / 2), sides], 1)
    covers = [_ROBOT_DISCS, *[((0, 0, shapes.REACH[shapes.SHAPES.index(s)]),) for s, _ in _BLOCKS]]
    taken, poses = like.new_zeros(worlds, 0, 3), []
    for cover in covers:
        tries = _spread(generator, worlds, _TRIES, 3) * like.new_tensor([1, 1, math.pi])
        x, y, radius = like.new_tensor(cover).T
        cos, sin = tries[..., 2:].cos(), tries[..., 2:].sin()
        centers = tries[:, :, None, :2] + torch.stack([cos * x - sin * y, sin * x + cos * y], -1)
        outside = (centers - region[:, None, None, :2]).abs() - sides[:, None, None] / 2
        apart = (centers[..., None, :] - taken[:, None, None, :, :2]).norm(dim=-1)
        gaps = [
            HALF_WIDTH - centers.abs(),
            outside.clamp(min=0).norm(dim=-1, keepdim=True),
            apart - taken[:, None, None, :, 2],
        ]
        room = (torch.cat(gaps, -1).amin(-1) - radius).amin(-1)
        best = (torch.arange(worlds, device=like.device), room.clamp(max=0).argmax(1))
        poses.append(tries[best])
        discs = torch.cat([centers[best], radius.expand(worlds, -1)[..., None]], -1)
        taken = torch.cat([taken, discs], 1)
    return usual._replace(robot=poses[0], blocks=torch.stack(poses[1:], 1), region=region)
