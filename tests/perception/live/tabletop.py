"""Boxes that are placed without physics, and an RGB-D camera."""

from dataclasses import replace

import mujoco
import numpy as np

from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.rendering import Renderer
from onlooker.perception.live.things import Thing

RIG = replace(Rig(), camera=Rig().camera.scaled(0.5))
THINGS = (
    Thing("block", (0.07, 0.04, 0.04), ((217, 51, 43),)),
    Thing("crate", (0.2, 0.14, 0.1), ((51, 115, 204),)),
)
AWAY = (0, 0, -1)
# The tracker is not told of the screen.
_SHAPES = (*THINGS, Thing("screen", (0.3, 0.3, 0.2), ((60, 170, 70),)))


class Tabletop:
    def __init__(self):
        spec = mujoco.MjSpec()
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(2, 2, 1))
        for shape in _SHAPES:
            spec.worldbody.add_body(name=shape.name, mocap=True, pos=AWAY).add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=np.divide(shape.size, 2),
                rgba=(*np.divide(shape.colours[0], 255), 1),
            )
        self._model, self._rng = spec.compile(), np.random.default_rng(0)
        self._data = mujoco.MjData(self._model)

    def place(self, name, center, yaw=0.0):
        body = self._model.body(name).mocapid[0]
        self._data.mocap_pos[body] = center
        self._data.mocap_quat[body] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)

    def images(self, camera=RIG.camera):
        """Colour, and noisy depth in millimetres."""
        mujoco.mj_kinematics(self._model, self._data)
        at, turned = self._data.geom_xpos, self._data.geom_xmat.reshape(-1, 3, 3)
        depth_camera = DepthCamera(self._model, RIG, None, camera)
        depth = depth_camera.render(self._rng, geom_xpos=at, geom_xmat=turned)
        return Renderer(self._model, camera).render(at, turned), depth
