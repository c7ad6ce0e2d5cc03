"""Draws a demonstration's scene graph over its frames."""

from __future__ import annotations

from collections.abc import Collection
from itertools import combinations, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NodeState
from onlooker.core.stages import Stage
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.runtime.reward import known_boxes
from onlooker.workflows.drawing import INK, stage_colour
from onlooker.workflows.report.contents import Demonstration

_BACKDROP = "#39424f"
_MARGIN = 1.2
_CLOSEST_CROP = {"3d": 0.6, "2d": 1.0}


class Overlay:
    """Works in fractions of the image, x right and y down."""

    def __init__(
        self, shown: Demonstration, stages: tuple[Stage, ...], frames: Collection[int]
    ) -> None:
        self._shown, self._stages, self._graph = shown, stages, shown.graph
        episode = shown.episode
        self._camera = episode.camera or Rig().camera
        self.aspect = (episode.width or self._camera.width) / (
            episode.height or self._camera.height
        )
        video = islice(episode.frames(), max(frames) + 1) if episode.has_video else ()
        self._images = {index: image for index, image in enumerate(video) if index in frames}
        self._known = known_boxes(self._graph)
        self._centres = self._in_image(self._graph.center)
        self._low, self._high = self._crop(frames)

    def draw(self, axes: Axes, frame: int, hands: bool, scale: float = 1.0) -> None:
        if frame in self._images:
            axes.imshow(self._images[frame], extent=(0, 1, 1, 0), interpolation="hanning")
        (left, top), (right, bottom) = self._low, self._high
        axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])
        axes.set(aspect=1 / self.aspect, facecolor=_BACKDROP)
        axes.spines[:].set_visible(False)
        nodes = np.flatnonzero(self._known[frame]).tolist()
        objects = [node for node in nodes if self._graph.nodes[node].role == "object"]
        self._draw_edges(axes, frame, objects, scale)
        self._draw_stage(axes, frame, scale)
        drawn = nodes if hands else objects
        labels: list[np.ndarray] = []
        # Small things have the least choice of where their label goes.
        for node in sorted(drawn, key=self._graph.size[frame].sum(-1).item):
            others = [self._centres[frame, other] for other in drawn if other != node]
            labels.append(self._draw_node(axes, frame, node, scale, labels + others))

    def _draw_edges(self, axes: Axes, frame: int, objects: list[int], scale: float) -> None:
        lines = [self._centres[frame, list(pair)] for pair in combinations(objects, 2)]
        axes.add_collection(LineCollection(lines, colors="white", **_haloed(0.8 * scale, INK, 0.5)))

    def _draw_stage(self, axes: Axes, frame: int, scale: float) -> None:
        """The path that the stage's mover has taken."""
        index = next((n for n, p in enumerate(self._shown.segments) if p.start <= frame < p.end), 0)
        stage, start = self._stages[index], self._shown.segments[index].motion_start
        if frame < start:
            return
        mover, colour = self._graph.index(stage.mover), stage_colour(index)
        path = self._centres[start : frame + 1, mover][self._known[start : frame + 1, mover]]
        axes.plot(*path.T, color=colour, **_haloed(2 * scale, "white", 0.9))

    def _draw_node(
        self, axes: Axes, frame: int, node: int, scale: float, others: list[np.ndarray]
    ) -> np.ndarray:
        """Returns where its label went, which is clear of the points `others` if it can be."""
        colour, edges = node_colour(self._graph, node), self._edges(frame, node)
        inferred = self._graph.state[frame, node] == NodeState.INFERRED
        dashes = (0, (2, 1.5)) if inferred else "solid"
        style = _haloed(1.25 * scale, INK, 0.0 if inferred else 0.35)
        axes.add_collection(
            LineCollection(list(edges), colors=colour, linestyles=[dashes], **style)
        )
        axes.plot(*self._centres[frame, node], "o", color=colour, mec=INK, ms=5 * scale, zorder=3)

        corners, span = edges.reshape(-1, 2), self._high - self._low
        above, below = corners[corners[:, 1].argmin()], corners[corners[:, 1].argmax()]
        left, right = corners[corners[:, 0].argmin()], corners[corners[:, 0].argmax()]
        steps = [(0, -0.045), (0, 0.045), (0.04, -0.08), (-0.06, -0.08)]
        places = np.array([above, below, right, left]) + span * steps
        if self._graph.space == "2d":
            places[:2, 0] = self._centres[frame, node, 0]
        places = places.clip(self._low + span * (0.1, 0.04), self._high - span * (0.1, 0.04))
        place = max(places, key=lambda place: _room(place, others, span))
        axes.text(
            place[0],
            place[1],
            self._graph.nodes[node].label,
            {"color": INK, "size": 7.5 * scale, "weight": "bold", "ha": "center", "va": "center"},
            bbox={"boxstyle": "round,pad=0.22", "facecolor": colour, "edgecolor": "none"},
            clip_on=True,
            zorder=4,
        )
        return np.asarray(place)

    def _edges(self, frame: int, node: int) -> np.ndarray:
        edges = box_edges(self._graph[frame], node)
        if self._graph.space == "3d":  # A box reads better without the edges of its far corner.
            distance = np.linalg.norm(edges - self._camera.position, axis=-1).max(axis=1)
            edges = edges[distance.argsort()[:-3]]
        return self._in_image(edges)

    def _in_image(self, points: np.ndarray) -> np.ndarray:
        if self._graph.space == "2d":
            return points[..., :2]
        return (self._camera.project(points) + 0.5) / (self._camera.width, self._camera.height)

    def _crop(self, frames: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
        """The corners of a part of the image, of the same shape, around the objects."""
        objects = [self._graph.index(name) for name in self._graph.ids_with_role("object")]
        boxes = [self._edges(f, node) for f in frames for node in objects if self._known[f, node]]
        points = np.vstack(boxes).reshape(-1, 2) if boxes else np.eye(2)
        low, high = points.min(axis=0), points.max(axis=0)
        half = np.clip(_MARGIN * (high - low).max(), _CLOSEST_CROP[self._graph.space], 1) / 2
        # Spare height goes above the objects, where the arm is.
        middle = np.array([(low[0] + high[0]) / 2, min(low[1] + half, high[1] - 0.78 * half)])
        middle = middle.clip(half, 1 - half)
        return middle - half, middle + half


def _room(place: np.ndarray, others: list[np.ndarray], span: np.ndarray) -> float:
    """The distance to the nearest of `others` in labels' lengths, up to what is enough."""
    return min([1.0, *(np.abs((place - other) / span / (0.2, 0.09)).max() for other in others)])


def _haloed(width: float, halo: str, alpha: float) -> dict[str, Any]:
    stroke = withStroke(linewidth=width * 2, foreground=halo, alpha=alpha)
    return {"linewidth": width, "path_effects": [stroke]}
