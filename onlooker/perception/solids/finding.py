"""The solid objects in one episode: parts that touch are one object, unless they move apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from onlooker.core.rig import Rig
from onlooker.perception.live.colours import colour_features, is_pale
from onlooker.perception.solids.parts import (
    ABOVE_TABLE,
    SAME_COLOUR,
    TOUCHING,
    Part,
    alike_colours,
    connected,
    parts_in,
)
from onlooker.perception.solids.shapes import Shape, measure
from onlooker.perception.solids.views import View

# Shares of a part's unhidden points through which the camera now sees.
_LEFT, _IN_PLACE = 0.25, 0.06
_SEEN_THROUGH = 0.01
_UNHIDDEN_SHARE = 0.3
_MAIN_COLOUR_SHARE = 0.15
_LEAST_PIXELS = 40
_MAY_BE_TUCKED_IN = 0.1


@dataclass(frozen=True, eq=False)
class Solid:
    """An object as it stands in an episode's first frames."""

    body: np.ndarray
    """The points (3, N) of its main colours, which its box holds."""
    points: np.ndarray
    """With those of handles and other trim."""
    pixels: np.ndarray
    colours: tuple[np.ndarray, ...]
    shape: Shape
    leaves_at: float | None
    """When it first moves from there, if it does."""


def solids_in(start: View, later: Sequence[View], rig: Rig) -> list[Solid]:
    parts = parts_in(start, rig)
    vacated = {part: _vacated(part, start, later) for part in parts}
    groups: list[list[Part]] = []
    for part in parts:
        for group in groups:
            if not _move_apart(vacated[group[0]], vacated[part]) and _touches(part, group):
                group.append(part)
                break
        else:
            groups.append([part])
    groups = [group for group in groups if sum(len(p.pixels) for p in group) >= _LEAST_PIXELS]
    return [_solid(group, vacated[group[0]], later, rig) for group in groups]


def _vacated(part: Part, start: View, later: Sequence[View]) -> np.ndarray:
    """For each later view, the share of the part that is gone, or NaN while it is hidden."""
    depths = np.array([view.depth.flat[part.pixels] for view in later])
    change = np.where(depths > 0, depths - start.depth.flat[part.pixels], -np.inf)
    gone, unhidden = (change > _SEEN_THROUGH).sum(1), (change > -_SEEN_THROUGH).sum(1)
    return np.where(unhidden > _UNHIDDEN_SHARE * len(part.pixels), gone / unhidden.clip(1), np.nan)


def _move_apart(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(((np.maximum(one, other) > _LEFT) & (np.minimum(one, other) < _IN_PLACE)).sum() > 2)


def _touches(part: Part, group: Sequence[Part]) -> bool:
    gaps = KDTree(np.hstack([member.points for member in group]).T).query(part.points.T)[0]
    # A thin rim may have no readings, which parts a bowl's far wall from its near one.
    ours, theirs = colour_features(np.array([part.colour, group[0].colour])).T
    return bool(gaps.min() < TOUCHING * (3 if np.linalg.norm(ours - theirs) < SAME_COLOUR else 1))


def _solid(group: Sequence[Part], vacated: np.ndarray, later: Sequence[View], rig: Rig) -> Solid:
    pixels = np.concatenate([part.pixels for part in group])
    features = colour_features(np.array([part.colour for part in group]))
    alike = alike_colours(features, features)
    main = alike @ [len(part.pixels) for part in group] > _MAIN_COLOUR_SHARE * len(pixels)
    main[0] = True
    # White, grey and black pass for the robot, so an object is followed by its other colours.
    if (main & ~is_pale(features)).any():
        main &= ~is_pale(features)
    body = np.hstack([part.points for part, kept in zip(group, main, strict=True) if kept])
    distinct = main & ~np.tril(alike & main, -1).any(1)
    left = np.flatnonzero(vacated > _LEFT)
    leaves_at = later[left[0]].time if len(left) > 1 else None
    shape = measure(body, rig.table_height)
    if leaves_at is not None and shape.size[0] > _MAY_BE_TUCKED_IN:
        shape = _most_revealed(shape, features[:, distinct], later[left[0] :], rig)
    colours = tuple(part.colour for part, kept in zip(group, distinct, strict=True) if kept)
    return Solid(body, np.hstack([p.points for p in group]), pixels, colours, shape, leaves_at)


def _most_revealed(first: Shape, colours: np.ndarray, views: Sequence[View], rig: Rig) -> Shape:
    """A shut drawer shows only its front, so it is measured where it stands furthest out."""
    shapes = []
    for view in views[:: len(views) // 12 + 1]:
        points = view.points.reshape(3, -1)
        raised = np.flatnonzero(points[2] > rig.table_height + ABOVE_TABLE)
        features = colour_features(view.colour.reshape(-1, 3)[raised])
        suits = alike_colours(colours, features).any(0)
        labels = np.full(points.shape[1], -1)
        labels[raised[suits]] = 0
        if patches := [patch for patch in connected(view, labels) if len(patch) > _LEAST_PIXELS]:
            shapes.append(measure(points[:, np.concatenate(patches)], rig.table_height))
    # It keeps the one side that was in view. A box that does not holds something else too.
    shapes = [s for s in shapes if np.abs(s.size[:2] - first.size[0]).min() < TOUCHING]
    shapes.sort(key=lambda shape: shape.size[:2].prod())
    widest = shapes[round(0.75 * (len(shapes) - 1))] if shapes else first
    if widest.size[:2].prod() < 1.3 * first.size[:2].prod():
        return first
    return widest._replace(size=np.append(widest.size[:2], first.size[2]))
