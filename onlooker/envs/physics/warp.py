"""The GPU back end: MuJoCo Warp, sharing its memory with torch. It also runs on a CPU, slowly."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import mujoco
import torch
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import install_advice
from onlooker.envs.physics.interface import Physics
from onlooker.envs.physics.replay import between_graphs

try:
    import mujoco_warp
    import warp as wp
except ImportError as error:
    raise OnlookerError(
        f"Simulating on a GPU needs MuJoCo Warp ({error}). "
        f"{install_advice('gpu')} Or use --device cpu."
    ) from error

from onlooker.envs.physics import warp_kernels

_SHARED = (
    *("qpos", "qvel", "qacc_warmstart", "ctrl", "mocap_pos", "mocap_quat"),
    *("xpos", "xquat", "geom_xpos", "sensordata"),
)
_Overflow = mujoco_warp.OverflowType
# A solver that stops at its iteration limit still has a usable answer.
_FAULTS = int(_Overflow.ALL) & ~int(_Overflow.ITERATIONS | _Overflow.LS_ITERATIONS)
_HEADROOM = 1.5


class WarpPhysics(Physics):
    """Contact slots are one pool for all worlds. Constraint rows are each world's own."""

    def __init__(
        self,
        model: mujoco.MjModel,
        num_worlds: int,
        device: str,
        *,
        per_world: Sequence[str] = (),
        contacts_per_world: int = 64,
        rows_per_world: int = 256,
    ) -> None:
        # Below this level Warp prints its banner and each module it loads to standard output.
        wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)
        wp.init()
        if device != "cpu" and not (torch.cuda.is_available() and wp.is_cuda_available()):
            raise OnlookerError(
                f"Torch and Warp cannot both use the device {device!r}. Install an NVIDIA driver "
                "and a CUDA build of torch, or use --device cpu."
            )
        self.model, self.num_worlds = model, num_worlds
        self.device = torch.empty(0, device=device).device  # With its index, for "cuda".
        self._warp_device = wp.device_from_torch(self.device)
        self._stream = wp.stream_to_torch(self._warp_device) if self._warp_device.is_cuda else None

        # Warp has no midphase, and refuses the flag that turns it off.
        accepted = copy.copy(model)
        accepted.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        with self._in_turn():
            self._model = mujoco_warp.put_model(accepted, dict.fromkeys(per_world, num_worlds))
            self._model.opt.warn_overflow = 0
            # Box against box then has its own routine, and the convex one is never compiled.
            self._model.opt.disableflags |= mujoco_warp.DisableBit.NATIVECCD
            self._data = self._make_data(contacts_per_world * num_worlds, rows_per_world)
            self._geom_xmat = wp.zeros((num_worlds, model.ngeom), dtype=wp.mat33)
            self._peaks = wp.zeros((num_worlds, 2), dtype=int)
            self._capture()
        for name in _SHARED:
            setattr(self, name, wp.to_torch(getattr(self._data, name)))
        self.per_world = {
            name: wp.to_torch(getattr(self._model, name)).view(-1, *getattr(model, name).shape)
            for name in per_world
        }
        self.geom_xmat = wp.to_torch(self._geom_xmat)
        self._overflow = wp.to_torch(self._data.overflow)
        self.refresh()

    def step(self, substeps: int, poses: bool = True) -> None:
        def launch() -> None:
            with self._in_turn():
                for _ in range(substeps):
                    wp.capture_launch(self._substep_graph)
                if poses:
                    wp.capture_launch(self._poses_graph)

        between_graphs(launch)

    def refresh(self, mask: Tensor | None = None) -> None:
        self.step(0)

    def take_faults(self) -> Tensor:
        faulty = (self._overflow & _FAULTS) != 0
        self._overflow.zero_()
        return faulty

    def check_capacity(self) -> None:
        contacts, rows = wp.to_torch(self._peaks).amax(0).tolist()
        old = self._data
        if contacts <= old.naconmax and rows <= old.njmax:
            return
        with self._in_turn():
            self._data = self._make_data(_grown(old.naconmax, contacts), _grown(old.njmax, rows))
            for name in (*_SHARED, "overflow"):  # Callers hold views of these.
                setattr(self._data, name, getattr(old, name))
            self._capture()

    def _make_data(self, contacts: int, rows: int) -> mujoco_warp.Data:
        # Even a sparse Jacobian gets room for full rows, so that only two sizes can run out.
        entries = rows * self.model.nv
        return mujoco_warp.make_data(
            self.model, self.num_worlds, naconmax=contacts, njmax=rows, njmax_nnz=entries
        )

    def _capture(self) -> None:
        """Record a substep and the poses as graphs. Recording compiles kernels, and runs none."""
        model, data, worlds = self._model, self._data, self.num_worlds
        motion = [model.qpos0, data.qpos, data.qvel, data.qacc_warmstart, data.overflow]
        inputs = [data.ctrl, data.mocap_pos, data.mocap_quat, data.overflow]
        demand = [data.ncollision, data.nacon, data.nefc, self._peaks]
        rotations = [data.geom_xquat, self._geom_xmat]
        wp.synchronize_device()
        with wp.ScopedCapture() as substep:
            wp.launch(warp_kernels.flag_bad_inputs, worlds, inputs)
            wp.launch(warp_kernels.reset_blown_up, worlds, motion)
            mujoco_warp.step(model, data)
            wp.launch(warp_kernels.reset_blown_up, worlds, motion)
            wp.launch(warp_kernels.record_demand, worlds, demand)
        with wp.ScopedCapture() as poses:
            mujoco_warp.kinematics(model, data)
            wp.launch(warp_kernels.rotation_matrices, self._geom_xmat.shape, rotations)
        self._substep_graph, self._poses_graph = substep.graph, poses.graph

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """Run Warp's work after what torch has queued and before what it queues next.

        The streams wait for each other on the device: the host does not wait.
        """
        if self._stream is not None:
            self._stream.wait_stream(torch.cuda.current_stream(self.device))
        with wp.ScopedDevice(self._warp_device):
            yield
        if self._stream is not None:
            torch.cuda.current_stream(self.device).wait_stream(self._stream)


def _grown(size: int, needed: int) -> int:
    return size if needed <= size else 32 * math.ceil(_HEADROOM * needed / 32)
