"""A depth image as heights and points above the table, and the checks that it is believable."""

from typing import Literal

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.perception.mug.frame import NoMug

Unit = Literal["m", "mm"]
Window = tuple[slice, slice]

_METRES = {"m": 1.0, "mm": 0.001}
_MIN_VALID_SHARE = 0.4
_MIN_TABLE_SHARE = 0.2
_TABLE_TOLERANCE = 0.01
_SAME_SURFACE = 0.007
_NEIGHBOURS = (
    (np.s_[1:], np.s_[:-1]),
    (np.s_[:, 1:], np.s_[:, :-1]),
    (np.s_[1:, 1:], np.s_[:-1, :-1]),
    (np.s_[1:, :-1], np.s_[:-1, 1:]),
)


class DepthImage:
    """Integers are millimetres and floats are metres, unless `unit` says otherwise.

    Only the pixels in `window` are taken to hold readings.
    """

    def __init__(
        self,
        depth: np.ndarray,
        camera: Camera,
        table_height: float,
        unit: Unit | None = None,
        window: Window | None = None,
    ) -> None:
        self._raw = np.asarray(depth)
        if self._raw.shape != (camera.height, camera.width) or self._raw.dtype.kind not in "uif":
            raise OnlookerError(
                f"The depth image is {self._raw.dtype} of shape {self._raw.shape}, but the camera "
                f"has {camera.height} rows of {camera.width} numbers. Set camera.width, "
                "camera.height and the intrinsics in the rig file to those of the depth stream."
            )
        if unit not in (None, *_METRES):
            raise OnlookerError(f"{unit!r} is not a depth unit. Set the unit to 'm' or 'mm'.")
        self._unit = unit or ("m" if self._raw.dtype.kind == "f" else "mm")
        self.camera, self.table_height = camera, table_height
        self._window = window or np.s_[0 : camera.height, 0 : camera.width]
        self._rotation = np.asarray(camera.rotation, np.float32)
        self._x = ((np.arange(camera.width) - camera.cx) / camera.fx).astype(np.float32)
        self._y = ((np.arange(camera.height) - camera.cy) / camera.fy).astype(np.float32)

    def check_readings(self) -> None:
        valid = np.isfinite(self._metres(self._raw[self._window][::6, ::6])).mean()
        if valid < _MIN_VALID_SHARE:
            raise NoMug(
                f"Too many pixels are invalid: {1 - valid:.0%} have no depth reading. Uncover the "
                "camera, keep it within its working range, and use a matt table."
            )

    def check_table(self) -> float:
        """Refuse an image without the table. Return the height that is surely above the table."""
        window = np.s_[::8, ::8]
        self.check_readings()
        depth, z = self._metres(self._raw[window]), self._z(window)
        valid = np.isfinite(depth)
        heights = z[valid] - self.table_height
        if (np.abs(heights) < _TABLE_TOLERANCE).mean() >= _MIN_TABLE_SHARE:
            table = heights[np.abs(heights) < 2 * _TABLE_TOLERANCE]
            return self.table_height + float(np.quantile(table, 0.9)) + 0.009
        distance = float(np.median(depth[valid]))
        expected = self.camera.position[2] - self.table_height
        if not expected / 5 < distance < expected * 8:
            other = "mm" if self._unit == "m" else "m"
            raise OnlookerError(
                f"The depth is implausible: read in {self._unit}, the scene is {distance:.4g} m "
                f"from a camera {expected:.2f} m above the table. Set the depth unit to '{other}', "
                "or scale the image to metres or millimetres."
            )
        level = float(np.median(z[valid]))
        if (np.abs(z[valid] - level) < _TABLE_TOLERANCE).mean() > 0.6:
            raise OnlookerError(
                f"The depth is implausible: the table is seen at a height of {level:.3f} m, not "
                f"{self.table_height:.3f} m. Correct table_height or camera.position in the rig "
                "file."
            )
        raise OnlookerError(
            f"The depth is implausible: it shows no level table at {self.table_height:.3f} m. "
            "Check the camera's pose and intrinsics and table_height in the rig file."
        )

    def points(self, window: Window, low: float, high: float) -> np.ndarray:
        """Base-frame points (3, N) with z between `low` and `high`, less the flying pixels."""
        z = self._z(window)
        alike = np.zeros(z.shape, np.uint8)
        for here, there in _NEIGHBOURS:
            close = (np.abs(z[here] - z[there]) < _SAME_SURFACE).view(np.uint8)
            alike[here] += close
            alike[there] += close
        rows, columns = np.divmod(np.flatnonzero((z > low) & (z < high) & (alike > 1)), z.shape[1])
        depth = self._raw[window][rows, columns].astype(np.float32) * _METRES[self._unit]
        return self._lifted(self._x[window[1]][columns], self._y[window[0]][rows], depth)

    def seen_towards(self, points: np.ndarray) -> np.ndarray:
        """What the camera sees (3, N) in the direction of `points`; NaN where it has no reading."""
        columns, rows = np.rint(self.camera.project(points.T).T).astype(np.intp)
        down, across = self._window
        row = rows.clip(down.start, down.stop - 1)
        column = columns.clip(across.start, across.stop - 1)
        depth = self._metres(self._raw[row, column])
        depth[(row != rows) | (column != columns)] = np.nan
        return self._lifted(self._x[column], self._y[row], depth)

    def window_around(self, centre: np.ndarray, radius: float, top: float) -> Window:
        """The pixels that show an upright cylinder from the table to the height `top`."""
        angles = np.arange(24) * (np.pi / 6)
        x, y = centre[0] + radius * np.cos(angles), centre[1] + radius * np.sin(angles)
        pixels = self.camera.project(np.c_[x, y, np.repeat([self.table_height, top], 12)])
        size = (self.camera.width, self.camera.height)
        left, upper = pixels.min(axis=0).clip(0, np.subtract(size, 1)).astype(int).tolist()
        right, lower = (pixels.max(axis=0) + 2).clip(1, size).astype(int).tolist()
        return np.s_[upper:lower, left:right]

    def _metres(self, raw: np.ndarray) -> np.ndarray:
        depth = raw.astype(np.float32) * _METRES[self._unit]
        depth[(depth <= 0) | (depth == np.inf)] = np.nan
        return depth

    def _z(self, window: Window) -> np.ndarray:
        right, down, forward = self._rotation[2]
        rise = right * self._x[window[1]] + (down * self._y[window[0], None] + forward)
        return np.asarray(self._metres(self._raw[window]) * rise + self.camera.position[2])

    def _lifted(self, x: np.ndarray, y: np.ndarray, depth: np.ndarray) -> np.ndarray:
        eye = np.asarray(self.camera.position, np.float32)[:, None]
        return np.asarray(self._rotation @ np.stack([x * depth, y * depth, depth]) + eye)
