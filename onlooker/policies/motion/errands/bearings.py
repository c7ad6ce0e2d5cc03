"""Where robots take themselves to be, from their own sensors."""

import numpy as np
import torch

from onlooker.envs.humanoid import ODOMETRY_LAG_STEPS, PERIOD, Readings
from onlooker.envs.rotations import quat_from_rotvec, quat_multiply

_TRUST = 0.15


class Bearings:
    """A complementary filter. One IMU reading would misplace a thing 3 m away by 10 cm."""

    def __init__(self) -> None:
        self._qpos: torch.Tensor | None = None

    def update(self, readings: Readings) -> None:
        joints, _, quat, gyro, late, velocity = readings
        position = late + ODOMETRY_LAG_STEPS * PERIOD * velocity
        if self._qpos is not None:
            position = (self._qpos[:, :3] + PERIOD * velocity).lerp(position, 2 * _TRUST)
            turned = quat_multiply(self._qpos[:, 3:7], quat_from_rotvec(PERIOD * gyro))
            quat = torch.nn.functional.normalize(turned.lerp(quat, _TRUST))
        self._qpos = torch.cat([position, quat, joints], 1)

    def of(self, robot: int) -> np.ndarray:
        """The root's pose, and the joints."""
        assert self._qpos is not None
        return self._qpos[robot].cpu().numpy()
