"""The CPU back end: MuJoCo's own batch of simulations on a thread pool."""

import contextlib
import warnings

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch, SimulationError
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.envs.physics.interface import Physics

_NO_ROOM = [int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL)]


class ThreadedPhysics(Physics):
    def __init__(self, model: mujoco.MjModel, num_worlds: int) -> None:
        self.model, self.num_worlds, self.device = model, num_worlds, torch.device("cpu")
        self._batch = Batch(model, num_worlds, nthread=min(torch.get_num_threads(), num_worlds))
        with warnings.catch_warnings():
            # Poses are read-only arrays, and are only read.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            for name in ("qpos", "qvel", "qacc_warmstart", "ctrl", "mocap_pos", "mocap_quat"):
                setattr(self, name, torch.from_numpy(self._batch.bind(name)))
            for name in ("xpos", "xquat", "geom_xpos", "geom_xmat"):
                setattr(self, name, torch.from_numpy(self._batch.bind(name)))
        self.geom_xmat = self.geom_xmat.unflatten(-1, (3, 3))
        self._faulty = np.zeros(num_worlds, bool)
        self._out_of_room = False
        self.refresh()

    def step(self, substeps: int, poses: bool = True) -> None:
        try:
            self._batch.step(nstep=substeps, stage=int(poses))
        except SimulationError as error:
            self._faulty[error.ids] = True
            self._out_of_room |= "memory" in str(error)

    def refresh(self, mask: Tensor | None = None) -> None:
        with contextlib.suppress(SimulationError):  # The next step reports it.
            self._batch.forward(
                None if mask is None else np.flatnonzero(mask.numpy()),
                stage=mujoco.mjtStage.mjSTAGE_POS.value,
            )

    def take_faults(self) -> Tensor:
        counts = self._batch.warning[..., 1]
        self._out_of_room |= bool(counts[:, _NO_ROOM].any())
        faulty = self._faulty | counts.any(axis=1)
        self._batch.warning[:] = 0
        self._faulty[:] = False
        return torch.from_numpy(faulty)

    def check_capacity(self) -> None:
        if self._out_of_room:
            raise OnlookerError("The simulation ran out of memory for contacts.")
