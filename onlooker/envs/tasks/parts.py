"""What the table's tasks are built and judged with."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from onlooker.core.camera import Vector
from onlooker.envs.rotations import turn
from onlooker.envs.scene import Scene
from onlooker.envs.task import TaskObject, WrittenStep

WALL = 0.008


def block(thing: TaskObject, mass: float, rgb: str) -> str:
    """MJCF of a loose box."""
    half = " ".join(str(side / 2) for side in thing.size)
    geom = f'<geom size="{half}" mass="{mass}" rgba="{rgb} 1"/>'
    return f'<body name="{thing.name}"><freejoint/>{geom}</body>'


def container(thing: TaskObject, rgb: str, attached: str = "") -> str:
    """MJCF of a fixed box with an open top."""
    (x, y, z), wall = (side / 2 for side in thing.size), WALL / 2
    boards = [(f"{x} {y} {wall}", f"0 0 {wall - z}")]
    for side in (-1, 1):
        boards.append((f"{wall} {y} {z}", f"{side * (x - wall)} 0 0"))
        boards.append((f"{x - WALL} {wall} {z}", f"0 {side * (y - wall)} 0"))
    geoms = "".join(f'<geom size="{size}" pos="{at}" rgba="{rgb} 1"/>' for size, at in boards)
    return f'<body name="{thing.name}" mocap="true">{geoms}{attached}</body>'


def stand(scene: Scene, thing: TaskObject, foot: Tensor, yaw: Tensor) -> None:
    """Place an object with the middle of its underside at `foot`."""
    scene.place(thing.name, foot + scene.point(0, 0, thing.size[2] / 2), yaw)


def any_yaw(scene: Scene) -> Tensor:
    return scene.uniform(-math.pi, math.pi)


def beside(scene: Scene, thing: TaskObject, offset: Tensor) -> Tensor:
    """The point at `offset` in an object's own frame."""
    return scene.position(thing.name) + turn(offset, scene.yaw(thing.name))


def shuffled(scene: Scene, values: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """The values (worlds, width), in an order of its own for each world."""
    order = torch.stack([scene.uniform(0, 1) for _ in values]).argsort(0)
    return torch.stack(list(values)).take_along_dim(order[..., None], 0).unbind()


def pose(scene: Scene, thing: TaskObject) -> Tensor:
    """Position and yaw."""
    return torch.cat([scene.position(thing.name), scene.yaw(thing.name)[:, None]], 1)


def lies_in(
    scene: Scene, thing: TaskObject, place: TaskObject, room: Vector | None = None
) -> Tensor:
    """Out of the hand, with its centre in `place`'s box or in one of size `room` around that."""
    position = scene.position(thing.name)
    local = turn(position - scene.position(place.name), -scene.yaw(place.name))
    released = (position - scene.arm.position).norm(dim=-1) > min(thing.size)
    return (local.abs() < scene.point(*(room or place.size)) / 2).all(-1) & released


def at_rest(scene: Scene, *things: TaskObject) -> Tensor:
    speeds = [scene.speeds(thing.name) for thing in things]
    return torch.stack([(linear < 0.01) & (angular < 0.2) for linear, angular in speeds]).all(0)


def carrying(
    scene: Scene, thing: TaskObject, goal: Tensor, clear: float, done: Tensor, period: float
) -> WrittenStep:
    """Lift an object to the height `clear` over the table, take it across, and lower it."""
    position = scene.position(thing.name)
    across = (goal - position)[:, :2].norm(dim=-1)
    far = (across / 0.03 - 1).clamp(0, 1)
    crossing = goal[:, 2].lerp(goal[:, 2].clamp(min=scene.table_height + clear), far)
    rise = (crossing - position[:, 2]).clamp(min=0)
    left = across + 2 * rise + (position[:, 2] + rise - goal[:, 2]).abs()
    return WrittenStep(thing.name, position, scene.yaw(thing.name), period, left, done)
