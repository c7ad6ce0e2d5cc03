"""The ChArUco board: its picture, and its corners in an image. Any part of it may be covered."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from onlooker.core.files import atomic_path

COLUMNS, ROWS = 7, 5
SQUARE_PIXELS, MARGIN_PIXELS = 120, 40
LEAST_CORNERS = 12

_BOARD = cv2.aruco.CharucoBoard(
    (COLUMNS, ROWS), 1.0, 0.75, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)
CORNERS = np.asarray(_BOARD.getChessboardCorners(), float).reshape(-1, 3)
"""Where four squares meet, in squares from the picture's top left: x right and y down."""
_METRES_PER_INCH = 0.0254


def picture() -> np.ndarray:
    """In grey levels, with a white margin."""
    width, height = (count * SQUARE_PIXELS + 2 * MARGIN_PIXELS for count in (COLUMNS, ROWS))
    return np.asarray(_BOARD.generateImage((width, height), marginSize=MARGIN_PIXELS))


def write_pdf(path: Path, square: float) -> None:
    """Printed at its actual size, a square's side is `square` metres."""
    page = Image.fromarray(picture()).convert("1")
    with atomic_path(path) as temporary:
        page.save(temporary, resolution=SQUARE_PIXELS * _METRES_PER_INCH / square)


def find_corners(colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers (N,) of the corners that an RGB image shows, and their pixels (N, 2)."""
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    pixels, numbers, *_ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(grey)
    if numbers is None:
        return np.empty(0, int), np.empty((0, 2))
    return np.asarray(numbers, int).ravel(), np.asarray(pixels, float).reshape(-1, 2)
