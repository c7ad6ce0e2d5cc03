"""A webcam or a RealSense as a feed, with the named objects found in its preview."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.perception.boxes import Box, Detector
from onlooker.perception.datasets.calibration import (
    Calibration,
    RigCamera,
    lensless,
    read_rig_camera,
    with_rig,
)
from onlooker.perception.datasets.calibration_file import read_calibration
from onlooker.perception.datasets.recording import Shot
from onlooker.perception.lens import can_straighten, straightened
from onlooker.perception.marker import camera_from_marker
from onlooker.perception.names import nodes_for
from onlooker.perception.owlvit import OwlVit
from onlooker.perception.realsense import realsense
from onlooker.perception.video import Image
from onlooker.perception.webcam import looped_video, webcam
from onlooker.workflows.demonstrating.drawing import with_boxes
from onlooker.workflows.demonstrating.feed import Feed, View

_LEAST_SCORE = 0.03
_FRAMES_FOR_MARKER = 4


@contextmanager
def camera_feed(
    name: str, objects: Sequence[str], lens: Path | None, rig: Path | None
) -> Iterator[Feed]:
    """`name` is a webcam's number or path, `realsense[:SERIAL]`, or a video to rehearse with."""
    names = [*dict.fromkeys(node.label for node in nodes_for(objects))] if objects else []
    placed = read_rig_camera(rig) if rig else None
    given = read_calibration(lens) if lens else None
    calibration = with_rig(given, placed)
    kind, _, serial = name.partition(":")
    with ExitStack() as stack:
        if kind.lower() == "realsense":
            shots, own = stack.enter_context(realsense(serial))
            calibration = with_rig(given or own, placed)
        elif Path(name).is_file() and not name.isdecimal():
            shots = looped_video(Path(name))
        else:
            size = (calibration.camera.width, calibration.camera.height) if calibration else None
            shots = stack.enter_context(webcam(name, size))
        spotter = _Spotter(OwlVit(), names, stack.enter_context(ThreadPoolExecutor(1)))
        yield _CameraFeed(f"camera {name}", shots, calibration, placed, spotter)


class _CameraFeed(Feed):
    def __init__(
        self,
        source: str,
        shots: Iterator[Shot],
        calibration: Calibration | None,
        rig: RigCamera | None,
        spotter: _Spotter,
    ) -> None:
        if rig and calibration is None:
            raise lensless(source, rig)
        if calibration and not can_straighten(calibration.model, calibration.distortion):
            raise OnlookerError(
                f"{calibration.source} gives the distortion {calibration.model!r}, which cannot be "
                "removed. Give --lens a plumb_bob or rational_polynomial calibration."
            )
        first = next(shots)
        height, width = first.image.shape[:2]
        self.source, self._shots = source, chain([first], shots)
        self._calibration, self._rig, self._spotter = calibration, rig, spotter
        self.table_height = rig.table_height if rig else 0.0
        self._lens = calibration.camera_for(source, width, height) if calibration else None
        self._recent: deque[Callable[[], Image]] = deque(maxlen=_FRAMES_FOR_MARKER)

    def look(self, pressed: str) -> View:
        stamp, image, readings = next(self._shots)
        colour = partial(self._straight, image)
        depth = None if readings is None else partial(self._straight, readings)
        self._recent.appendleft(colour)
        boxes, note = self._spotter.latest(colour)
        return View(stamp, colour, depth, lambda: with_boxes(colour(), boxes), note=note)

    def camera(self) -> Camera | None:
        lens, rig = self._lens, self._rig
        if lens is None or rig is None or rig.marker is None:
            return lens
        images = (colour() for colour in self._recent)
        return camera_from_marker(images, lens, rig.marker, rig.table_height, self.source)

    def _straight(self, image: np.ndarray) -> np.ndarray:
        if self._lens is None or (lens := self._calibration) is None:
            return image
        return straightened(image, self._lens, lens.model, lens.distortion, blend=image.ndim == 3)


class _Spotter:
    """Detects in the newest frame whenever it is free, so that no frame waits for it."""

    def __init__(self, detector: Detector, names: Sequence[str], worker: Executor) -> None:
        self._detector, self._names, self._worker = detector, names, worker
        self._running: Future[dict[str, Box]] | None = None
        self._boxes: dict[str, Box] = {}
        self._note = "The detector is loading." if names else ""

    def latest(self, colour: Callable[[], Image]) -> tuple[dict[str, Box], str]:
        if self._running and self._running.done():
            if error := self._running.exception():  # The recording matters more than its preview.
                self._names, self._boxes, self._note = (), {}, f"No boxes are shown. {error}"
            else:
                self._boxes = self._running.result()
                missing = [name for name in self._names if name not in self._boxes]
                self._note = f"Not found: {', '.join(missing)}." if missing else ""
            self._running = None
        if self._names and not self._running:
            self._running = self._worker.submit(self._detect, colour)
        return self._boxes, self._note

    def _detect(self, colour: Callable[[], Image]) -> dict[str, Box]:
        found = self._detector(colour(), self._names)
        best = {name: max(found[name], key=lambda d: d.score) for name in found if found[name]}
        return {name: best[name].box for name in best if best[name].score >= _LEAST_SCORE}
