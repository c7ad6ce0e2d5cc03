"""Drop the rubbish in the bin, and leave the two tomatoes beside it.

Varied: the bin by 5 cm either way at any yaw; the three things by 2 cm about three places, which
they swap, at any yaw; and the arm's start.
Success: the rubbish is in the bin, released and at rest, and no tomato is.
"""

import math

from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject, WrittenStep
from onlooker.envs.tasks import parts

BIN = TaskObject("bin", (0.16, 0.16, 0.1))
RUBBISH = TaskObject("rubbish", (0.04, 0.04, 0.04))
TOMATOES = tuple(TaskObject(f"tomato {n}", (0.045, 0.045, 0.04), "tomato") for n in (1, 2))
_PLACES = ((0.43, -0.06), (0.59, -0.07), (0.5, -0.2))


class Rubbish(Task):
    name = "rubbish"
    description = "Drop the rubbish in a bin, and not the tomatoes"
    objects = (BIN, RUBBISH, *TOMATOES)
    bodies = (
        parts.container(BIN, "0.3 0.45 0.35")
        + parts.block(RUBBISH, 0.03, "0.85 0.78 0.55")
        + "".join(parts.block(tomato, 0.08, "0.85 0.15 0.12") for tomato in TOMATOES)
    )
    time_limit = 20.0

    def arrange(self, scene: Scene) -> None:
        def near(x: float, y: float, spread: float) -> Tensor:
            uniform = scene.uniform
            return scene.point(x + uniform(-spread, spread), y + uniform(-spread, spread), 0)

        parts.stand(scene, BIN, near(0.5, 0.2, 0.05), parts.any_yaw(scene))
        places = parts.shuffled(scene, [near(x, y, 0.02) for x, y in _PLACES])
        for thing, place in zip((RUBBISH, *TOMATOES), places, strict=True):
            parts.stand(scene, thing, place, parts.any_yaw(scene))

    def success(self, scene: Scene) -> Tensor:
        wasted = parts.lies_in(scene, TOMATOES[0], BIN) | parts.lies_in(scene, TOMATOES[1], BIN)
        return parts.lies_in(scene, RUBBISH, BIN) & parts.at_rest(scene, RUBBISH) & ~wasted

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        lifted = scene.position("rubbish")[:, 2] > scene.table_height + BIN.size[2]
        return {"rubbish lifted": lifted, "rubbish in the bin": self.success(scene)}

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        floor = scene.position("bin") + scene.point(0, 0, parts.WALL - 0.03)
        done = parts.lies_in(scene, RUBBISH, BIN)
        return [parts.carrying(scene, RUBBISH, floor, 0.14, done, math.pi / 2)]

    def demonstrate(self, scene: Scene, script: Script) -> None:
        uniform, point = scene.uniform, scene.point
        script.take(scene.position("rubbish"), wrap(scene.yaw("rubbish"), math.pi / 2))
        over = point(uniform(-0.025, 0.025), uniform(-0.025, 0.025), uniform(0.04, 0.07))
        script.put(scene.position("bin") + over, None, BIN.size[2] + uniform(0.05, 0.08))
        script.pause()
