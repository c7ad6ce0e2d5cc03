"""Live frames from a webcam, or from a video that stands in for one."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.perception.datasets.names import listed
from onlooker.perception.datasets.recording import Shot
from onlooker.perception.video import read_video


@contextmanager
def webcam(name: str, size: tuple[int, int] | None) -> Iterator[Iterator[Shot]]:
    """`name` is a number or a device's path. The driver comes as near to `size` as it can."""
    if name.isdecimal() and len(name) < 3:  # OpenCV reads hundreds as the choice of a driver.
        device = cv2.VideoCapture(int(name))
    elif Path(name).is_char_device():
        device = cv2.VideoCapture(str(Path(name).resolve()), cv2.CAP_V4L2)
    else:
        raise _absent(name)
    try:
        if not device.isOpened():
            raise _absent(name)
        if size:
            # Uncompressed, USB 2 carries only a few large frames a second.
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            device.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            device.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        yield _shots(name, device)
    finally:
        device.release()


def looped_video(path: Path) -> Iterator[Shot]:
    """At the pace of a player, without end."""
    now = time.monotonic()
    while True:
        start = now + 1 / 30
        for offset, image in read_video(path):
            now = start + offset
            time.sleep(max(now - time.monotonic(), 0))
            yield Shot(now, image)


def _shots(name: str, device: cv2.VideoCapture) -> Iterator[Shot]:
    while (read := device.read())[0]:
        yield Shot(time.monotonic(), np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), np.uint8))
    raise OnlookerError(
        f"No image comes from camera {name}. Check its cable, and close other programs that use it."
    )


def _absent(name: str) -> OnlookerError:
    return OnlookerError(
        f"Camera {name} cannot be opened. Found in /dev: "
        f"{listed(sorted(Path('/dev').glob('video*')))}. Give --camera a webcam's number or path, "
        "realsense, or a video file. A webcam must be free, and you must be allowed to use it."
    )
