"""A body's collision shapes: its box, hollowed where things go in, and with any handle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from onlooker.core import panda
from onlooker.envs.rebuilt.joints import Joint
from onlooker.envs.rebuilt.shown import Shown, relative

Box = np.ndarray
"""The lowest and the highest corner, (2, 3), in the body's frame."""

WALL = 0.008
_THINNEST = 0.003
_SUNK, _RESTING = 0.01, 0.015
_HANDLE_LENGTH, _HANDLE_BELOW, _HANDLE_ABOVE = 0.028, 0.012, 0.01
_FINGER_ROOM = 0.02


@dataclass
class Shape:
    outline: Box
    floor: float | None = None
    """The height of the floor inside, if it is hollow."""
    holes: list[Box] = field(default_factory=list)
    handle: Box | None = None

    def boxes(self) -> list[Box]:
        holes = list(self.holes)
        if self.floor is not None:
            inside = self.outline + np.array([[WALL], [-WALL]])
            inside[:, 2] = self.floor, math.inf
            holes.append(inside)
        pieces = [self.outline]
        for hole in holes:
            pieces = [rest for piece in pieces for rest in _without(piece, hole)]
        return pieces


def shapes_of(
    objects: Sequence[Shown], joints: dict[str, Joint], table_height: float
) -> dict[str, Shape]:
    shapes = {each.name: Shape(np.outer((-0.5, 0.5), each.size)) for each in objects}
    for each in objects:
        shape = shapes[each.name]
        if joint := joints.get(each.name):
            above_table = table_height + _THINNEST - np.median(each.starts[:, 2])
            shape.outline[0, 2] = max(shape.outline[0, 2], above_table)
            if joint.parent and joint.kind == "slide":
                shapes[joint.parent].holes.append(_swept(shape.outline, joint))
        else:
            for rest in range(each.rests.shape[1]):
                if support := support_of(each, objects, rest):
                    _make_room(shapes[support[0].name], support[1])
    for each in objects:
        if each.grip is not None:
            _add_handle(shapes[each.name], each.grip)
    return shapes


def support_of(thing: Shown, objects: Sequence[Shown], rest: int) -> tuple[Shown, float] | None:
    """What it usually lies on or in at one rest, and its bottom's height in that one's frame."""
    options = []
    for other in objects:
        places, top = relative(thing.rests[:, rest], other.rests[:, rest]), other.size[2] / 2
        bottoms = places[:, 2] - thing.size[2] / 2
        over = (np.abs(places[:, :2]) < other.size[:2] / 2).all(1)
        fits = (np.sort(thing.size[:2]) < np.sort(other.size[:2])).all()
        lowest = -top - _THINNEST if fits else max(top - _RESTING, 0)
        held = over & (bottoms > lowest) & (bottoms < top + _RESTING)
        if other is not thing and held.mean() > 0.5:
            bottom = float(np.median(bottoms[held]))
            # In a drawer in a cabinet it lies in the drawer, and on top it lies on the cabinet.
            rank = (0, other.size.prod()) if bottom < top - _SUNK else (1, abs(bottom - top))
            options.append((rank, (other, bottom)))
    return min(options, key=lambda option: option[0])[1] if options else None


def _make_room(shape: Shape, bottom: float) -> None:
    """The surface goes where the thing was seen to rest, so that the goal can be reached."""
    low, top = shape.outline[:, 2]
    if bottom > top - _SUNK:
        shape.outline[1, 2] = max(bottom, low + _THINNEST)
    elif shape.floor is None or bottom < shape.floor:
        shape.floor = max(bottom, low + _THINNEST)


def _swept(outline: Box, joint: Joint) -> Box:
    """All that a sliding part passes through, in its parent's frame."""
    corners = np.concatenate([outline + limit * joint.axis for limit in joint.limits])
    corners = relative(np.pad(corners, ((0, 0), (0, 1))), joint.mounting)[:, :3]
    return np.stack([corners.min(0), corners.max(0)])


def _add_handle(shape: Shape, grip: np.ndarray) -> None:
    """A body too wide for the fingers that closed on it has a narrow part there."""
    point, opening = grip[:3], grip[4]
    across = 1 if abs(math.cos(grip[3])) > math.sqrt(0.5) else 0
    outline = shape.outline
    if not 0 < opening < min(np.ptp(outline[:, across]) - 0.015, 0.9 * panda.MAX_OPENING):
        return
    half = np.full(2, _HANDLE_LENGTH / 2)
    half[across] = max(opening, 2 * _THINNEST) / 2
    handle = np.stack([point - [*half, _HANDLE_BELOW], point + np.array([*half, _HANDLE_ABOVE])])
    # The box may hold the handle too. The face that loses least gives way to the fingers.
    room = np.array([_FINGER_ROOM, _FINGER_ROOM, _HANDLE_BELOW])
    room[across] = panda.MAX_OPENING / 2 + _FINGER_ROOM
    faces = [(0, 0), (1, 0), (0, 1), (1, 1), (1, 2)]
    depths = [(outline[end, n] - point[n]) * (2 * end - 1) + room[n] for end, n in faces]
    cost = [depth / np.ptp(outline[:, n]) for depth, (_, n) in zip(depths, faces, strict=True)]
    end, axis = faces[np.argmin(cost)]
    if 0 < min(cost) < 1:
        outline[end, axis] = point[axis] - (2 * end - 1) * room[axis]
    handle[1 - end, axis] = outline[end, axis]
    shape.handle = np.sort(handle, axis=0)


def _without(box: Box, hole: Box) -> list[Box]:
    common = np.stack([np.maximum(box[0], hole[0]), np.minimum(box[1], hole[1])])
    if (common[1] - common[0] < _THINNEST).any():
        return [box]
    pieces, left = [], box.copy()
    for axis in (2, 0, 1):
        for end in (0, 1):
            piece = left.copy()
            piece[1 - end, axis] = left[end, axis] = common[end, axis]
            pieces.append(piece)
    return [piece for piece in pieces if (piece[1] - piece[0] >= _THINNEST - 1e-9).all()]
