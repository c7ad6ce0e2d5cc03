"""The true state of a task's worlds: a Panda at a table with the task's objects."""

import mujoco
import torch
from torch import Tensor

from onlooker.core.rig import Rig
from onlooker.envs.physics.interface import Physics
from onlooker.envs.robots.panda import Panda, panda_spec
from onlooker.envs.rotations import yaw_of, yaw_quat
from onlooker.envs.task import Task

_TABLE = """
<mujoco>
  <compiler angle="radian"/>
  <default><geom type="box" friction="0.6 0.005 0.0001" solimp="0.95 0.99 0.001"/></default>
  <worldbody>
    <geom name="table" type="plane" size="2 2 0.1" rgba="0.8 0.82 0.85 1"/>
    {bodies}
  </worldbody>
</mujoco>
"""


def build_model(task: Task, rig: Rig) -> mujoco.MjModel:
    return task.spec(rig).compile()


def table_spec(rig: Rig, bodies: str = "") -> mujoco.MjSpec:
    return add_panda(mujoco.MjSpec.from_string(_TABLE.format(bodies=bodies)), rig)


def add_panda(spec: mujoco.MjSpec, rig: Rig) -> mujoco.MjSpec:
    """With the table at the rig's height, and the solver's settings that a grasp needs."""
    spec.geom("table").pos[2] = rig.table_height
    spec.attach(panda_spec(rig), prefix="panda_", frame=spec.worldbody.add_frame())
    spec.option.timestep = 0.01
    # The others apply the hand's damping after contacts are solved, and a grasp then creeps.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.iterations = 30
    spec.option.ls_iterations = 20
    spec.option.tolerance = 1e-6
    # With so few bodies, finding islands costs more than solving them apart saves.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    return spec


class Scene:
    def __init__(self, physics: Physics, rig: Rig, generator: torch.Generator) -> None:
        self.physics = physics
        self.arm = Panda(physics, rig)
        self._generator, self.table_height = generator, rig.table_height

    def uniform(self, low: float, high: float) -> Tensor:
        """One random number for each world."""
        worlds, device = self.physics.num_worlds, self.physics.device
        return low + (high - low) * torch.rand(worlds, generator=self._generator, device=device)

    def point(self, x: Tensor | float, y: Tensor | float, z: Tensor | float) -> Tensor:
        zero = torch.zeros(self.physics.num_worlds, device=self.physics.device)
        return torch.stack([zero + x, zero + y, zero + z], -1)

    def position(self, body: str) -> Tensor:
        return self.physics.xpos[:, self.physics.model.body(body).id].float()

    def yaw(self, body: str) -> Tensor:
        return yaw_of(self.physics.xquat[:, self.physics.model.body(body).id].float())

    def joint(self, name: str) -> Tensor:
        return self.physics.qpos[:, self.physics.model.joint(name).qposadr[0]].float()

    def speeds(self, body: str) -> tuple[Tensor, Tensor]:
        """Linear and angular speed of a free body."""
        first = self.physics.model.body(body).dofadr[0]
        velocity = self.physics.qvel[:, first : first + 6].float()
        return velocity[:, :3].norm(dim=-1), velocity[:, 3:].norm(dim=-1)

    def place(self, body: str, position: Tensor, yaw: Tensor) -> None:
        """Set the pose of a free or a fixed (mocap) body. Its height counts from the table."""
        physics = self.physics
        position = position + self.point(0, 0, self.table_height)
        found = physics.model.body(body)
        if found.mocapid[0] >= 0:
            physics.mocap_pos[:, found.mocapid[0]] = position
            physics.mocap_quat[:, found.mocapid[0]] = yaw_quat(yaw)
        else:
            first = physics.model.jnt_qposadr[found.jntadr[0]]
            physics.qpos[:, first : first + 7] = torch.cat([position, yaw_quat(yaw)], -1)
