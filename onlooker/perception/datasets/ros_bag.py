"""A ROS 2 bag as one recording: a camera's colour, with its depth and its camera info."""

from __future__ import annotations

import logging
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from rosbags.highlevel import AnyReader

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.perception.bag_file import read_bag, stamp_of
from onlooker.perception.datasets.calibration import Calibration, uncalibrated, with_rig
from onlooker.perception.datasets.image_files import read_colour_image, read_depth_image
from onlooker.perception.datasets.names import choose, listed, mentions
from onlooker.perception.datasets.recording import NO_DEPTH, Choices, Recording, Shot
from onlooker.perception.datasets.static_frames import placed_by_transforms
from onlooker.perception.lens import can_straighten
from onlooker.perception.ros_images import (
    DEPTH_TYPES,
    IMAGE_MESSAGES,
    camera_of,
    colour_of,
    depth_of,
)

_INFO = "sensor_msgs/msg/CameraInfo"
_FIXED, _TRANSFORMS = "/tf_static", "tf2_msgs/msg/TFMessage"
_DEPTH_HEADER = struct.Struct("<iff")
_DEPTH_APART = 0.04
_MOST_REORDERING = 0.5

_log = logging.getLogger(__name__)

Firsts = Mapping[str, Any]
"""The first message of each topic."""


def bag_recording(path: Path, choices: Choices) -> Recording:
    with read_bag(path) as bag:
        topics = sorted({each.topic for each in bag.connections if each.msgcount})
        images, infos = _first_messages(bag, IMAGE_MESSAGES), _first_messages(bag, (_INFO,))
        transforms = _static_transforms(bag)
    depths = {topic: message for topic, message in images.items() if _is_depth(message)}
    colours = {topic: message for topic, message in images.items() if topic not in depths}
    if not colours:
        raise OnlookerError(
            f"{path} has no colour images. Its topics with messages: {listed(topics)}. "
            "Record the camera's image topic too."
        )
    colour = _choose(path, "camera", colours, choices.camera)
    depth = _depth_topic(path, colour, colours, depths, choices.depth)
    own = _calibration(path, [colour, depth] if depth else [colour], images, infos)
    if own and not (depth or choices.rig or can_straighten(own.model, own.distortion)):
        own = None
    calibration = with_rig(own, choices.rig)
    if calibration and not (choices.rig and choices.rig.says_where):
        place = partial(placed_by_transforms, calibration.camera, colours[colour].header.frame_id)
        calibration = replace(calibration, camera=_decoded(path, _FIXED, place, transforms))
    if depth and calibration is None:
        found = f"{listed(topics)}, and no camera info with a focal length for {colour}"
        raise uncalibrated(path, found, choices.rig)
    return Recording(path, path.absolute().name, partial(_shots, path, colour, depth), calibration)


def _first_messages(bag: AnyReader, kinds: tuple[str, ...]) -> Firsts:
    topics = sorted({c.topic for c in bag.connections if c.msgcount and c.msgtype in kinds})
    return {topic: next(_messages(bag, topic))[1] for topic in topics}


def _static_transforms(bag: AnyReader) -> list[Any]:
    """Each publisher sends its own."""
    sources = [c for c in bag.connections if (c.topic, c.msgtype) == (_FIXED, _TRANSFORMS)]
    messages = bag.messages(sources) if sources else ()
    latest = {
        each.child_frame_id: each
        for _, _, data in messages
        for each in cast(Any, bag.deserialize(data, _TRANSFORMS)).transforms
    }
    return list(latest.values())


def _messages(bag: AnyReader, topic: str) -> Iterator[tuple[float, Any]]:
    """With the time of capture or, from a driver that sets none, of arrival."""
    connections = [each for each in bag.connections if each.topic == topic]
    messages = (
        (arrival / 1e9, bag.deserialize(data, connection.msgtype))
        for connection, arrival, data in bag.messages(connections)
    )
    opening = list(islice(messages, 2))  # A simulation's first stamp may well be zero.
    stamped = any(stamp_of(message) for _, message in opening)
    for arrival, message in chain(opening, messages):
        yield stamp_of(message) if stamped else arrival, message


def _is_depth(message: Any) -> bool:
    return _encoding(message) in DEPTH_TYPES or "compressedDepth" in getattr(message, "format", "")


def _encoding(message: Any) -> str:
    return str(message.format.partition(";")[0] if _is_compressed(message) else message.encoding)


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _base(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def _choose(path: Path, flag: str, topics: Firsts, wanted: str | None) -> str:
    """A raw topic and its compressed copy are one camera."""
    if wanted is not None and (whole := f"/{wanted.lstrip('/')}") in topics:
        return whole
    distinct = [topic for topic in topics if topic == _base(topic) or _base(topic) not in topics]
    return choose(path, flag, distinct, wanted)


def _depth_topic(
    path: Path, colour: str, colours: Firsts, depths: Firsts, wanted: str | None
) -> str | None:
    if wanted is not None:
        return None if wanted == NO_DEPTH else _choose(path, "depth", depths, wanted)

    def kinship(first: str, second: str) -> int:
        return len(set(PurePosixPath(first).parents) & set(PurePosixPath(second).parents))

    own = [d for d in depths if kinship(d, colour) == max(kinship(d, other) for other in colours)]
    frame = colours[colour].header.frame_id
    aligned = {topic: depths[topic] for topic in own if depths[topic].header.frame_id == frame}
    if own and not aligned:
        raise OnlookerError(
            f"{path} has no depth in the frame of {colour}, {frame!r}. It has: "
            f"{listed(f'{topic} in {depths[topic].header.frame_id!r}' for topic in own)}. Record "
            "depth that is aligned to the colour, name one that is with --depth, or import with "
            "--depth none."
        )
    return _choose(path, "depth", aligned, None) if aligned else None


def _calibration(
    path: Path, topics: list[str], images: Firsts, infos: Firsts
) -> Calibration | None:
    frame = images[topics[0]].header.frame_id
    beside = [f"{_base(topic).rpartition('/')[0]}/camera_info" for topic in topics]
    alike = [topic for topic in infos if frame and infos[topic].header.frame_id == frame]
    # ROS marks a camera that has not been calibrated with a focal length of zero.
    topic = next((each for each in beside + alike if each in infos and infos[each].k[0]), None)
    if topic is None:
        return None
    info, distortion = infos[topic], tuple(infos[topic].d.tolist())
    if any(mentions(topics[0].removeprefix("/"), word) for word in ("rect", "rectified")):
        lens = info.p.reshape(3, 4)[:, :3].ravel() if info.p[0] else info.k
        info, distortion = SimpleNamespace(width=info.width, height=info.height, k=lens), ()
    camera = _decoded(path, topic, partial(camera_of, placed=Rig().camera.at_origin()), info)
    return Calibration(f"{topic} in {path}", camera, infos[topic].distortion_model, distortion)


def _shots(path: Path, colour: str, depth: str | None) -> Iterator[Shot]:
    depths = _in_order(path, depth) if depth else iter(())
    nearest, following = next(depths, None), next(depths, None)
    start, frames, unmatched = None, 0, 0
    for time, message in _in_order(path, colour):
        start, frames = time if start is None else start, frames + 1
        image, readings = _colour(path, colour, message), None
        while nearest and following and abs(following[0] - time) <= abs(nearest[0] - time):
            nearest, following = following, next(depths, None)
        if depth and nearest and abs(nearest[0] - time) <= _DEPTH_APART:
            readings = _depth(path, depth, nearest[1])
        elif depth:
            readings, unmatched = np.zeros(image.shape[:2], np.uint16), unmatched + 1
        yield Shot(time - start, image, readings)
    if depth and unmatched == frames:
        raise OnlookerError(
            f"{path} has no image on {depth} within {_DEPTH_APART} s of one on {colour}. "
            "Stamp both by one clock, or import with --depth none."
        )
    if unmatched:
        _log.warning("%s has no depth for %d of its %d frames.", path, unmatched, frames)


def _in_order(path: Path, topic: str) -> Iterator[tuple[float, Any]]:
    latest, late = -np.inf, 0
    with read_bag(path) as bag:
        for time, message in _messages(bag, topic):
            if time < latest - _MOST_REORDERING:
                raise OnlookerError(
                    f"{path} has stamps on {topic} that jump back by {latest - time:.1f} s. "
                    "Split it into one bag for each demonstration."
                )
            if time > latest:
                latest = time
                yield time, message
            else:
                late += 1
    if late:
        _log.warning("%s: left out %d images on %s whose stamp did not advance.", path, late, topic)


def _colour(path: Path, topic: str, message: Any) -> np.ndarray:
    if _is_compressed(message):
        return read_colour_image(path, message.data.tobytes())
    return _decoded(path, topic, colour_of, message)


def _depth(path: Path, topic: str, message: Any) -> np.ndarray:
    if not _is_compressed(message):
        return _decoded(path, topic, depth_of, message)
    data = message.data.tobytes()
    if "compressedDepth" not in message.format:
        return read_depth_image(path, data)
    if "rvl" in message.format:
        raise OnlookerError(
            f"{path} has RVL-compressed depth on {topic}. Record it raw or as PNG, or import "
            "with --depth none."
        )
    codes = read_depth_image(path, data[_DEPTH_HEADER.size :])
    if _encoding(message) != "32FC1":
        return codes
    _, factor, offset = _DEPTH_HEADER.unpack_from(data)  # Floats travel as inverse depth.
    return np.divide(factor, codes - offset, out=np.zeros(codes.shape), where=codes > 0)


def _decoded(path: Path, topic: str, decode: Callable[[Any], Any], message: Any) -> Any:
    try:
        return decode(message)
    except OnlookerError as error:
        raise OnlookerError(f"{path}, topic {topic}: {error}") from None
