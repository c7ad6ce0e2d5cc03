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
_SAME_SURFACE = 0.008
_ROWS_AROUND, _COLUMNS_AROUND = np.indices((3, 3)).reshape(2, 9, 1)


@dataclass(frozen=True)
class Surfaces:
    image: DepthImage
    floor: float
    """The height that is surely above the table."""
    points: np.ndarray  # (3, N)
    colours: np.ndarray  # (N, 3)
    pixels: tuple[np.ndarray, np.ndarray]
    """Each point's row and column."""

    def adjoins(self, others: np.ndarray) -> np.ndarray:
        """Which points have one of the `others` (a mask) in the next pixel, on their surface."""
        camera, (rows, columns) = self.image.camera, self.pixels
        ranges = np.linalg.norm(self.points - np.asarray(camera.position)[:, None], axis=0)
        theirs = np.zeros((camera.height + 2, camera.width + 2))
        theirs[rows[others] + 1, columns[others] + 1] = ranges[others]
        around = theirs[rows + _ROWS_AROUND, columns + _COLUMNS_AROUND]
        return np.asarray((np.abs(around - ranges) < _SAME_SURFACE).any(0))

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
    colour, depth, coarse = coarsened(colour, depth, camera)
    image = DepthImage(depth, coarse, rig.table_height, unit)
    image.check_readings()
    points = image.points(np.s_[:, :], floor, rig.arm.workspace_high[2])
    points = points[:, near_workspace(points, rig)]
    columns, rows = np.rint(coarse.project(points.T).T).astype(np.intp)
    return Surfaces(image, floor, points, colour[rows, columns], (rows, columns))


def coarsened(
    colour: np.ndarray, depth: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray, Camera]:
    """The pixels that are read, and the camera that would have just those."""
    step = max(round(camera.fx / _FOCAL_LENGTH), 1)
    depth, colour = depth[::step, ::step], colour[::step, ::step]
    coarse = replace(camera.scaled(1 / step), cx=camera.cx / step, cy=camera.cy / step)
    return colour, depth, replace(coarse, height=depth.shape[0], width=depth.shape[1])


def near_workspace(points: np.ndarray, rig: Rig) -> np.ndarray:
    """Which of the points (3, N) are where the task may be, seen from above."""
    low, high = np.array(rig.arm.workspace_low), np.array(rig.arm.workspace_high)
    outside = np.maximum(low[:2, None] - points[:2], points[:2] - high[:2, None]).max(0)
    return np.asarray(outside < _BEYOND_WORKSPACE)
