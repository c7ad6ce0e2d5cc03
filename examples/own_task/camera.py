"""An RGB-D camera over a simulated table, with the noise of a real one."""

import mujoco
import numpy as np

from onlooker.core.rig import Rig
from onlooker.envs.depth_camera import DepthCamera
from onlooker.envs.rendering import Renderer

_PIXEL_NOISE, _EXPOSURE = 2.0, (0.85, 1.05)


class RgbdCamera:
    """One take's: each has its own exposure."""

    def __init__(self, model: mujoco.MjModel, rig: Rig, rng: np.random.Generator) -> None:
        self._colour, self._depth = Renderer(model, rig.camera), DepthCamera(model, rig, None)
        self._rng, self._exposure = rng, np.float32(rng.uniform(*_EXPOSURE))
        shape = (rig.camera.height, rig.camera.width, 3)
        self._noise = _PIXEL_NOISE * rng.standard_normal(shape, np.float32)

    def shoot(self, positions: np.ndarray, rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """RGB, and depth in millimetres."""
        rotations = rotations.reshape(-1, 3, 3)
        noise = np.roll(self._noise, self._rng.integers(self._noise.size))
        colour = self._colour.render(positions, rotations) * self._exposure + noise
        depth = self._depth.render(self._rng, geom_xpos=positions, geom_xmat=rotations)
        return colour.clip(0, 255).astype(np.uint8), depth
