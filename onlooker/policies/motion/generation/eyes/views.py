"""Where the robot may look from, and changes to things that leave them in their group."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.envs.rooms.camera import BODY_CAMERA, moved
from onlooker.envs.rooms.kinds import KINDS, make_thing
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.things import COLOURS, Group, Part, Thing, clearance

STAGES = ("start", "way", "near")
_SWAY = np.radians([3, 6])
_BOB = 0.06
_ELBOW_ROOM = 0.3
_EXTRAS: tuple[Group, ...] = ("mat", "ball", "seat", "seat", "table", "clutter", "clutter")
_MOST_EXTRAS = 4
_PATTERNS = ("patches", "stripes", "tape")


def draw_camera(room: Room, target: Thing, stage: str, rng: Generator) -> Camera:
    """`near` has the pelvis 0.7 to 1.4 m from the target, which it roughly faces."""
    place, heading = np.zeros(2), 0.0
    while stage != "start":
        if stage == "near":
            side = target.yaw + rng.normal(0, 0.35)
            place = target.place - rng.uniform(0.7, 1.4) * np.array([np.cos(side), np.sin(side)])
        else:
            place = rng.uniform(0, 0.9) * target.place + rng.normal(0, 0.5, 2)
        x, y = target.place - place
        heading = np.arctan2(y, x) + rng.normal(0, 0.2 if stage == "near" else 0.5)
        if clearance(room.things, place) > _ELBOW_ROOM:
            break
        stage = stage if rng.random() < 0.9 else "way"
    turn = Rotation.from_euler("xyz", [*rng.uniform(-_SWAY, _SWAY), heading]).as_matrix()
    chest = np.array([0, 0, BODY_CAMERA.position[2]])
    return moved(BODY_CAMERA, turn, np.r_[place, rng.uniform(-_BOB, _BOB)] + chest - turn @ chest)


def crowded(room: Room, camera: Camera, rng: Generator) -> list[Thing]:
    """With more things set down in view, since a picture costs more than a thing in it."""
    things, eye = list(room.things), np.array(camera.position[:2])
    heading = np.arctan2(camera.rotation[1][2], camera.rotation[0][2])
    for _ in range(rng.integers(_MOST_EXTRAS + 1)):
        group = _EXTRAS[rng.integers(len(_EXTRAS))]
        kind, colour = (str(rng.choice(names)) for names in (KINDS[group], list(COLOURS)))
        other = make_thing(group, kind, colour, rng)
        reach = np.hypot(other.half_depth, other.half_width)
        distance, bearing = reach + rng.uniform(0.4, 3.5), heading + rng.uniform(-0.9, 0.9)
        x, y = eye + distance * np.array([np.cos(bearing), np.sin(bearing)])
        solids = [replace(thing, group="clutter") for thing in things]
        if clearance(solids, np.array([x, y])) > reach + 0.1:
            things.append(replace(other, x=x, y=y, yaw=bearing + rng.normal(0, 0.5)))
    return things


def with_other_lens(camera: Camera, rng: Generator) -> Camera:
    width, height = rng.integers((170, 120), (300, 220)).tolist()
    cx, cy = (np.array([width, height]) / 2 + rng.normal(0, 4, 2)).tolist()
    focal = camera.fx * rng.uniform(1, 1.2)
    return replace(camera, width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy)


def varied(thing: Thing, rng: Generator) -> Thing:
    """Stretched, and perhaps patterned or put on legs, so that no group hangs on details."""
    main, *others = thing.parts
    if rng.random() < 0.3:
        main = main._replace(pattern=str(rng.choice(_PATTERNS)))
    furniture = thing.group in ("seat", "table", "clutter")
    if furniture and main.half[2] == main.centre[2] > 0.12 and rng.random() < 0.4:
        main, *legs = _on_legs(main, rng)
        others += legs
    scale = rng.uniform((0.85, 0.55 if thing.group == "seat" else 0.85, 0.93), (1.15, 1.15, 1.07))
    if thing.is_round:
        scale[1:] = scale[0], scale[0 if thing.group == "ball" else 2]
    if thing.group in ("table", "box"):  # A box stays where it stood on its table.
        scale[::2] = 1
    parts = tuple(
        part._replace(half=tuple(scale * part.half), centre=tuple(scale * part.centre))
        for part in (main, *others)
    )
    depth, width, top = scale * (thing.half_depth, thing.half_width, thing.top)
    return replace(thing, half_depth=depth, half_width=width, top=top, parts=parts)


def _on_legs(body: Part, rng: Generator) -> list[Part]:
    (depth, width, half_height), (x, y, _) = body.half, body.centre
    lift, thick = half_height * rng.uniform(0.2, 0.9), rng.uniform(0.012, 0.03)
    inset = rng.uniform(0.75, 0.9) if body.shape == "box" else rng.uniform(0.5, 0.7)
    shade = body.rgb if rng.random() < 0.3 else tuple(rng.uniform(0.15, 0.6) + rng.random(3) / 6)
    legs = [
        Part("box", (thick, thick, lift), (x + along * depth, y + across * width, lift), shade)
        for along, across in product((-inset, inset), repeat=2)
    ]
    half, centre = (depth, width, half_height - lift), (x, y, half_height + lift)
    return [body._replace(half=half, centre=centre), *legs]
