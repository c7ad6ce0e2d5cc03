"""Move the three items from the tray into the red bin, and not into the blue one.

Varied: the tray and the bins by 2 to 4 cm and 15 degrees either way, which side the red bin is on,
the items round the tray at any yaw, and the arm's start. Demonstrations take them in any order.
Success: all three are in the red bin at once, released and at rest.
"""

import math

import torch
from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject, WrittenStep
from onlooker.envs.tasks import parts

TRAY = TaskObject("tray", (0.26, 0.26, 0.03))
RED, BLUE = (TaskObject(f"{colour} bin", (0.2, 0.2, 0.05)) for colour in ("red", "blue"))
ITEMS = tuple(TaskObject(f"item {n}", (0.035, 0.035, 0.035), "item") for n in (1, 2, 3))
_REST_HEIGHT = 0.002


class EmptyContainer(Task):
    name = "empty-container"
    description = "Move three items from a tray into the red one of two bins"
    objects = (TRAY, RED, BLUE, *ITEMS)
    bodies = (
        parts.container(TRAY, "0.6 0.55 0.45")
        + parts.container(RED, "0.8 0.2 0.17")
        + parts.container(BLUE, "0.2 0.35 0.8")
        + "".join(parts.block(item, 0.05, "0.92 0.78 0.15") for item in ITEMS)
    )
    time_limit = 60.0

    def arrange(self, scene: Scene) -> None:
        uniform, point = scene.uniform, scene.point
        tray, side = point(0.5 + uniform(-0.04, 0.04), 0, 0), uniform(-1, 1).sign()
        parts.stand(scene, TRAY, tray, uniform(-0.26, 0.26))
        for bin_, sign in ((RED, side), (BLUE, -side)):
            foot = point(0.47 + uniform(-0.04, 0.04), sign * uniform(0.285, 0.325), 0)
            parts.stand(scene, bin_, foot, uniform(-0.26, 0.26))
        for item, spot in zip(ITEMS, _ring(scene, 0.055, parts.WALL), strict=True):
            parts.stand(scene, item, tray + spot, parts.any_yaw(scene))

    def success(self, scene: Scene) -> Tensor:
        return _binned(scene).all(0) & parts.at_rest(scene, *ITEMS)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        count = _binned(scene).sum(0)
        return {"one item": count >= 1, "two items": count >= 2, "all three": self.success(scene)}

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        steps = []
        for number, (item, done) in enumerate(zip(ITEMS, _binned(scene), strict=True)):
            spot = turn(scene.point(0.04, 0, _REST_HEIGHT), scene.yaw(RED.name) + 2.1 * number)
            goal = scene.position(RED.name) + spot
            steps.append(parts.carrying(scene, item, goal, 0.09, done, math.pi / 2))
        return steps

    def demonstrate(self, scene: Scene, script: Script) -> None:
        items = parts.shuffled(scene, [parts.pose(scene, item) for item in ITEMS])
        for item, spot in zip(items, _ring(scene, 0.04, _REST_HEIGHT), strict=True):
            script.take(item[:, :3], wrap(item[:, 3], math.pi / 2))
            script.put(scene.position(RED.name) + spot, None, scene.uniform(0.1, 0.13))
        script.pause()


def _ring(scene: Scene, radius: float, height: float) -> tuple[Tensor, ...]:
    """Three spots that leave the fingers room, turned and ordered at random."""
    start, uniform = parts.any_yaw(scene), scene.uniform
    spots = [
        turn(scene.point(radius + uniform(-0.006, 0.006), 0, height), angle + uniform(-0.15, 0.15))
        for angle in (start, start + 2 * math.pi / 3, start - 2 * math.pi / 3)
    ]
    return parts.shuffled(scene, spots)


def _binned(scene: Scene) -> Tensor:
    return torch.stack([parts.lies_in(scene, item, RED) for item in ITEMS])
