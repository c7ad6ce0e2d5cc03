"""Checks a recording's frames as they pass, and puts them into the form that is stored."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, takewhile

import numpy as np

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.perception.datasets.calibration import RigCamera, lensless
from onlooker.perception.datasets.recording import Choices, Recording, Shot
from onlooker.perception.depth_files import Millimetres, implausible_distance, scaled_to_millimetres
from onlooker.perception.lens import can_straighten, straightened
from onlooker.perception.store import Footage
from onlooker.perception.video import Frame, check_length, check_resolution

_MARKER_SECONDS, _MARKER_LOOKS_A_SECOND = 10, 5

_log = logging.getLogger(__name__)


def footage_of(recording: Recording, choices: Choices) -> Footage:
    shots = recording.shots()
    first, second = next(shots, None), next(shots, None)
    if first is None or second is None:
        raise OnlookerError(
            f"{_where(recording)} has {'only one frame' if first else 'no frames'}, so nothing "
            "can move in it. Give a video, or a folder with an image for each frame."
        )
    height, width = first.image.shape[:2]
    check_resolution(recording.path, width, height)
    camera, lens = None, recording.calibration
    if lens is not None:
        camera = lens.camera_for(_where(recording), width, height)
        if not can_straighten(lens.model, lens.distortion):
            raise OnlookerError(
                f"{lens.source} gives the distortion {lens.model!r} with {list(lens.distortion)}, "
                "which cannot be removed. Use rectified images, or --depth none and no --rig."
            )
    if choices.rig and choices.rig.marker and (camera is None or camera == camera.at_origin()):
        camera = _placed_by_marker(recording, camera, choices.rig)
    elif choices.rig and camera is None:
        _log.warning("%s It is stored with no camera.", lensless(_where(recording), choices.rig))
    checked = _checked(recording, chain([first, second], shots), (height, width))
    scale = choices.depth_scale or (lens.depth_scale if lens else None)
    stored = _stored(recording, checked, camera, scale)
    table_height = choices.rig.table_height if choices.rig else 0.0
    return Footage(recording.name, stored, camera, recording.origin, table_height)


def _placed_by_marker(recording: Recording, camera: Camera | None, rig: RigCamera) -> Camera:
    from onlooker.perception.marker import camera_from_marker  # OpenCV needs a GL library.

    if camera is None or rig.marker is None:
        raise lensless(_where(recording), rig)
    # A pass of its own, so that no frames wait in memory while a hand covers the marker.
    shots = _checked(recording, recording.shots(), (camera.height, camera.width))
    opening = takewhile(lambda shot: shot.time < _MARKER_SECONDS, shots)
    spells = groupby(opening, lambda shot: int(shot.time * _MARKER_LOOKS_A_SECOND))
    images = (_straight(recording, camera, next(spell).image) for _, spell in spells)
    where = f"the first {_MARKER_SECONDS} s of {_where(recording)}"
    return camera_from_marker(images, camera, rig.marker, rig.table_height, where)


def _straight(recording: Recording, camera: Camera | None, image: np.ndarray) -> np.ndarray:
    if camera is None or (lens := recording.calibration) is None:
        return image
    return straightened(image, camera, lens.model, lens.distortion, blend=image.ndim == 3)


def _where(recording: Recording) -> str:
    whole = recording.name == recording.path.absolute().name
    return str(recording.path) if whole else f"{recording.path} ({recording.name})"


def _checked(recording: Recording, shots: Iterator[Shot], size: tuple[int, int]) -> Iterator[Shot]:
    wanted = f"{size[1]} x {size[0]}"
    for count, shot in enumerate(shots, 1):
        check_length(recording.path, shot.time, count)
        if shot.image.shape != (*size, 3):
            raise OnlookerError(
                f"{_where(recording)} changes from {wanted} at frame {count}. Split it there."
            )
        if shot.depth is not None and shot.depth.shape != size:
            raise OnlookerError(
                f"{_where(recording)} has colour of {wanted} and depth of "
                f"{' x '.join(map(str, shot.depth.shape[::-1]))}. Give depth that is aligned to "
                "the colour, or import with --depth none."
            )
        yield shot


def _stored(
    recording: Recording, shots: Iterator[Shot], camera: Camera | None, given_scale: float | None
) -> Iterator[tuple[Frame, Millimetres | None]]:
    straight = partial(_straight, recording, camera)
    # Only the first readings vouch for the unit: later, a hand may come close to the lens.
    vouched = recording.depth_scale is not None
    for time, image, depth in shots:
        if depth is not None:
            usual = 1.0 if depth.dtype.kind == "f" else 0.001
            scale = recording.depth_scale or given_scale or usual
            if not vouched and (metres := implausible_distance(depth, scale)) is not None:
                raise OnlookerError(
                    f"{_where(recording)} has implausible depth: at {scale:g} m a unit, the scene "
                    f"is {metres:.4g} m away. Give --depth-scale, such as 0.001 for millimetres."
                )
            depth = straight(scaled_to_millimetres(depth, scale))
            vouched = vouched or bool(depth.any())
        yield Frame(time, straight(image)), depth
