"""Picks the physics back end for a device."""

from typing import Literal

import mujoco

from onlooker.envs.physics.interface import Physics
from onlooker.envs.physics.threads import ThreadedPhysics

Backend = Literal["threads", "warp"]


def make_physics(
    model: mujoco.MjModel, num_worlds: int, device: str = "cpu", backend: Backend | None = None
) -> Physics:
    """Threads on a CPU and Warp on a GPU, unless `backend` says otherwise."""
    if (backend or ("threads" if device == "cpu" else "warp")) == "threads":
        return ThreadedPhysics(model, num_worlds)
    from onlooker.envs.physics.warp import WarpPhysics

    return WarpPhysics(model, num_worlds, device)
