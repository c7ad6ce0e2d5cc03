"""Take the umbrella out of its stand.

Varied: the stand by 8 and 20 cm either way at any yaw, the umbrella by 6 mm within it at any yaw,
and the arm's start.
Success: the hand holds the umbrella, and no part of it is left in the stand.
"""

import math

from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject, WrittenStep
from onlooker.envs.tasks.parts import WALL, any_yaw, container, stand

STAND = TaskObject("stand", (0.085, 0.085, 0.08))
UMBRELLA = TaskObject("umbrella", (0.034, 0.034, 0.15))
HANDLE = 0.055
"""Its height over the umbrella's centre."""

_UMBRELLA = """
<body name="umbrella">
  <freejoint/>
  <geom size="0.017 0.017 0.045" pos="0 0 -0.03" mass="0.12" rgba="0.15 0.3 0.7 1"/>
  <geom size="0.004 0.004 0.01" pos="0 0 0.025" mass="0.01" rgba="0.6 0.6 0.62 1"/>
  <geom size="0.013 0.013 0.02" pos="0 0 0.055" mass="0.02" rgba="0.4 0.24 0.12 1"/>
</body>
"""


class Umbrella(Task):
    name = "umbrella"
    description = "Take an umbrella out of its stand"
    objects = (STAND, UMBRELLA)
    bodies = container(STAND, "0.35 0.55 0.4") + _UMBRELLA
    time_limit = 15.0

    def arrange(self, scene: Scene) -> None:
        uniform, point = scene.uniform, scene.point
        foot = point(0.52 + uniform(-0.08, 0.08), uniform(-0.2, 0.2), 0)
        stand(scene, STAND, foot, any_yaw(scene))
        within = point(uniform(-0.006, 0.006), uniform(-0.006, 0.006), WALL)
        stand(scene, UMBRELLA, foot + within, any_yaw(scene))

    def success(self, scene: Scene) -> Tensor:
        reach = (scene.position("umbrella") - scene.arm.position).norm(dim=-1)
        held = (reach < UMBRELLA.size[2] * 0.6) & (scene.arm.opening < 0.05)
        return held & (_clearance(scene) > 0)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        return {"umbrella out": self.success(scene)}

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        grip = scene.position("umbrella") + scene.point(0, 0, HANDLE)
        left, yaw = (0.05 - _clearance(scene)).abs(), scene.yaw("umbrella")
        return [WrittenStep("umbrella", grip, yaw, math.pi / 2, left, self.success(scene))]

    def demonstrate(self, scene: Scene, script: Script) -> None:
        uniform, point = scene.uniform, scene.point
        handle = scene.position("umbrella") + point(0, 0, HANDLE)
        script.take(handle, wrap(scene.yaw("umbrella"), math.pi / 2))
        lift = STAND.size[2] + uniform(0.03, 0.05)
        script.move(script.position + point(uniform(-0.01, 0.01), uniform(-0.01, 0.01), lift))
        for _ in range(4):
            script.pause()


def _clearance(scene: Scene) -> Tensor:
    """Of the umbrella over the rim, were it upright. Tilted, it has more."""
    apart = (scene.position("umbrella") - scene.position("stand"))[:, 2]
    return apart - (math.hypot(*UMBRELLA.size) + STAND.size[2]) / 2
