"""Open a box's hinged lid, and put two shoes in or take them out onto a mat.

Varied: the box by 4 cm and 12 degrees either way; the mat by 3 cm and 12 degrees; shoes outside by
2.5 cm and 30 degrees, and inside by 1 cm and 8 degrees; and the arm's start. Demonstrations take
either shoe first, and to either side.
Success: both shoes are in the box, or on the mat, released and at rest.
"""

import math
from abc import abstractmethod

import torch
from torch import Tensor

from onlooker.core.camera import Vector
from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject, WrittenStep
from onlooker.envs.tasks import parts

BOX, LID = TaskObject("box", (0.3, 0.19, 0.055)), TaskObject("lid", (0.3, 0.19, 0.008))
MAT = TaskObject("mat", (0.3, 0.2, 0.004))
SHOES = tuple(TaskObject(f"shoe {n}", (0.11, 0.04, 0.04), "shoe") for n in (1, 2))
WIDE_OPEN = 1.95
_TAB_RADIUS, _APART = 0.215, 0.065

# The hinge runs along the box's x axis, at its far edge. A tab stands out from the near one.
_LID = f"""
<body name="lid" pos="0 0 0.0325">
  <joint name="lid" axis="-1 0 0" pos="0 0.095 -0.004" range="0 {WIDE_OPEN}" damping="0.03"
    armature="0.002" solimplimit="0.99 0.999 0.001"/>
  <geom size="0.15 0.095 0.004" mass="0.12" rgba="0.85 0.5 0.2 1"/>
  <geom size="0.012 0.022 0.012" pos="0 -0.118 0" mass="0.01" rgba="0.3 0.32 0.36 1"/>
</body>
"""
_BODIES = parts.container(BOX, "0.75 0.42 0.16", _LID) + "".join(
    parts.block(shoe, 0.1, "0.2 0.3 0.65") for shoe in SHOES
)


class _Shoes(Task):
    time_limit = 60.0
    place: TaskObject
    """Where the shoes belong."""
    room: Vector
    rest_height: float
    """Of a shoe's centre over that of `place`."""

    @abstractmethod
    def _arrange_shoes(self, scene: Scene, box: Tensor, yaw: Tensor) -> None: ...

    def arrange(self, scene: Scene) -> None:
        uniform = scene.uniform
        foot = scene.point(0.5 + uniform(-0.04, 0.04), 0.17 + uniform(-0.04, 0.04), 0)
        yaw = uniform(-0.21, 0.21)
        parts.stand(scene, BOX, foot, yaw)
        self._arrange_shoes(scene, foot, yaw)

    def success(self, scene: Scene) -> Tensor:
        return self._placed(scene).all(0) & parts.at_rest(scene, *SHOES)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        steps = {"lid open": _is_open(scene), "one shoe": self._placed(scene).any(0)}
        return steps | {"both shoes": self.success(scene)}

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        angle, heading = scene.joint("lid"), scene.yaw("box") - math.pi / 2
        left = _TAB_RADIUS * (WIDE_OPEN - angle)
        steps = [WrittenStep("lid", _tab(scene, angle), heading, math.pi, left, _is_open(scene))]
        sides = torch.sign(scene.position("shoe 2") - scene.position("shoe 1"))[:, 0]
        for shoe, side, done in zip(SHOES, (-sides, sides), self._placed(scene), strict=True):
            goal = parts.beside(scene, self.place, scene.point(side * _APART, 0, self.rest_height))
            steps.append(parts.carrying(scene, shoe, goal, 0.1, done, math.pi))
        return steps

    def demonstrate(self, scene: Scene, script: Script) -> None:
        uniform, point = scene.uniform, scene.point
        script.take(_tab(scene, uniform(0, 0)), scene.yaw("box") - math.pi / 2)
        for share in (0.17, 0.34, 0.5, 0.67, 0.84, 1.0):
            script.move(_tab(scene, uniform(-0.01, 0.01) + share * WIDE_OPEN))
        script.let_go(0.32)
        shoes = parts.shuffled(scene, [parts.pose(scene, shoe) for shoe in SHOES])
        spots = [
            point(side * _APART + uniform(-0.012, 0.012), uniform(-0.015, 0.015), self.rest_height)
            for side in (-1, 1)
        ]
        for shoe, spot in zip(shoes, parts.shuffled(scene, spots), strict=True):
            script.take(shoe[:, :3], wrap(shoe[:, 3] + math.pi / 2, math.pi) - math.pi / 2)
            heading = scene.yaw(self.place.name) - math.pi / 2 + uniform(-0.1, 0.1)
            script.put(parts.beside(scene, self.place, spot), heading, uniform(0.11, 0.14))
        script.pause()

    def _placed(self, scene: Scene) -> Tensor:
        return torch.stack([parts.lies_in(scene, shoe, self.place, self.room) for shoe in SHOES])


class ShoesIn(_Shoes):
    name = "shoes-in"
    description = "Open a box and put two shoes in it"
    objects, bodies = (BOX, LID, *SHOES), _BODIES
    place, room, rest_height = BOX, BOX.size, 0.002

    def _arrange_shoes(self, scene: Scene, box: Tensor, yaw: Tensor) -> None:
        uniform = scene.uniform
        spots = [
            scene.point(x + uniform(-0.025, 0.025), -0.17 + uniform(-0.025, 0.025), 0)
            for x in (0.41, 0.59)
        ]
        for shoe, spot in zip(SHOES, parts.shuffled(scene, spots), strict=True):
            parts.stand(scene, shoe, spot, uniform(-0.52, 0.52) - math.pi / 2)


class ShoesOut(_Shoes):
    name = "shoes-out"
    description = "Open a box and put the two shoes from it on a mat"
    objects = (BOX, LID, MAT, *SHOES)
    bodies = f"""{_BODIES}
    <body name="mat" mocap="true"><geom size="0.15 0.1 0.002" rgba="0.35 0.6 0.4 1"/></body>"""
    place, room, rest_height = MAT, (0.3, 0.2, 0.08), 0.024

    def _arrange_shoes(self, scene: Scene, box: Tensor, yaw: Tensor) -> None:
        uniform, point = scene.uniform, scene.point
        foot = point(0.5 + uniform(-0.03, 0.03), -0.2 + uniform(-0.03, 0.03), 0)
        parts.stand(scene, MAT, foot, uniform(-0.21, 0.21))
        spots = [
            point(side * _APART + uniform(-0.01, 0.01), uniform(-0.01, 0.01), parts.WALL)
            for side in (-1, 1)
        ]
        for shoe, spot in zip(SHOES, parts.shuffled(scene, spots), strict=True):
            parts.stand(
                scene, shoe, box + turn(spot, yaw), yaw + uniform(-0.14, 0.14) - math.pi / 2
            )


def _is_open(scene: Scene) -> Tensor:
    return scene.joint("lid") > WIDE_OPEN - 0.2


def _tab(scene: Scene, angle: Tensor) -> Tensor:
    """Where the tab is when the lid stands at `angle`."""
    from_hinge = scene.point(0, -_TAB_RADIUS * angle.cos(), _TAB_RADIUS * angle.sin())
    return parts.beside(scene, BOX, scene.point(0, 0.095, 0.0305) + from_hinge)
