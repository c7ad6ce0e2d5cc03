"""Pictures of what was detected: a video with its boxes, and a frame with things to choose from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image as Pictures
from PIL import ImageColor, ImageDraw, ImageFont

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.boxes import Box
from onlooker.perception.clip import TRACKING_SIDE, View, kept_frames, resized, resized_size
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.perception.store import Episode
from onlooker.perception.video import Frame, Image, write_timed_video

if TYPE_CHECKING:
    from onlooker.perception.hands import Hands
    from onlooker.perception.shake import Shake

PREVIEW = "preview.mp4"

_SIDE = 480
_CHOICE_SIDE = 960
_CHOICE_COLOUR = "#ffc21a"
_ABSENT_COLOUR = "#c8c8c8"
_HAND_TINT = (70, 0, 70, 0)
_DASHES = np.linspace(0, 1, 12).reshape(-1, 2, 1)
_NEAREST_METRES = 0.01
_LONGEST_NAME = 40


def write_preview(
    episode: Episode,
    graph: SceneGraph[np.ndarray],
    shake: Shake | None = None,
    hands: Hands | None = None,
) -> Path:
    """Write the episode's video into its folder with a 2-D or 3-D graph drawn on it.

    A box that is inferred is dashed. With `shake` the video is steadied, as the boxes were, and
    with `hands` what was masked is tinted.
    """
    if graph.space == "3d" and episode.camera is None:
        raise OnlookerError(
            f"{episode.path} has no calibration by which to draw 3-D boxes. Import it with --rig."
        )
    path = episode.path / PREVIEW
    write_timed_video(path, _frames(episode, graph, shake, hands))
    return path


def write_choices(path: Path, image: Image, boxes: Sequence[Box]) -> None:
    """A PNG of the frame with the boxes numbered from 1."""
    picture = resized(image, _CHOICE_SIDE).copy()
    corners = [(box.reshape(2, 2) * picture.shape[1::-1]).round().astype(int) for box in boxes]
    for low, high in corners:
        cv2.rectangle(picture, low.tolist(), high.tolist(), ImageColor.getrgb(_CHOICE_COLOUR), 2)
    for number, (low, _) in enumerate(corners, 1):
        _put_label(picture, _label(str(number), _CHOICE_COLOUR, 22), low)
    with atomic_path(path) as temporary:
        Pictures.fromarray(picture).save(temporary)


def _frames(
    episode: Episode, graph: SceneGraph[np.ndarray], shake: Shake | None, hands: Hands | None
) -> Iterator[Frame]:
    kept = {frame: index for index, frame in enumerate(kept_frames(episode.times))}
    for frame, image in enumerate(episode.frames()):
        if frame not in kept:
            continue
        picture = _scaled(image)
        if shake:
            picture = shake.steady_image(kept[frame], picture)
        if hands:
            size = resized_size(image, TRACKING_SIDE)
            mask = hands.mask(View(np.asarray(cv2.resize(picture, size))))
            tinted = cv2.resize(mask.astype(np.uint8), picture.shape[1::-1])
            cv2.add(picture, np.array(_HAND_TINT, float), picture, tinted)
        _draw(picture, episode, graph[frame])
        yield Frame(float(episode.times[frame] - episode.times[0]), picture)


def _scaled(image: Image) -> Image:
    """Averaging over areas is slow at an uneven factor, and needless at a small one."""
    method = cv2.INTER_AREA if max(image.shape[:2]) > 2 * _SIDE else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, resized_size(image, _SIDE), interpolation=method))


def _draw(picture: Image, episode: Episode, frame: SceneGraph[np.ndarray]) -> None:
    absent = 0
    for column, node in enumerate(frame.nodes):
        if frame.state[column] == NodeState.ABSENT:
            label = _label(f"{node.track_id[:_LONGEST_NAME]}: absent", _ABSENT_COLOUR)
            _put_label(picture, label, np.array([0, len(picture) - absent * len(label)]))
            absent += 1
            continue
        edges = _in_image(box_edges(frame, column), episode, frame) * picture.shape[1::-1]
        if not len(edges):
            continue
        lines = edges
        if frame.state[column] == NodeState.INFERRED:
            start, end = edges[:, None, None, 0], edges[:, None, None, 1]
            lines = (start + _DASHES * (end - start)).reshape(-1, 2, 2)
        colour = node_colour(frame, column)
        points = list((16 * lines).round().astype(np.int32))
        cv2.polylines(picture, points, False, ImageColor.getrgb(colour), 1, cv2.LINE_AA, 4)
        corner = edges.reshape(-1, 2).min(axis=0).round().astype(int)
        _put_label(picture, _label(node.track_id[:_LONGEST_NAME], colour), corner)


def _in_image(edges: np.ndarray, episode: Episode, frame: SceneGraph[np.ndarray]) -> np.ndarray:
    """The edges (E, 2, 2) in fractions of the image, without those behind the camera."""
    camera = episode.camera
    if frame.space == "2d" or camera is None:
        return edges[..., :2]
    depth = (edges - camera.position) @ np.asarray(camera.rotation)[:, 2]
    ahead = edges[(depth > _NEAREST_METRES).all(axis=1)]
    return np.asarray((camera.project(ahead) + 0.5) / (camera.width, camera.height))


@lru_cache(256)
def _label(text: str, colour: str, size: int = 11) -> Image:
    font = ImageFont.load_default(size)
    label = Pictures.new("RGB", (int(font.getlength(text)) + 6, size + 3), colour)
    ImageDraw.Draw(label).text((3, 0), text, "black", font)
    return np.asarray(label)


def _put_label(picture: Image, label: Image, lower_left: np.ndarray) -> None:
    label = label[: picture.shape[0], : picture.shape[1]]
    height, width = label.shape[:2]
    left = int(np.clip(lower_left[0], 0, picture.shape[1] - width))
    top = int(np.clip(lower_left[1] - height, 0, picture.shape[0] - height))
    picture[top : top + height, left : left + width] = label
