"""Where the G1's parts are in each frame of a motion."""

from dataclasses import dataclass

import mujoco
import numpy as np

from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model


@dataclass(frozen=True)
class Poses:
    key_pos: np.ndarray  # (T, 5, 3)
    mass_pos: np.ndarray  # (T, bodies, 3)
    shape_pos: np.ndarray  # (T, geoms, 3)
    shape_axis: np.ndarray  # (T, geoms, 3)

    @property
    def centre_of_mass(self) -> np.ndarray:
        return np.asarray(_mass_shares() @ self.mass_pos)

    def spin(self, fps: float) -> np.ndarray:
        """(T, 3): angular momentum about the centre of mass, per kilogram, with links as points."""
        around = self.mass_pos - self.centre_of_mass[:, None]
        return np.asarray(_mass_shares() @ np.cross(around, np.gradient(around, axis=0) * fps))

    @property
    def soles(self) -> np.ndarray:
        """(T, 2, 4, 3): the lowest points of each foot's corners, heel first."""
        model = g1_model()
        feet = [model.body(name).id for name in g1.KEY_BODIES[3:]]
        round_shapes = model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE
        corners = np.array([np.flatnonzero(round_shapes & (model.geom_bodyid == f)) for f in feet])
        return np.asarray(self.shape_pos[:, corners] - model.geom_size[corners, :1] * (0, 0, 1))

    @property
    def lowest(self) -> np.ndarray:
        """(T,): the height of whatever is nearest to the floor, be it a sole, a knee or a hand."""
        model = g1_model()
        solid = (model.geom_conaffinity > 0) & (model.geom_bodyid > 0)
        radius, reach = model.geom_size[solid, :2].T
        down = radius + reach * np.abs(self.shape_axis[:, solid, 2])
        return np.asarray((self.shape_pos[:, solid, 2] - down).min(axis=1))

    @property
    def gaps(self) -> np.ndarray:
        """(T, pairs): the room between the capsules that may collide; negative if they overlap."""
        model = g1_model()
        one, other = model.pair_geom1, model.pair_geom2
        radius, reach = model.geom_size[:, 0], model.geom_size[:, 1]
        u, v = self.shape_axis[:, one], self.shape_axis[:, other]
        apart = self.shape_pos[:, other] - self.shape_pos[:, one]
        uv, along_u, along_v = np.vecdot(u, v), np.vecdot(u, apart), np.vecdot(v, apart)
        s = np.clip((along_u - uv * along_v) / (1 - uv**2 + 1e-12), -reach[one], reach[one])
        t = np.clip(uv * s - along_v, -reach[other], reach[other])
        s = np.clip(uv * t + along_u, -reach[one], reach[one])
        nearest = apart + t[..., None] * v - s[..., None] * u
        return np.asarray(np.linalg.norm(nearest, axis=-1) - radius[one] - radius[other])


def posed(root_pos: np.ndarray, root_quat_wxyz: np.ndarray, joint_pos: np.ndarray) -> Poses:
    model, frames = g1_model(), len(root_pos)
    data = mujoco.MjData(model)
    keys = np.array([model.body(name).id for name in g1.KEY_BODIES])
    bodies, masses = np.empty((2, frames, model.nbody, 3))
    shape_pos, shape_axis = np.empty((2, frames, model.ngeom, 3))
    qpos, xpos, xipos = data.qpos, data.xpos, data.xipos
    geom_xpos, geom_axis = data.geom_xpos, data.geom_xmat[:, 2::3]
    for frame, pose in enumerate(np.hstack([root_pos, root_quat_wxyz, joint_pos])):
        qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        bodies[frame], masses[frame] = xpos, xipos
        shape_pos[frame], shape_axis[frame] = geom_xpos, geom_axis
    return Poses(bodies[:, keys], masses, shape_pos, shape_axis)


def _mass_shares() -> np.ndarray:
    masses = g1_model().body_mass
    return np.asarray(masses / masses.sum())


def joint_limits() -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest angles."""
    low, high = g1_model().jnt_range[1:].T
    return low, high
