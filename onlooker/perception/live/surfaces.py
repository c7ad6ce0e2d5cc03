"""An RGB-D pair as coloured points above the table."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.perception.mug.depth import DepthImage, Unit

# Only some pixels are read: about one to 3 mm at a metre's distance.
_FOCAL_LENGTH = 320
_BEYOND_WORKSPACE = 0.25


@dataclass(frozen=True)
class Surfaces:
    image: DepthImage
    floor: float
    """The height that is surely above the table."""
    points: np.ndarray  # (3, N)
    colours: np.ndarray  # (N, 3)

    def area(self, points: np.ndarray) -> float:
        """Square metres that these points cover, as the camera faces them."""
        camera = self.image.camera
        squares = ((points - np.asarray(camera.position)[:, None]) ** 2).sum()
        return float(squares / (camera.fx * camera.fy))


def surfaces_in(
    colour: np.ndarray,
    depth: np.ndarray,
    camera: Camera,
    rig: Rig,
    unit: Unit | None,
    floor: float | None,
) -> Surfaces:
    """Without a `floor` from an earlier image, first check that the table is where it should be."""
    if colour.shape != (*depth.shape, 3):
        raise OnlookerError(
            f"The colour image has shape {colour.shape} and the depth image {depth.shape}. "
            "Give depth that is aligned to colour: for a RealSense, align_depth.enable:=true."
        )
    whole = DepthImage(depth, camera, rig.table_height, unit)
    floor = whole.check_table() if floor is None else floor
    step = max(round(camera.fx / _FOCAL_LENGTH), 1)
    depth, colour = depth[::step, ::step], colour[::step, ::step]
    coarse = replace(camera.scaled(1 / step), cx=camera.cx / step, cy=camera.cy / step)
    coarse = replace(coarse, height=depth.shape[0], width=depth.shape[1])
    image = DepthImage(depth, coarse, rig.table_height, unit)
    image.check_readings()
    low, high = np.array(rig.arm.workspace_low), np.array(rig.arm.workspace_high)
    points = image.points(np.s_[:, :], floor, high[2])
    outside = np.maximum(low[:2, None] - points[:2], points[:2] - high[:2, None]).max(0)
    points = points[:, outside < _BEYOND_WORKSPACE]
    columns, rows = np.rint(coarse.project(points.T).T).astype(np.intp)
    return Surfaces(image, floor, points, colour[rows, columns])
