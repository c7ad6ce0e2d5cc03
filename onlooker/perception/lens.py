"""Images as a pinhole camera would have taken them."""

from functools import lru_cache

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14)}


def can_straighten(model: str, distortion: tuple[float, ...]) -> bool:
    known = len(distortion) in _COEFFICIENTS.get(model, ())
    return not any(distortion) or (known and bool(np.isfinite(distortion).all()))


def straightened(
    image: np.ndarray, camera: Camera, model: str, distortion: tuple[float, ...], blend: bool
) -> np.ndarray:
    """Depth must not `blend`: between a near and a far reading there is no surface."""
    if not any(distortion):
        return image
    if not can_straighten(model, distortion):
        raise OnlookerError(
            f"The camera info gives the distortion {model!r} with {list(distortion)}. Use a "
            f"rectified stream, or one whose model is {' or '.join(_COEFFICIENTS)}."
        )
    import cv2  # It needs a GL library, which an undistorted camera's computer may lack.

    pinhole = tuple(camera.matrix.flat)
    maps = _maps(pinhole, distortion, (camera.width, camera.height))
    return cv2.remap(image, *maps, cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)


@lru_cache(maxsize=1)
def _maps(
    pinhole: tuple[float, ...], distortion: tuple[float, ...], size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    import cv2

    matrix, lens = np.reshape(pinhole, (3, 3)), np.array(distortion)
    return cv2.initUndistortRectifyMap(matrix, lens, np.eye(3), matrix, size, cv2.CV_32FC1)
