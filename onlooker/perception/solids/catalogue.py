"""Which solids of different episodes are the same object, and what to call it."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from onlooker.core.rotations import mean_turn
from onlooker.core.scene_graph import has_square_footprint
from onlooker.perception.live.colours import colour_features, is_pale
from onlooker.perception.live.things import Thing
from onlooker.perception.solids.finding import Solid
from onlooker.perception.solids.parts import SAME_COLOUR, alike_colours

Sightings = dict[int, Solid]
"""One object's solids, by episode."""

_NO_MATCH = 4.0
_FITS_A_HAND, _FLAT = 0.08, 0.25
# A heading is stated if it stays within this share of the turn after which the box looks the same.
_STEADY_HEADING = 0.22
_HUES = {15: "red", 42: "orange", 70: "yellow", 160: "green", 190: "teal", 255: "blue"}
_HUES |= {300: "purple", 340: "pink", 361: "red"}


def match_solids(episodes: Sequence[Sequence[Solid]]) -> list[Sightings]:
    """The objects that stand in most of the episodes, in the order that they move."""
    objects: list[Sightings] = []
    for number, solids in enumerate(episodes):
        costs = np.array([[_mismatch(solid, known) for known in objects] for solid in solids])
        costs = costs.reshape(len(solids), len(objects)).clip(max=_NO_MATCH)
        pairs = dict(zip(*linear_sum_assignment(costs), strict=True))
        for row, solid in enumerate(solids):
            if row in pairs and costs[row, pairs[row]] < _NO_MATCH:
                objects[pairs[row]][number] = solid
            else:
                objects.append({number: solid})
    return sorted((seen for seen in objects if 2 * len(seen) > len(episodes)), key=_leaves_at)


def look_alikes_among(things: Sequence[Thing], solids: Sequence[Solid]) -> dict[str, Solid]:
    """Described things of one colour, told apart by size and by the order that they move in."""
    ours = colour_features(np.array([thing.colours[0] for thing in things]))
    alike = alike_colours(ours, ours)
    ordered = sorted(solids, key=lambda solid: _leaves_at({0: solid}))
    costs = np.full((len(things), len(ordered)), _NO_MATCH)
    for row, (column, solid) in product(
        np.flatnonzero(alike.sum(0) > 1).tolist(), enumerate(ordered)
    ):
        colour = np.linalg.norm(colour_features(solid.colours[0][None])[:, 0] - ours[:, row])
        if colour < 2 * SAME_COLOUR:
            unlike = np.abs(np.sort(solid.shape.size) - np.sort(things[row].size)).max()
            costs[row, column] = math.tanh(unlike / 0.02) + math.tanh(0.1 * (row - column) ** 2)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {things[row].name: ordered[col] for row, col in pairs if costs[row, col] < _NO_MATCH}


def usually_moves(seen: Sightings) -> bool:
    return math.isfinite(_leaves_at(seen))


def describe(objects: Sequence[Sightings]) -> list[Thing]:
    things: list[Thing] = []
    for seen in objects:
        shapes = [solid.shape for solid in seen.values()]
        size = np.median([shape.size for shape in shapes], axis=0)
        is_round, hollow = np.mean([(shape.round, shape.hollow) for shape in shapes], 0) > 0.5
        if has_square_footprint(size.tolist()) and size[0] < _FITS_A_HAND:
            size[:2] = size[:2].mean()
        period = math.pi / 2 if has_square_footprint(size.tolist()) else math.pi
        heading = None if is_round else _heading([shape.yaw for shape in shapes], period)
        colours = _colours(seen)
        name = kind = f"{_colour_word(colours[0])} {_shape_word(size, is_round, hollow)}"
        for number in range(2, len(things) + 2):
            if name in [thing.name for thing in things]:
                name = f"{kind} {number}"
        x, y, z = size.round(4).tolist()
        things.append(Thing(name, (x, y, z), colours, heading, bool(is_round)))
    return things


def _leaves_at(seen: Sightings) -> float:
    times = [math.inf if solid.leaves_at is None else solid.leaves_at for solid in seen.values()]
    return sorted(times)[(len(times) - 1) // 2]


def _mismatch(solid: Solid, seen: Sightings) -> float:
    """Look-alikes are told apart by whether and when they move, and then by where they stand."""
    others = list(seen.values())
    features = colour_features(np.array([other.colours[0] for other in (solid, *others)]))
    colour = np.linalg.norm(features[:, 1:] - features[:, :1], axis=0).min() / SAME_COLOUR
    size = np.median([other.shape.size for other in others], axis=0)
    unlike = np.abs(solid.shape.size - size).max() / (0.005 + 0.2 * size.max())
    place = np.median([other.body.mean(1) for other in others], axis=0)
    role = 1.0 * ((solid.leaves_at is not None) != usually_moves(seen))
    if solid.leaves_at is not None and usually_moves(seen):
        role = 0.5 * math.tanh(abs(solid.leaves_at - _leaves_at(seen)) / 5)
    # The same task may be shown with a block of another colour.
    return float(min(colour, 2.5) + unlike + role + np.linalg.norm(solid.body.mean(1) - place))


def _heading(yaws: Sequence[float], period: float) -> float | None:
    mean = mean_turn(yaws, period)
    misses = [abs(math.remainder(yaw - mean, period)) for yaw in yaws]
    return round(mean, 2) if np.quantile(misses, 0.9) < _STEADY_HEADING * period else None


def _colours(seen: Sightings) -> tuple[tuple[int, int, int], ...]:
    """Commonest first."""
    left = np.array([colour for solid in seen.values() for colour in solid.colours])
    mains = np.array([n == 0 for solid in seen.values() for n in range(len(solid.colours))])
    found = []
    while len(left):
        features = colour_features(left)
        alike = alike_colours(features, features)
        crowd = alike[alike.sum(0).argmax()]
        if mains[crowd].any() or 2 * crowd.sum() >= len(seen):
            red, green, blue = np.median(left[crowd], axis=0).round().astype(int).tolist()
            found.append((red, green, blue))
        left, mains = left[~crowd], mains[~crowd]
    return tuple(found)


def _colour_word(rgb: tuple[int, int, int]) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(rgb, 255))
    if is_pale(colour_features(np.array([rgb])))[0]:
        return "black" if value < 0.3 else "grey" if value < 0.7 else "white"
    word = next(word for end, word in _HUES.items() if 360 * hue < end)
    if word == "orange" and (value < 0.6 or saturation < 0.5):
        return "brown" if value < 0.6 else "beige"
    return word


def _shape_word(size: np.ndarray, is_round: bool, hollow: bool) -> str:
    if is_round and size[2] == size[0]:
        return "ball"
    if is_round:
        return ("bowl" if size[0] > _FITS_A_HAND else "cup") if hollow else "cylinder"
    if size[2] < _FLAT * size[1]:
        return "tray" if hollow else "board"
    return "box" if size[1] > _FITS_A_HAND else "block"
