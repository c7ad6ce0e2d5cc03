"""Boxes and their names, drawn on a live picture."""

from collections.abc import Mapping

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.boxes import Box
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.perception.video import Image

_FOUND = "#ffc21a"


def with_boxes(image: Image, boxes: Mapping[str, Box]) -> Image:
    picture = PIL.Image.fromarray(image)
    pen = ImageDraw.Draw(picture)
    for name, box in boxes.items():
        corners = (box * np.tile(picture.size, 2)).tolist()
        pen.rectangle(corners, outline=_FOUND, width=max(picture.width // 320, 1))
        _label(picture, name, corners[0], corners[1], _FOUND)
    return np.asarray(picture)


def with_graph(image: Image, frame: SceneGraph[np.ndarray], camera: Camera) -> Image:
    picture = PIL.Image.fromarray(image)
    pen = ImageDraw.Draw(picture)
    for index, node in enumerate(frame.nodes):
        edges, colour = camera.project(box_edges(frame, index)), node_colour(frame, index)
        for edge in edges:
            pen.line(edge.ravel().tolist(), colour)
        if node.role == "object":
            name = node.label + " (inferred)" * int(frame.state[index] == NodeState.INFERRED)
            # Each at another corner, since boxes inside one another share their middle.
            x, y = edges[5 * index % len(edges), 1]
            _label(picture, name, x, y, colour)
    return np.asarray(picture)


def captioned(image: Image, text: str) -> Image:
    picture = PIL.Image.fromarray(image)
    _label(picture, text, 4, 0, "white")
    return np.asarray(picture)


def _label(picture: PIL.Image.Image, text: str, x: float, y: float, colour: str) -> None:
    size = max(picture.width // 48, 12)
    place, font = (x, max(y - size - 3, 2)), ImageFont.load_default(size)
    ImageDraw.Draw(picture).text(place, text, colour, font, stroke_width=2, stroke_fill="black")
