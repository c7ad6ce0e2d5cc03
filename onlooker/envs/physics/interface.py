"""What a task may ask of a physics back end."""

from abc import ABC, abstractmethod

import mujoco
import torch
from torch import Tensor

# No joint or object moves this fast (m/s or rad/s) unless the solver has failed.
_IMPOSSIBLE_SPEED = 200.0


class Physics(ABC):
    """Many worlds of one model. The tensors are live: write to them in place.

    Shapes are MuJoCo's with a leading axis of worlds. Poses are current after `step` and
    `refresh`. The CPU back end holds doubles and Warp holds floats.
    """

    model: mujoco.MjModel
    num_worlds: int
    device: torch.device

    qpos: Tensor
    qvel: Tensor
    qacc_warmstart: Tensor
    ctrl: Tensor
    mocap_pos: Tensor
    mocap_quat: Tensor

    xpos: Tensor
    xquat: Tensor
    geom_xpos: Tensor
    geom_xmat: Tensor  # (worlds, geoms, 3, 3)
    sensordata: Tensor
    """As of the start of the last substep. `refresh` leaves it alone."""

    per_world: dict[str, Tensor]
    """The model fields named at construction. Nothing that MuJoCo derives from them follows."""

    @property
    def state(self) -> list[Tensor]:
        """All that a world's future depends on."""
        motion = [self.qpos, self.qvel, self.qacc_warmstart]
        return [*motion, self.ctrl, self.mocap_pos, self.mocap_quat]

    def runaway(self) -> Tensor:
        """Which worlds move impossibly fast, or hold NaN speeds."""
        return ~(self.qvel.abs() < _IMPOSSIBLE_SPEED).all(-1)

    @abstractmethod
    def step(self, substeps: int, poses: bool = True) -> None:
        """Advance every world. Without `poses` that is cheaper, and leaves the poses stale."""

    def glide(self, mocap: int, path: Tensor) -> None:
        """Take a substep for each pose of a mocap body: `path` is (substeps, worlds, 3 + 4)."""
        for substep, pose in enumerate(path, 1):
            self.mocap_pos[:, mocap].copy_(pose[:, :3])
            self.mocap_quat[:, mocap].copy_(pose[:, 3:])
            self.step(1, poses=substep == len(path))

    @abstractmethod
    def refresh(self, mask: Tensor | None = None) -> None:
        """Recompute poses after the state was written: in the masked worlds at least, or in all."""

    @abstractmethod
    def take_faults(self) -> Tensor:
        """Which worlds blew up or dropped contacts since the last call. Reset those."""

    @abstractmethod
    def check_capacity(self) -> None:
        """If contacts were dropped, make room for them or raise an error that names the setting.

        This may wait for the device, so call it between rollouts.
        """
