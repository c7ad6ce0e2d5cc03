"""A mug's points as a virtual depth camera above it sees them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class View:
    """An orthographic image in a frame on the table. Rows run along y and columns along x."""

    x_range: tuple[float, float] = (-0.04, 0.12)
    y_range: tuple[float, float] = (-0.06, 0.06)
    pixel_size: float = 0.005

    @property
    def shape(self) -> tuple[int, int]:
        (left, right), (near, far) = self.x_range, self.y_range
        return round((far - near) / self.pixel_size), round((right - left) / self.pixel_size)


def render_view(
    points: np.ndarray, origin: ArrayLike, yaw: float, view: View
) -> NDArray[np.float32]:
    """Heights above `origin` of base-frame points (N, 3), and 0 where there is nothing.

    A pixel takes its second highest point, so that a stray one does not show. Gaps of up to two
    pixels are filled from around them.
    """
    rows, columns = view.shape
    left, near, table = np.asarray(origin, float).tolist()
    cos, sin = math.cos(yaw) / view.pixel_size, math.sin(yaw) / view.pixel_size
    x, y = points[:, 0] - left, points[:, 1] - near
    # A border one pixel wide collects whatever lies outside the view.
    column = (cos * x + sin * y + (1 - view.x_range[0] / view.pixel_size)).clip(0, columns + 1)
    row = (cos * y - sin * x + (1 - view.y_range[0] / view.pixel_size)).clip(0, rows + 1)
    pixel = row.astype(np.intp) * (columns + 2) + column.astype(np.intp)
    # The ramp breaks ties, so that exactly one point of a pixel is its highest.
    heights = np.arange(len(points)) * 1e-15 + (points[:, 2] - table)
    highest, second = np.zeros((2, (rows + 2) * (columns + 2)))
    np.maximum.at(highest, pixel, heights)
    np.maximum.at(second, pixel, heights * (heights < highest.take(pixel)))
    image = second.astype(np.float32).reshape(rows + 2, columns + 2)
    image[0] = image[-1] = image[:, 0] = image[:, -1] = 0
    grown = np.zeros_like(image)
    grown[1:-1, 1:-1] = _over_neighbours(np.maximum, image)
    inner = image[1:-1, 1:-1]
    return np.where(inner > 0, inner, _over_neighbours(np.minimum, grown))


def _over_neighbours(pick: np.ufunc, image: np.ndarray) -> np.ndarray:
    """A 3 x 3 filter. On so small an image scipy's own overhead would be most of the time."""
    image = pick(pick(image[:-2], image[2:]), image[1:-1])
    return np.asarray(pick(pick(image[:, :-2], image[:, 2:]), image[:, 1:-1]))
