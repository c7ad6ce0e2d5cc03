"""Picks the physics back end for a device."""

from collections.abc import Sequence
from typing import Literal

import mujoco

from onlooker.envs.physics.interface import Physics
from onlooker.envs.physics.threads import ThreadedPhysics

Backend = Literal["threads", "warp"]


def make_physics(
    model: mujoco.MjModel,
    num_worlds: int,
    device: str = "cpu",
    backend: Backend | None = None,
    *,
    per_world: Sequence[str] = (),
) -> Physics:
    """Threads on a CPU and Warp on a GPU, unless `backend` says otherwise.

    `per_world` names the model fields in which the worlds may differ.
    """
    if (backend or ("threads" if device == "cpu" else "warp")) == "threads":
        return ThreadedPhysics(model, num_worlds, per_world=per_world)
    from onlooker.envs.physics.warp import WarpPhysics

    return WarpPhysics(model, num_worlds, device, per_world=per_world)
