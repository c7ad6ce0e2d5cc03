"""Three table-top scenes that stand in for a real table. Onlooker has no task file for them.

Each has a scripted demonstrator to film, and a true success test for the final check.
"""

import math

import torch
from torch import Tensor

from onlooker.envs.expert import Script
from onlooker.envs.rotations import turn, wrap
from onlooker.envs.scene import Scene
from onlooker.envs.task import Task, TaskObject

_CLUTTER = """
<body name="clutter">
  <freejoint/><geom size="0.035 0.025 0.015" mass="0.08" rgba="0.55 0.3 0.7 1"/>
</body>
"""


class _Example(Task):
    time_limit = 25.0

    def milestones(self, scene: Scene) -> dict[str, Tensor]:
        return {}

    def _scatter(self, scene: Scene, body: str, x: float, y: float, z: float) -> None:
        """Within 6 cm of a place, at any heading."""
        uniform = scene.uniform
        at = scene.point(x + uniform(-0.06, 0.06), y + uniform(-0.06, 0.06), z)
        scene.place(body, at, uniform(-math.pi, math.pi))


class Stack(_Example):
    name, description = "stack", "Put the red block on the blue one"
    objects = (TaskObject("top", (0.04,) * 3), TaskObject("base", (0.05,) * 3))
    bodies = f"""
    <body name="top">
      <freejoint/><geom size="0.02 0.02 0.02" mass="0.05" rgba="0.85 0.2 0.17 1"/>
    </body>
    <body name="base">
      <freejoint/><geom size="0.025 0.025 0.025" mass="0.09" rgba="0.2 0.4 0.8 1"/>
    </body>{_CLUTTER}"""

    def arrange(self, scene: Scene) -> None:
        self._scatter(scene, "top", 0.5, -0.12, 0.02)
        self._scatter(scene, "base", 0.5, 0.1, 0.025)
        self._scatter(scene, "clutter", 0.42, 0.32, 0.015)

    def success(self, scene: Scene) -> Tensor:
        apart = scene.position("top") - scene.position("base")
        stacked = (apart[:, :2].norm(dim=-1) < 0.02) & ((apart[:, 2] - 0.045).abs() < 0.003)
        return stacked & _left_at_rest(scene, "top")

    def demonstrate(self, scene: Scene, script: Script) -> None:
        _take(scene, script, scene.position("top"), wrap(scene.yaw("top"), math.pi / 2))
        _put(scene, script, scene.position("base") + _near(scene, 0.006, 0.047))


def _bowl_wall(sides: int = 16) -> str:
    """Boards that lean outwards, from 5 cm across the floor to 7.5 cm at the rim."""
    return "".join(
        f'<frame euler="0 0 {2 * math.pi * side / sides}"><geom size="0.003 0.015 0.028" '
        'pos="0.0625 0 0" euler="0 0.46 0" mass="0.012" rgba="0.15 0.6 0.55 1"/></frame>'
        for side in range(sides)
    )


class Bowl(_Example):
    name, description = "bowl", "Put the yellow can in the bowl"
    objects = (TaskObject("can", (0.044, 0.044, 0.06)), TaskObject("bowl", (0.155, 0.155, 0.053)))
    bodies = f"""
    <body name="can">
      <freejoint/><geom type="cylinder" size="0.022 0.03" mass="0.08" rgba="0.92 0.78 0.15 1"/>
    </body>
    <body name="bowl">
      <freejoint/>
      <geom type="cylinder" size="0.053 0.004" pos="0 0 -0.023" mass="0.15" rgba="0.15 0.6 0.55 1"/>
      {_bowl_wall()}
    </body>{_CLUTTER}"""

    def arrange(self, scene: Scene) -> None:
        self._scatter(scene, "can", 0.5, -0.16, 0.03)
        self._scatter(scene, "bowl", 0.5, 0.11, 0.027)
        self._scatter(scene, "clutter", 0.36, 0.38, 0.015)

    def success(self, scene: Scene) -> Tensor:
        apart = scene.position("can") - scene.position("bowl")
        inside = (apart[:, :2].norm(dim=-1) < 0.045) & (apart[:, 2] < 0.022)
        return inside & _left_at_rest(scene, "can")

    def demonstrate(self, scene: Scene, script: Script) -> None:
        grip = scene.position("can") + scene.point(0, 0, 0.012)
        _take(scene, script, grip, scene.uniform(-0.3, 0.3))
        _put(scene, script, scene.position("bowl") + _near(scene, 0.012, 0.026))


class Slide(_Example):
    name, description = "slide", "Slide the lid of a box open by its knob"
    objects = (TaskObject("box", (0.2, 0.13, 0.06)), TaskObject("lid", (0.19, 0.12, 0.014)))
    bodies = f"""
    <body name="box" mocap="true">
      <geom size="0.1 0.065 0.004" pos="0 0 -0.026" rgba="0.3 0.6 0.25 1"/>
      <geom size="0.1 0.004 0.03" pos="0 0.061 0" rgba="0.3 0.6 0.25 1"/>
      <geom size="0.1 0.004 0.03" pos="0 -0.061 0" rgba="0.3 0.6 0.25 1"/>
      <geom size="0.004 0.065 0.03" pos="0.096 0 0" rgba="0.3 0.6 0.25 1"/>
      <geom size="0.004 0.065 0.03" pos="-0.096 0 0" rgba="0.3 0.6 0.25 1"/>
      <body name="lid" pos="0 0 0.0375">
        <joint name="lid" type="slide" axis="1 0 0" range="0 0.14" damping="6" frictionloss="2"
          solimplimit="0.99 0.999 0.001" solimpfriction="0.99 0.999 0.001"/>
        <geom size="0.095 0.06 0.007" mass="0.3" rgba="0.9 0.5 0.15 1"/>
        <geom size="0.012 0.01 0.015" pos="0.045 0 0.022" mass="0.02" rgba="0.35 0.36 0.4 1"/>
      </body>
    </body>{_CLUTTER}"""

    def arrange(self, scene: Scene) -> None:
        uniform = scene.uniform
        at = scene.point(0.5 + uniform(-0.05, 0.05), 0.08 + uniform(-0.05, 0.05), 0.03)
        scene.place("box", at, -math.pi / 2 + uniform(-0.35, 0.35))
        self._scatter(scene, "clutter", 0.4, 0.36, 0.015)

    def success(self, scene: Scene) -> Tensor:
        released = scene.arm.position[:, 2] > 0.11
        return (scene.joint("lid") > 0.1) & released

    def demonstrate(self, scene: Scene, script: Script) -> None:
        yaw = scene.yaw("box")
        knob = scene.position("lid") + turn(scene.point(0.045, 0, 0.024), yaw)
        _take(scene, script, knob, yaw)
        script.move(knob + turn(scene.point(scene.uniform(0.115, 0.135), 0, 0), yaw))
        _let_go(scene, script)


def _near(scene: Scene, spread: float, height: float) -> Tensor:
    return scene.point(scene.uniform(-spread, spread), scene.uniform(-spread, spread), height)


def _above(scene: Scene, position: Tensor) -> Tensor:
    return torch.cat([position[:, :2], scene.uniform(0.16, 0.2)[:, None]], 1)


def _take(scene: Scene, script: Script, position: Tensor, yaw: Tensor) -> None:
    script.move(_above(scene, position + _near(scene, 0.01, 0)), yaw + scene.uniform(-0.05, 0.05))
    script.move(position + _near(scene, 0.002, 0.002))
    script.grip(True)


def _put(scene: Scene, script: Script, position: Tensor) -> None:
    script.move(_above(scene, script.position))
    script.move(_above(scene, position))
    script.move(position)
    _let_go(scene, script)


def _let_go(scene: Scene, script: Script) -> None:
    script.grip(False)
    script.move(_above(scene, script.position) + scene.point(0, 0, 0.04))
    script.pause()


def _left_at_rest(scene: Scene, body: str) -> Tensor:
    linear, angular = scene.speeds(body)
    released = (scene.position(body) - scene.arm.position).norm(dim=-1) > 0.05
    return released & (linear < 0.01) & (angular < 0.3)


SCENES = {scene.name: scene for scene in (Stack(), Bowl(), Slide())}
