"""Open a drawer, take the cube from the top of the cabinet, put it in, and close the drawer.

Varied: the cabinet by 5 cm and 15 degrees either way, the cube by 5 cm at any yaw, a distractor
on either side, and the arm's start.
Success: the cube is inside, released and at rest, and the drawer is within 1 cm of shut.
"""

import math

from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject, WrittenStep
from onlooker.envs.tasks.parts import at_rest, carrying, lies_in

CUBE = 0.04
CABINET = (0.22, 0.27, 0.085)
DRAWER = (0.2, 0.235, 0.06)
WALL = 0.01
SHUT_WITHIN = 0.01
_CUBE = TaskObject("cube", (CUBE, CUBE, CUBE))
_DRAWER = TaskObject("drawer", DRAWER)
_INSIDE = (DRAWER[0] - 2 * WALL, DRAWER[1] - 2 * WALL, DRAWER[2] - 2 * WALL)

# The drawer slides out along the cabinet's x axis. Its handle is a stem with a crossbar.
_BODIES = """
<body name="cabinet" mocap="true">
  <geom size="0.11 0.135 0.005" pos="0 0 0.0375" rgba="0.55 0.38 0.24 1"/>
  <geom size="0.11 0.007 0.0375" pos="0 0.128 -0.005" rgba="0.5 0.34 0.21 1"/>
  <geom size="0.11 0.007 0.0375" pos="0 -0.128 -0.005" rgba="0.5 0.34 0.21 1"/>
  <geom size="0.007 0.121 0.0375" pos="-0.103 0 -0.005" rgba="0.5 0.34 0.21 1"/>
  <body name="drawer" pos="0.01 0 -0.0005">
    <joint name="drawer" type="slide" axis="1 0 0" range="0 0.18" damping="5" frictionloss="2"
      solimplimit="0.99 0.999 0.001" solimpfriction="0.99 0.999 0.001"/>
    <inertial mass="0.8" pos="0 0 0" diaginertia="0.004 0.003 0.007"/>
    <geom size="0.1 0.1175 0.005" pos="0 0 -0.025" rgba="0.85 0.72 0.53 1"/>
    <geom size="0.09 0.005 0.022" pos="0 0.1125 0.002" rgba="0.8 0.65 0.45 1"/>
    <geom size="0.09 0.005 0.022" pos="0 -0.1125 0.002" rgba="0.8 0.65 0.45 1"/>
    <geom size="0.005 0.1175 0.022" pos="-0.095 0 0.002" rgba="0.8 0.65 0.45 1"/>
    <geom size="0.005 0.1175 0.025" pos="0.095 0 0.005" rgba="0.8 0.65 0.45 1"/>
    <geom size="0.025 0.008 0.01" pos="0.125 0 0.013" rgba="0.3 0.32 0.36 1"/>
    <geom size="0.005 0.028 0.01" pos="0.155 0 0.013" rgba="0.3 0.32 0.36 1"/>
  </body>
</body>
<body name="cube">
  <freejoint/>
  <geom size="0.02 0.02 0.02" mass="0.06" rgba="0.85 0.2 0.17 1"/>
</body>
<body name="distractor">
  <freejoint/>
  <geom size="0.035 0.025 0.02" mass="0.1" rgba="0.2 0.45 0.8 1"/>
</body>
"""


class Drawer(Task):
    name = "drawer"
    description = "Open a drawer, put a cube in it and close it"
    objects = (
        TaskObject("cabinet", CABINET),
        _DRAWER,
        _CUBE,
        TaskObject("distractor", (0.07, 0.05, 0.04)),
    )
    bodies = _BODIES
    time_limit = 40.0

    def arrange(self, scene: Scene) -> None:
        uniform, point = scene.uniform, scene.point
        yaw = -math.pi / 2 + uniform(-math.radians(15), math.radians(15))
        foot = point(0.5 + uniform(-0.05, 0.05), 0.2 + uniform(-0.05, 0.05), 0)
        scene.place("cabinet", foot + point(0, 0, CABINET[2] / 2), yaw)
        on_top = point(uniform(-0.05, 0.05), uniform(-0.05, 0.05), CABINET[2] + CUBE / 2)
        scene.place("cube", foot + turn(on_top, yaw), uniform(-math.pi, math.pi))
        beside = point(uniform(0.16, 0.32), uniform(-1, 1).sign() * uniform(0.17, 0.23), 0.02)
        scene.place("distractor", foot + turn(beside, yaw), uniform(-math.pi, math.pi))

    def success(self, scene: Scene) -> Tensor:
        return _put_away(scene) & at_rest(scene, _CUBE) & (scene.joint("drawer") < SHUT_WITHIN)

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        return {
            "drawer open": scene.joint("drawer") > 0.1,
            "cube inside": _put_away(scene),
            "drawer shut": self.success(scene),
        }

    def written_steps(self, scene: Scene) -> list[WrittenStep]:
        yaw, pulled, middle = scene.yaw("cabinet"), scene.joint("drawer"), scene.position("drawer")
        handle = ("drawer", middle + turn(scene.point(0.133, 0, 0.013), yaw), yaw, math.pi)
        inside = middle + turn(scene.point(0.025, 0, 0), yaw)
        return [
            WrittenStep(*handle, (0.165 - pulled).abs(), pulled > 0.15),
            carrying(scene, _CUBE, inside, 0.12, _put_away(scene), math.pi / 2),
            WrittenStep(*handle, pulled, pulled < SHUT_WITHIN),
        ]

    def demonstrate(self, scene: Scene, script: Script) -> None:
        uniform, point = scene.uniform, scene.point
        yaw, shut = scene.yaw("cabinet"), scene.position("drawer")

        def by_drawer(x: Tensor | float, y: Tensor | float, z: Tensor | float) -> Tensor:
            return shut + turn(point(x, y, z), yaw)

        pull, handle = uniform(0.155, 0.175), 0.133 + uniform(-0.003, 0.003)
        script.take(by_drawer(handle, 0, 0.013), yaw)
        script.move(by_drawer(handle + pull, 0, 0.013))
        script.let_go()

        script.take(scene.position("cube"), yaw + wrap(scene.yaw("cube") - yaw, math.pi / 2))
        script.move(script.position + point(0, 0, uniform(0.03, 0.06)))
        x, y = pull + uniform(0.01, 0.04), uniform(-0.025, 0.025)
        script.move(by_drawer(x, y, uniform(0.09, 0.12)), yaw + uniform(-0.1, 0.1))
        script.move(by_drawer(x, y, 0))
        script.let_go()

        script.take(by_drawer(handle + pull, 0, 0.013), yaw)
        script.move(by_drawer(handle - 0.008, 0, 0.013))
        script.let_go()
        script.pause()


def _put_away(scene: Scene) -> Tensor:
    """The cube is within the drawer's walls, below its rim, and out of the hand."""
    return lies_in(scene, _CUBE, _DRAWER, _INSIDE)
