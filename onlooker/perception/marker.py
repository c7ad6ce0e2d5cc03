"""A camera's pose from a printed ArUco marker that lies on the table."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Marker
from onlooker.perception.video import Image

CELLS = 6
"""Along a side, with the black border."""

_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
_NUMBER = 42  # The calibration board uses the first 17.
# In OpenCV's order, in sides. The picture's right is x, and its top is y.
_CORNERS = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])
_SIGHTINGS = 8
_SHORTEST_EDGE_PIXELS = 25
# As shares of the marker's mean edge in the image.
_STILL, _MOVED, _WORST_FIT = 0.015, 0.1, 0.015

_log = logging.getLogger(__name__)


def marker_picture(cell_pixels: int) -> np.ndarray:
    """In grey levels, without the white margin that it needs."""
    return np.asarray(_DICTIONARY.generateImageMarker(_NUMBER, CELLS * cell_pixels))


def camera_from_marker(
    images: Iterable[Image], lens: Camera, marker: Marker, table_height: float, where: str
) -> Camera:
    """`lens` where it stood for the first of the undistorted `images` that shows the marker."""
    found = (corners for image in images if (corners := _corners(image, where)) is not None)
    sightings = np.array(list(islice(found, _SIGHTINGS)))
    if not len(sightings):
        raise OnlookerError(
            f"The marker is not seen in {where}. Lay the page from `onlooker marker` flat on the "
            "table, wholly in view and uncovered, or remove [marker] from the rig."
        )
    edges = np.linalg.norm(sightings[0] - np.roll(sightings[0], 1, axis=0), axis=1)
    if edges.min() < _SHORTEST_EDGE_PIXELS:
        raise OnlookerError(
            f"An edge of the marker is {edges.min():.0f} pixels long in {where}, and a pose needs "
            f"{_SHORTEST_EDGE_PIXELS}. Print it larger, or move the camera nearer or higher."
        )
    shifts = np.abs(sightings - sightings[0]).max(axis=(1, 2)) / edges.mean()
    if shifts.max() > _MOVED:
        _log.warning("The camera or the marker moves in %s. Its first pose is stored.", where)
    corners = sightings[shifts < _STILL].mean(axis=0)

    turn = Rotation.from_euler("z", marker.heading).as_matrix()
    centre = np.array([*marker.position, table_height])
    camera = _solved(lens, corners, marker.side, turn, centre)
    misfit = np.abs(camera.project(centre + marker.side * _CORNERS @ turn.T) - corners).max()
    if not misfit < _WORST_FIT * edges.mean():
        raise OnlookerError(
            f"The marker's corners are up to {misfit:.1f} pixels from a square's in {where}. "
            "Flatten the page, and check that the lens calibration is this camera's."
        )
    return camera


def _corners(image: Image, where: str) -> np.ndarray | None:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    detector = cv2.aruco.ArucoDetector(_DICTIONARY, settings)
    corners, numbers, _ = detector.detectMarkers(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    ours = [] if numbers is None else np.flatnonzero(np.ravel(numbers) == _NUMBER).tolist()
    if len(ours) > 1:
        raise OnlookerError(f"There are {len(ours)} markers in {where}. Keep one in view.")
    return np.asarray(corners[ours[0]], float).reshape(4, 2) if ours else None


def _solved(
    lens: Camera, corners: np.ndarray, side: float, turn: np.ndarray, centre: np.ndarray
) -> Camera:
    problem = (side * _CORNERS, corners, lens.matrix, np.zeros(4))
    _, axis, shift = cv2.solvePnP(*problem, flags=cv2.SOLVEPNP_SQPNP)
    axis, shift = cv2.solvePnPRefineLM(*problem, axis, shift)
    rotation = turn @ Rotation.from_rotvec(axis.ravel()).as_matrix().T
    return lens.placed(rotation, centre - rotation @ shift.ravel())
