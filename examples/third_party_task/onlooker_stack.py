"""Put a cube on a plinth.

Varied: both by 4 cm either way, at any yaw.
Success: the cube rests on the plinth, and the hand has left it.
"""

import math

from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject
from onlooker.envs.tasks import parts

CUBE = TaskObject("cube", (0.04, 0.04, 0.04))
PLINTH = TaskObject("plinth", (0.1, 0.1, 0.04))


class Stack(Task):
    name = "stack"
    description = "Put a cube on a plinth"
    objects = (CUBE, PLINTH)
    bodies = parts.block(CUBE, 0.05, "0.85 0.2 0.17") + parts.block(PLINTH, 0.5, "0.2 0.45 0.8")
    time_limit = 20.0

    def arrange(self, scene: Scene) -> None:
        for thing, y in ((CUBE, -0.12), (PLINTH, 0.12)):
            foot = scene.point(scene.uniform(0.46, 0.54), y + scene.uniform(-0.04, 0.04), 0)
            parts.stand(scene, thing, foot, parts.any_yaw(scene))

    def success(self, scene: Scene) -> Tensor:
        offset = scene.position("cube") - scene.position("plinth")
        on_top = (offset[:, :2].norm(dim=-1) < 0.04) & ((offset[:, 2] - 0.04).abs() < 0.005)
        released = (scene.position("cube") - scene.arm.position).norm(dim=-1) > 0.04
        return on_top & released & parts.at_rest(scene, CUBE)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        lifted = scene.position("cube")[:, 2] > scene.table_height + 0.05
        return {"cube lifted": lifted, "cube on the plinth": self.success(scene)}

    def demonstrate(self, scene: Scene, script: Script) -> None:
        script.take(scene.position("cube"), wrap(scene.yaw("cube"), math.pi / 2))
        top = scene.point(scene.uniform(-0.015, 0.015), scene.uniform(-0.015, 0.015), 0.044)
        script.put(scene.position("plinth") + top, None, scene.uniform(0.1, 0.14))
        script.pause()
