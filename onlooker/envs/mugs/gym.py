"""The mug task as Gymnasium environments."""

import numpy as np
import torch
from torch import Tensor

from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.gym import SingleEnv, WorldsVectorEnv
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.envs.raster import PosedMesh

_MUGS = 1000


class MugVectorEnv(WorldsVectorEnv):
    """Each world is seen as a noisy depth image in metres, with 0 where there is no reading."""

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        device: str = "cpu",
        rig: Rig | None = None,
    ) -> None:
        self._table = MugWorlds(generate_mugs(_MUGS, seed=0), num_envs, device=device, rig=rig)
        super().__init__(self._table, render_mode)

    def _mugs(self) -> list[PosedMesh]:
        table = self._table
        placed = zip(table.which.tolist(), table.mug_pose.cpu().numpy(), strict=True)
        return [PosedMesh(table.mugs[index].mesh, pose) for index, pose in placed]

    def _seen(self) -> dict[str, Tensor]:
        table, arm = self._table, self._table.scene.arm
        geoms = (table.physics.geom_xpos.cpu().numpy(), table.physics.geom_xmat.cpu().numpy())
        depth = [
            DepthCamera(table.model, table.rig, mesh).render(
                self.np_random, pose[:3], pose[3:], *own
            )
            for (mesh, pose), *own in zip(self._mugs(), *geoms, strict=True)
        ]
        return {
            "depth": torch.from_numpy(np.array(depth, np.float32) / 1000),
            "hand_position": arm.position,
            "hand_quat_wxyz": arm.quat_wxyz,
            "opening": arm.opening[:, None],
        }


class MugEnv(SingleEnv):
    def __init__(
        self, render_mode: str | None = None, device: str = "cpu", rig: Rig | None = None
    ) -> None:
        super().__init__(MugVectorEnv(1, render_mode, device, rig))
