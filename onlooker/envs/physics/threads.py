"""The CPU back end: MuJoCo's own batch of simulations on a thread pool."""

import copy
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch, SimulationError
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.envs.physics.interface import Physics

_NO_ROOM = [int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL)]
_MOCAP_POSES = int(mujoco.mjtState.mjSTATE_MOCAP_POS) | int(mujoco.mjtState.mjSTATE_MOCAP_QUAT)
# Enough for a geom in 32 contacts of 4 rows, at 4 doubles a row for each degree of freedom.
_BYTES_PER_GEOM_AND_DOF = 32 * 4 * 4 * 8
# The model fields on which the poses of bodies and geoms depend.
_PLACEMENTS = {"qpos0", "body_pos", "body_quat", "jnt_pos", "jnt_axis", "geom_pos", "geom_quat"}


class ThreadedPhysics(Physics):
    def __init__(
        self, model: mujoco.MjModel, num_worlds: int, *, per_world: Sequence[str] = ()
    ) -> None:
        self.model, self.num_worlds, self.device = model, num_worlds, torch.device("cpu")
        threads = min(torch.get_num_threads(), num_worlds)
        self._dynamics = Batch(model, num_worlds, threads)
        # A batch cannot stop after kinematics, so poses come from a twin that skips collisions.
        unconstrained = copy.copy(model)
        unconstrained.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self._kinematics = Batch(unconstrained, num_worlds, threads)

        for name in ("qpos", "qvel", "qacc_warmstart", "ctrl", "mocap_pos", "mocap_quat"):
            setattr(self, name, torch.from_numpy(self._dynamics.bind(name)))
        with warnings.catch_warnings():
            # Outputs are read-only arrays, and are only read.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            for name in ("xpos", "xquat", "geom_xpos", "geom_xmat"):
                setattr(self, name, torch.from_numpy(self._kinematics.bind(name)))
            self.sensordata = torch.from_numpy(self._dynamics.bind("sensordata"))
        self.per_world = {name: torch.from_numpy(self._dynamics.expand(name)) for name in per_world}
        self._placements = [
            (self._kinematics.expand(name), self._dynamics.expand(name))
            for name in _PLACEMENTS.intersection(per_world)
        ]
        self.geom_xmat = self.geom_xmat.unflatten(-1, (3, 3))
        self._faulty = np.zeros(num_worlds, bool)
        self._out_of_room = False
        self.refresh()

    def step(self, substeps: int, poses: bool = True) -> None:
        if substeps:  # A batch refuses none, which a rig with no latency asks for.
            with self._noting_errors():
                self._dynamics.step(nstep=substeps)
        if poses:
            self.refresh()

    def glide(self, mocap: int, path: Tensor) -> None:
        """In one call, so that each world is loaded once and the threads meet once."""
        substeps, poses = len(path), path.transpose(0, 1).numpy()
        now = np.hstack([part.flatten(1).numpy() for part in (self.mocap_pos, self.mocap_quat)])
        control = np.repeat(now[:, None], substeps, axis=1)
        position, quat = 3 * mocap, 3 * self.model.nmocap + 4 * mocap
        control[..., position : position + 3] = poses[..., :3]
        control[..., quat : quat + 4] = poses[..., 3:]
        with self._noting_errors():
            self._dynamics.rollout(substeps, control, _MOCAP_POSES, record=())
        self.refresh()

    def refresh(self, mask: Tensor | None = None) -> None:
        worlds = None if mask is None else np.flatnonzero(mask.numpy())
        self._kinematics.state[:] = self._dynamics.state
        for twin, original in self._placements:
            twin[:] = original
        with _log_off():
            self._kinematics.forward(worlds, stage=mujoco.mjtStage.mjSTAGE_POS.value)

    def take_faults(self) -> Tensor:
        self._collect_warnings()
        # A NaN in a mocap pose does not always reach the checks that MuJoCo makes.
        faulty = self._faulty | ~np.isfinite(self._dynamics.state).all(axis=1)
        self._faulty[:] = False
        return torch.from_numpy(faulty)

    def check_capacity(self) -> None:
        self._collect_warnings()
        if self._out_of_room:
            model = self.model
            needed = max(2 * model.narena, _BYTES_PER_GEOM_AND_DOF * model.ngeom * model.nv)
            raise OnlookerError(
                f"The simulation ran out of room for contacts in its {model.narena} bytes. "
                f'Set <size memory="{math.ceil(needed / 2**20)}M"/> in the model.'
            )

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            with _log_off():
                yield
        except SimulationError as error:
            self._faulty[error.ids] = True
            self._out_of_room |= any("memory" in self._dynamics.error(i) for i in error.ids)

    def _collect_warnings(self) -> None:
        counts = self._dynamics.warning[..., 1]
        self._out_of_room |= bool(counts[:, _NO_ROOM].any())
        self._faulty |= counts.any(axis=1)
        self._dynamics.warning[:] = 0


@contextmanager
def _log_off() -> Iterator[None]:
    """Warnings are reported as faults. MuJoCo would also print each and write MUJOCO_LOG.TXT."""
    before, silent = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    silent.logto_console = silent.logto_file = False
    silent.set()
    try:
        yield
    finally:
        before.set()
