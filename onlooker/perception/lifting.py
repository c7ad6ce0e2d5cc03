"""3-D boxes from the 2-D boxes of one fixed, calibrated camera that looks down at a table.

A box gives a line of sight, and what the object stands on says how far along it the object is.
Apparent size is trusted far less, because it also changes as the object turns or is covered.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from onlooker.core.camera import Camera
from onlooker.core.scene_graph import NodeState, SceneGraph
from onlooker.perception.timeline import interpolated, runs_of

# An object's heading is unknown, so it is taken for an upright cylinder, maybe an oval one.
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_OUTLINE = np.array([(np.cos(a) / 2, np.sin(a) / 2, z) for a in _ANGLES for z in (-0.5, 0.5)])
# Between a round thing's 1 and the 0.79 of a square one at any heading.
_SIDE_PER_DIAMETER = 0.89
_BOX_ERROR, _OVAL_SPREAD, _HEIGHT_SPREAD = 0.03, 0.25, 1.0
_NEAREST, _FARTHEST = 0.05, 5.0

_STILL_METRES, _REST_SECONDS = 0.008, 1.0
_SIZE_ERROR, _ALOFT, _COVERED = 0.1, 1.12, 0.5
_DETOUR_METRES, _SMOOTH_SECONDS = 0.03, 0.15
_RANGES = np.geomspace(0.6, 1.6, 200)
_ON_TOP, _HOLDS, _SLID = 0.9, 1.3, 0.7
_TALLEST_STACK = 3
_HAND_WEIGHTS, _HAND_CONFIDENCE = (1, 1, 0.3), 0.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Body:
    size: np.ndarray
    """Across the view, along it, and upwards."""
    centers: np.ndarray
    carried: np.ndarray
    known: np.ndarray


class _Track(NamedTuple):
    """One node in the frames that know it."""

    frames: np.ndarray
    times: np.ndarray
    middles: np.ndarray
    """In pixels, as are `extents`."""
    extents: np.ndarray
    whole: np.ndarray
    """Seen, and clear of the image's edge, so that its size means something."""


def lift_graph(
    graph: SceneGraph[np.ndarray], camera: Camera, table_height: float = 0.0
) -> SceneGraph[np.ndarray]:
    """The 3-D graph of one episode's 2-D graph. Boxes are upright, with unknown headings.

    Each object must start at rest, on the table or on another of the graph's objects.
    """
    if graph.space != "2d" or graph.times.ndim != 1 or camera == camera.at_origin():
        raise ValueError("lifting needs an episode's 2-D graph, and a camera with a pose")
    view = _View(camera, table_height)
    tracks = {node: _track(graph, node, camera) for node in range(len(graph.nodes))}
    tracks = {node: track for node, track in tracks.items() if len(track.frames)}
    hands = [node for node in tracks if graph.nodes[node].role == "hand"]
    objects = [node for node in tracks if node not in hands]
    for node in [node for node in objects if not view.meets_table(tracks[node].middles[0])]:
        _log.warning("%r starts nowhere near the table, and is left out.", graph.track_ids[node])
        objects.remove(node)

    bodies: dict[int, _Body] = {}
    # Large things first, since they bear the rest. Each round settles one more storey.
    objects.sort(key=lambda node: -tracks[node].extents[0].prod())
    for node in objects * _TALLEST_STACK:
        others = [body for other, body in bodies.items() if other != node]
        bodies[node] = _object(view, tracks[node], others, graph.times)
    held = list(bodies.values())
    bodies |= {node: _hand(view, tracks[node], held, graph.times) for node in hands}

    center, size = np.zeros_like(graph.center), np.zeros_like(graph.size)
    trust = np.zeros(len(graph.nodes), graph.confidence.dtype)
    for node, body in bodies.items():
        side = _SIDE_PER_DIAMETER * np.sqrt(body.size[:2].prod())
        center[:, node], size[:, node] = body.centers, (side, side, body.size[2])
        trust[node] = _HAND_CONFIDENCE if node in hands else 1
    state, confidence = graph.state * (trust > 0), graph.confidence * trust
    unturned = np.zeros_like(graph.quat_wxyz)
    unturned[..., 0] = 1
    return SceneGraph(graph.nodes, "3d", graph.times, center, size, unturned, confidence, state)


class _View:
    def __init__(self, camera: Camera, table_height: float) -> None:
        self.camera, self.table = camera, table_height
        self.eye, self._rotation = np.array(camera.position), np.array(camera.rotation)
        # Of the image's axes, the more level one: a phone may be held either way.
        x, y = self._rotation[:2, np.abs(self._rotation[2, :2]).argmin()]
        self._axes = np.array([[x, y, 0], [-y, x, 0], [0, 0, np.hypot(x, y)]]) / np.hypot(x, y)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Each as long as one metre of depth."""
        camera = self.camera
        plane = (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
        return np.asarray(plane @ self._rotation[:, :2].T + self._rotation[:, 2])

    def depth_at(self, pixels: np.ndarray, height: np.ndarray | float) -> np.ndarray:
        descent = np.maximum(-self.rays(pixels)[..., 2], 1e-6)
        return np.asarray(np.clip((self.eye[2] - height) / descent, _NEAREST, _FARTHEST))

    def point(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        return np.asarray(self.eye + self.rays(pixels) * depth[..., None])

    def meets_table(self, pixel: np.ndarray) -> bool:
        return bool(_NEAREST < self.depth_at(pixel, self.table) < _FARTHEST)

    def box(self, centers: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The middles and extents, in pixels, that a detector would give."""
        pixels = self.camera.project(centers[..., None, :] + (_OUTLINE * size) @ self._axes)
        low, high = pixels.min(axis=-2), pixels.max(axis=-2)
        return (low + high) / 2, high - low


def _track(graph: SceneGraph[np.ndarray], node: int, camera: Camera) -> _Track:
    center, size = graph.center[:, node, :2], graph.size[:, node, :2]
    known = (graph.state[:, node] != NodeState.ABSENT) & (size > 0).all(axis=1)
    inside = (np.abs(center - 0.5) + size / 2 < 0.498).all(axis=1)
    whole = inside & (graph.state[:, node] == NodeState.SEEN)
    pixels = np.array([camera.width, camera.height])
    middles, extents = center[known] * pixels - 0.5, size[known] * pixels
    return _Track(np.flatnonzero(known), graph.times[known], middles, extents, whole[known])


def _object(view: _View, track: _Track, others: list[_Body], times: np.ndarray) -> _Body:
    rests = _rests(view, track)
    first = rests[0]
    # The start, before a hand comes between it and the camera.
    opening = slice(0, min(first.stop, np.searchsorted(track.times, track.times[0] + 1)))
    middle, extent = (np.median(part[opening], axis=0) for part in (track.middles, track.extents))
    size = _fitted_size(view, middle, extent, view.table)
    base = _base(view, middle, size, others, track.frames[0])
    size = _fitted_size(view, middle, extent, base)

    # Along one line of sight the box only scales, so one prediction serves every depth.
    nominal = view.depth_at(track.middles, view.table + size[2] / 2)
    middles, extents = view.box(view.point(track.middles, nominal), size)
    growth = track.extents / extents
    scale = np.sqrt(growth.prod(axis=1))
    pixels = track.middles - (middles - track.middles) * scale[:, None] ** 2
    by_size = nominal / scale

    depths, carried = np.zeros(len(pixels)), np.ones(len(pixels), bool)
    for rest in rests:
        place, level = np.median(track.middles[rest], axis=0), base
        # What has hardly left its place has slid, or has been partly covered.
        if (np.abs(place - middle) > _SLID * extent).any():
            if np.median(growth[rest].min(axis=1)) < _COVERED and rest is not rests[-1]:
                continue  # Its box's middle is far from its own, and a later rest may show more.
            pixel = np.median(pixels[rest], axis=0)
            level = _base(view, pixel, size, others, track.frames[rest][-1])
        standing = view.depth_at(pixels[rest], level + size[2] / 2)
        # Lifted, a box grows both ways. Turned or uncovered, it mostly grows one way.
        nearer = (growth.min(axis=1)[rest] * standing / nominal[rest])[track.whole[rest]]
        if rest is first or not len(nearer) or np.median(nearer) < _ALOFT:
            depths[rest], carried[rest], middle, base = standing, False, place, level
    for move in runs_of(carried):
        depths[move] = _carried(view, track, pixels, depths, by_size, move, size[2] / 2)
    centers = interpolated(times, track.times, view.point(pixels, depths))
    known, aloft = np.zeros((2, len(times)), bool)
    known[track.frames], aloft[track.frames] = True, carried
    return _Body(size, centers, aloft, known)


def _rests(view: _View, track: _Track) -> list[slice]:
    """Where it stays in one place. The first begins with the track, however short it is."""
    camera = view.camera
    slack = _STILL_METRES * camera.fx / view.depth_at(track.middles[0], view.table)
    steady = _smoothed(track.middles, track.times)
    starts = [0]
    for index, middle in enumerate(steady):
        # Against a place soon after its arrival, which a slow creep leaves in the end.
        settled = starts[-1] + (index - starts[-1]) // 4
        if np.abs(middle - steady[settled]).max() > slack:
            starts.append(index)
    first, *rest = (slice(*ends) for ends in pairwise([*starts, len(steady)]))
    # It may be put down just before the recording ends.
    lasts = [np.ptp(track.times[each]) * (3 if each.stop == len(steady) else 1) for each in rest]
    return [first, *(each for each, s in zip(rest, lasts, strict=True) if s >= _REST_SECONDS)]


def _fitted_size(view: _View, middle: np.ndarray, extent: np.ndarray, base: float) -> np.ndarray:
    """What a view leaves open, such as the height from straight above, stays like the rest."""

    def misfit(logs: np.ndarray) -> np.ndarray:
        size = np.exp(logs)
        center = view.point(middle, view.depth_at(middle, base + size[2] / 2))
        shown = np.log(view.box(center, size)[1] / extent) / _BOX_ERROR
        oval, tall = logs[0] - logs[1], logs[2] - logs[:2].mean()
        return np.r_[shown, oval / _OVAL_SPREAD, tall / _HEIGHT_SPREAD]

    guess = extent.min() * view.depth_at(middle, base) / view.camera.fx
    return np.asarray(np.exp(least_squares(misfit, np.full(3, np.log(guess / 2))).x))


def _base(
    view: _View, pixel: np.ndarray, size: np.ndarray, others: list[_Body], frame: int
) -> float:
    """The height of what it stands on: the top or the floor that it is most central on."""
    choices = [(_ON_TOP, view.table)]
    for other in (each for each in others if each.known[frame] and not each.carried[frame]):
        center, radius = other.centers[frame], np.sqrt(other.size[:2].prod()) / 2
        bottom, top = center[2] - other.size[2] / 2, center[2] + other.size[2] / 2
        can_hold = 2 * radius > _HOLDS * size[:2].max()
        for base in (top, bottom) if can_hold else (top,):
            foot = view.point(pixel, view.depth_at(pixel, base + size[2] / 2))
            choices.append((np.linalg.norm(foot[:2] - center[:2]) / radius, base))
    return float(min(choices)[1])


def _carried(
    view: _View,
    track: _Track,
    pixels: np.ndarray,
    depths: np.ndarray,
    by_size: np.ndarray,
    move: slice,
    half_height: float,
) -> np.ndarray:
    """Depths that suit its apparent size, and keep it over the straight way between two rests."""
    ends = [move.start - 1, *([move.stop] if move.stop < len(depths) else [])]
    times, whole = track.times[move], track.whole[move]
    start, end = view.point(pixels[ends], depths[ends])[[0, -1], :2]
    between = np.interp(times, track.times[ends], depths[ends])
    # Where it was, its size shows how much its turning misleads.
    bias = np.interp(times, track.times[ends], depths[ends] / by_size[ends])
    # With no second rest, being uncovered would pass for coming nearer.
    bias = bias.clip(0.8 if len(ends) == 2 else 1, 1.25)
    sized = np.where(whole, by_size[move] * bias, between)
    lowest = view.depth_at(pixels[move], view.table + half_height)
    candidates = np.minimum(np.minimum(sized, lowest)[:, None] * _RANGES, lowest[:, None])
    ground = view.point(pixels[move, None], candidates)[..., :2] - start
    way = end - start
    along = (ground @ way / max(way @ way, 1e-9)).clip(0, 1)
    detour = ((ground - along[..., None] * way) ** 2).sum(axis=-1) / _DETOUR_METRES**2
    # With no second rest, all that is known is that a lift begins upwards.
    detour = detour if len(ends) == 2 else np.log1p(detour)
    cost = detour + (np.log(candidates / sized[:, None]) / _SIZE_ERROR) ** 2
    return _smoothed(candidates[np.arange(len(cost)), cost.argmin(axis=1)], times)


def _hand(view: _View, track: _Track, bodies: list[_Body], times: np.ndarray) -> _Body:
    """Where its line of sight passes over what it carries, has carried or will carry."""
    held = np.full((len(track.frames), 3), np.nan)
    for body in bodies:
        centers = body.centers[track.frames]
        shown, extents = view.box(centers, body.size)
        touching = (np.abs(shown - track.middles) < (extents + track.extents) / 2).all(axis=1)
        holding = touching & body.carried[track.frames]
        held[holding] = centers[holding]
    if (known := np.isfinite(held[:, 0])).any():
        near = interpolated(track.times, track.times[known], held[known])
    elif bodies:
        near = np.mean([body.centers[track.frames] for body in bodies], axis=0)
    else:
        near = view.point(track.middles, view.depth_at(track.middles, view.table))
    rays, wanted = view.rays(track.middles) * _HAND_WEIGHTS, (near - view.eye) * _HAND_WEIGHTS
    depths = (rays * wanted).sum(axis=1) / (rays * rays).sum(axis=1)
    depths = depths.clip(_NEAREST, view.depth_at(track.middles, view.table))
    side = np.median(track.extents.min(axis=1) * depths) / view.camera.fx
    centers = interpolated(times, track.times, view.point(track.middles, depths))
    return _Body(np.full(3, side), centers, np.ones(len(times), bool), np.isin(times, track.times))


def _smoothed(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    period = np.median(np.diff(times)) if len(times) > 1 else 1.0
    return np.asarray(gaussian_filter1d(values, _SMOOTH_SECONDS / period, axis=0, mode="nearest"))
