"""Between things and what is measured of them in a window.

The measures are spots and apparent sizes, which pixels show directly. Geometry makes them metres.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onlooker.core.camera import Camera
from onlooker.envs.rooms.things import COLOURS, GROUPS, Group, Thing, clearance
from onlooker.policies.motion.generation.eyes.windows import (
    axes_of,
    rays_of,
    shifts_to,
    spots_of,
    towards,
)

MEASURES = {
    **{"shift_u": (-1, 0.5), "shift_v": (1, 0.5), "growth": (1, 0.5)},
    **{"foot_u": (-1, 1), "foot_v": (1, 2), "crown_u": (-1, 0.2), "crown_v": (1, 1)},
    **{"front_u": (-1, 1), "front_v": (1, 2), "lip_u": (-1, 0.2), "lip_v": (1, 1.5)},
    **{"log_unit": (1, 0.3), "girth": (1, 1.5), "long_cos": (1, 1), "long_sin": (-1, 1)},
    **{"edge_cos": (1, 0.7), "edge_sin": (-1, 1), "yaw_cos": (1, 0.2), "yaw_sin": (-1, 0.3)},
}
"""Each one's sign in a mirror, and its weight in training.

The foot is the middle of the underside, with the crown above it, as the lip is above the front.
The unit is the window's half side in metres, at the foot. `edge` has four times the yaw and `long`
twice, so that neither jumps where another face of a block turns to the camera.
"""
SHIFT, FOOT, FRONT, EDGE, YAW = np.s_[:3], np.s_[3:5], np.s_[7:9], np.s_[15:17], np.s_[17:]
_POINTS, _FRONTAL, _SIZES = np.s_[3:11], np.s_[7:11], np.s_[11:15]
_EDGE_LENGTH = 0.4
_WITH_FRONT, _WITH_YAW = ("seat", "table"), ("seat", "table", "box")
_FACING = 0.4
"""The least cosine between a thing's yaw and its bearing at which its front is measured."""
_LEAST_DIP = 0.1
_SET_BACK, _SET_BACK_SPREAD, _TOP_SPREAD = 0.03, 0.015, 0.008
_LONE_BOX_SPREAD, _LONE_BOX_TRUST = 0.12, 0.55

LABEL = np.dtype(
    [
        *[(name, int) for name in ("group", "colour")],
        *[(name, bool) for name in ("round", "has_front", "has_yaw")],
        *[(name, float) for name in ("askew", "half_depth", "half_width", "share")],
        ("window", float, 3),
        ("points", float, (4, 3)),
    ]
)


class Sighting(NamedTuple):
    thing: Thing
    confidence: float
    spread: float
    """The expected error of its place, in metres."""


def label_of(thing: Thing, camera: Camera, share: float) -> np.ndarray:
    """`share` is how much of it shows."""
    place = thing.place - camera.position[:2]
    bearing = np.arctan2(place[1], place[0])
    thing = replace(thing, yaw=bearing) if thing.is_round else thing
    half_height = max(part.centre[2] + part.half[2] for part in thing.parts) / 2
    middle = np.r_[place, thing.bottom + half_height - camera.position[2]]
    reach = np.linalg.norm([thing.half_depth, thing.half_width, half_height]) + 0.05
    points = [(*xy, z) for xy in (thing.place, thing.front) for z in (thing.bottom, thing.top)]
    askew = thing.yaw - bearing
    row = (
        *(GROUPS.index(thing.group), list(COLOURS).index(thing.colour), thing.is_round),
        *(thing.group in _WITH_FRONT and np.cos(askew) > _FACING, thing.group in _WITH_YAW),
        *(askew, thing.half_depth, thing.half_width, share),
        *(towards(middle, reach / np.linalg.norm(middle)), np.subtract(points, camera.position)),
    )
    return np.array(row, LABEL)


def measures_of(labels: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true measures (N, MEASURES), and their weights, which are zero where one is void."""
    points, askew = labels["points"], labels["askew"]
    unit = (points[:, 0] * axes_of(windows)[..., 2]).sum(1).clip(0.2) * windows[:, 2]
    depth, width = labels["half_depth"] / unit, labels["half_width"] / unit
    once, twice, four_times = (np.c_[np.cos(n * askew), np.sin(n * askew)] for n in (1, 2, 4))
    measures = np.c_[
        shifts_to(windows, labels["window"]),
        spots_of(windows, points).reshape(-1, 8),
        np.log(unit),
        (width + depth) / 2,
        (width - depth)[:, None] / 2 * twice,
        _EDGE_LENGTH * four_times,
        once,
    ]
    weights = np.tile([weight for _, weight in MEASURES.values()], (len(labels), 1))
    weights[~labels["has_front"], _FRONTAL] = 0
    weights[labels["round"], EDGE] = 0
    weights[~labels["has_yaw"], YAW] = 0
    return measures, weights


def read(
    group: Group,
    colour: str,
    is_round: bool,
    measures: np.ndarray,
    doubt: np.ndarray,
    window: np.ndarray,
    camera: Camera,
) -> tuple[Thing, float]:
    """The thing and its spread. `doubt` is the expected error of the spot that places it."""
    log_unit, girth, *long = measures[_SIZES]
    askew = 0.0 if is_round else _askew(measures, group)
    excess = 0.0 if is_round else np.dot(long, (np.cos(2 * askew), np.sin(2 * askew)))
    by_front = group in _WITH_FRONT and min(np.cos(askew), measures[YAW][0]) > _FACING
    foot, crown, front, lip = rays_of(window[None], measures[_POINTS].reshape(1, 4, 2))[0]
    low, high = (front, lip) if by_front else (foot, crown)
    x, y, height = camera.position
    if group == "box":
        unit = np.exp(log_unit)
        base = foot * unit / window[2]
        spread = _LONE_BOX_SPREAD * np.linalg.norm(base)
    else:
        unit = window[2] * height / max(-foot[2], _LEAST_DIP)
        base = low * height / max(-low[2], _LEAST_DIP)
        spread = unit * np.hypot(doubt[0], doubt[1] * np.linalg.norm(base) / height)
    bottom = height + base[2] if group == "box" else 0.0
    top = max(height + high[2] * np.hypot(*base[:2]) / np.hypot(*high[:2]), bottom)
    depth, width = (unit * np.array([girth - excess, girth + excess])).clip(0.02)
    yaw = np.arctan2(foot[1], foot[0]) + askew
    ahead = np.array([np.cos(yaw), np.sin(yaw)])
    x, y = (x, y) + base[:2] + by_front * depth * ahead
    numbers = np.array([x, y, np.arctan2(ahead[1], ahead[0]), depth, width, top, bottom]).tolist()
    return replace(Thing(group, colour, *numbers), is_round=is_round), float(spread)


def _askew(measures: np.ndarray, group: Group) -> float:
    """Its edges give the yaw finely, but for quarter turns."""
    fine, rough = (np.arctan2(*measures[pair][::-1]) for pair in (EDGE, YAW))
    quarters = round((rough - fine / 4) / (np.pi / 2)) * (group in _WITH_YAW)
    return float(fine / 4 + quarters * np.pi / 2)


def on_its_table(box: Sighting, tables: list[Sighting], camera: Camera) -> Sighting:
    """Slides a box along its ray, until it stands on the table that is seen under it.

    Its own size says little of its distance. From afar the table's top is seen edge on, so it also
    counts that a box to be lifted stands near the front. One without a table is doubted.
    """
    thing, eye = box.thing, np.array(camera.position)
    foot, face = np.r_[thing.place, thing.bottom] - eye, thing.front - eye[:2]
    fits = []
    for table, _, spread in tables:
        slopes = np.array([foot[2] / _TOP_SPREAD, face @ table.ahead / _SET_BACK_SPREAD])
        to_front = (table.front - eye[:2]) @ table.ahead + _SET_BACK
        goals = np.array([(table.top - eye[2]) / _TOP_SPREAD, to_front / _SET_BACK_SPREAD])
        scale = slopes @ goals / (slopes @ slopes)
        if abs(eye[2] + scale * foot[2] - table.top) > 3 * _TOP_SPREAD:  # It stands further back.
            scale = goals[0] / slopes[0]
        outside = float(clearance([table], eye[:2] + scale * foot[:2]))
        if outside < 0.05 and abs(scale - 1) < 3 * _LONE_BOX_SPREAD:
            fits.append((outside, float(scale), table.top, spread))
    if not fits:
        return box._replace(confidence=_LONE_BOX_TRUST * box.confidence)
    _, scale, bottom, spread = min(fits)
    x, y = (eye[:2] + scale * foot[:2]).tolist()
    sizes = (scale * thing.half_depth, scale * thing.half_width)
    top = bottom + scale * (thing.top - thing.bottom)
    moved = Thing("box", thing.colour, x, y, thing.yaw, *sizes, top, bottom)
    return Sighting(moved, box.confidence, float(np.hypot(spread, _TOP_SPREAD)))
