"""Pictures of a table with the printed page on it."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.rig import Marker
from onlooker.workflows.marker import marker_page

CAMERA = Camera.looking_at((1.1, -0.3, 0.6), (0.45, 0.0, 0.0), 640, 480, vertical_fov=0.8)
MARKER = Marker(0.15, (0.6, -0.15), 0.4)
MARKER_TOML = (
    "table_height = -0.02\n[marker]\nside = 0.15\nposition = [0.6, -0.15]\nheading = 0.4\n"
)
LENS_TOML = f"[camera]\nwidth = 640\nheight = 480\nfx = {CAMERA.fx}\nfy = {CAMERA.fy}\n"


def marked_table(camera=CAMERA, marker=MARKER, table_height=-0.02):
    """The page is found by its ink, and laid with its arrow's side nearest to -y."""
    page = np.uint8(marker_page(marker.side).convert("L").reduce(5)) // 4 * 3 + 30
    rows, columns = np.nonzero(page[: len(page) * 3 // 4] < 100)
    left, right, top, bottom = columns.min(), columns.max() + 1, rows.min(), rows.max() + 1
    printed = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) - 0.5
    square = marker.side / 2 * np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)])
    lying = Rotation.from_euler("z", marker.heading).apply(square)
    fine = camera.scaled(3)
    seen = fine.project(lying + np.array([*marker.position, table_height]))
    warp = cv2.getPerspectiveTransform(np.float32(printed), np.float32(seen))
    grey = cv2.warpPerspective(page, warp, (fine.width, fine.height), borderValue=150)
    grey = cv2.resize(grey, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return np.dstack([grey] * 3)


def table_error(found, true=CAMERA, point=(0.45, 0.1, -0.02)):
    """How far from `point` on the table `found` puts its pixel."""
    ray = found.rotation @ np.r_[(true.project(point) - (true.cx, true.cy)) / true.fx, 1]
    return np.linalg.norm(found.position + ray * (point[2] - found.position[2]) / ray[2] - point)
