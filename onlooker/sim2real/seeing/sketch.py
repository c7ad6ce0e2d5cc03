"""What perception found, as named lines in the base frame: for RViz and for the debug image."""

import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.mug.tracker import Sighting
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.sim2real.seeing.frame import Frame

_MUG_COLOUR, _HANDLE_REACH = "#ffc21a", 0.05
_NEAREST, _LETTER_WIDTH = 0.01, 6


class Outline(NamedTuple):
    name: str
    colour: str
    lines: np.ndarray
    """The ends (E, 2, 3) of each."""
    hidden: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (hidden)" if self.hidden else self.name


@dataclass(frozen=True)
class Sketch:
    outlines: tuple[Outline, ...] = ()
    caption: str = ""
    dots: dict[str, np.ndarray] = field(default_factory=dict)
    """Pixel positions (N, 2) by colour, for the debug image alone."""


def sketch_graph(graph: SceneGraph[np.ndarray], pixels: dict[str, np.ndarray]) -> Sketch:
    """A graph of one frame, and the pixels that have each object's colours."""
    frame, outlines, absent, dots = graph[0], [], [], {}
    for node, name in enumerate(frame.track_ids):
        colour, state = node_colour(frame, node), frame.state[node]
        if name in pixels:
            dots[colour] = pixels[name]
        if state == NodeState.ABSENT:
            absent.append(name)
        else:
            hidden = bool(state == NodeState.INFERRED)
            outlines.append(Outline(name, colour, box_edges(frame, node), hidden))
    return Sketch(tuple(outlines), f"Not found: {', '.join(absent)}" if absent else "", dots)


def sketch_mug(seen: Sighting | str) -> Sketch:
    """The mug's foot and top as circles, its axis, and a line along its handle."""
    if isinstance(seen, str):
        return Sketch(caption=seen)
    mug = seen.frame
    angles = mug.yaw + np.linspace(0, 2 * np.pi, 25)
    around = np.c_[np.cos(angles), np.sin(angles), np.zeros_like(angles)]
    ring, up = mug.radius * np.stack([around[:-1], around[1:]], 1), np.array([0, 0, mug.height])
    handle = up + (mug.radius + _HANDLE_REACH) * around[0]
    lines = np.concatenate([ring, ring + up, [[np.zeros(3), up], [up, handle]]]) + mug.origin
    name = "inverted mug" if mug.inverted else "upright mug"
    return Sketch((Outline(name, _MUG_COLOUR, lines, hidden=not seen.fresh),))


def drawn_over(frame: Frame, sketch: Sketch) -> np.ndarray:
    """RGB: on the colour image, or else on depth."""
    background = frame.images["colour"] if "colour" in frame.images else _shaded(frame)
    return drawn_on(background, frame.camera, sketch)


def drawn_on(background: np.ndarray, camera: Camera, sketch: Sketch) -> np.ndarray:
    picture = Image.fromarray(background)
    pen = ImageDraw.Draw(picture)
    for colour, pixels in sketch.dots.items():
        pen.point(pixels.round().ravel().tolist(), colour)
    for outline in sketch.outlines:
        ahead = (outline.lines - camera.position) @ np.asarray(camera.rotation)[:, 2] > _NEAREST
        ends = camera.project(outline.lines[ahead.all(1)])
        for line in ends.round().reshape(-1, 4).tolist():
            pen.line(line, outline.colour, width=1 if outline.hidden else 2)
        if len(ends):
            corner = ends.reshape(-1, 2).min(0).round() - (0, 12)
            pen.text(tuple(corner), outline.label, outline.colour, stroke_width=1, stroke_fill=0)
    caption = textwrap.fill(sketch.caption, camera.width // _LETTER_WIDTH)
    pen.text((4, 4), caption, "white", stroke_width=2, stroke_fill=0)
    return np.asarray(picture)


def _shaded(frame: Frame) -> np.ndarray:
    """Near is light, and black has no reading."""
    depth = frame.images["depth"]
    limits = np.percentile(depth[depth > 0], (1, 99)) if (depth > 0).any() else (0, 1)
    grey = np.interp(depth, limits, (255, 60)) * (depth > 0)
    return grey.astype(np.uint8)[..., None].repeat(3, axis=2)
