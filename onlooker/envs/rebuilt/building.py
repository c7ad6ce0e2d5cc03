"""Writes the scene that the demonstrations imply, as MJCF."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import torch
from numpy.typing import ArrayLike

from onlooker.core.rotations import mean_turn, wrapped
from onlooker.core.stages import Stage
from onlooker.envs.rebuilt.joints import Joint, joint_of
from onlooker.envs.rebuilt.shapes import WALL, Box, Shape, shapes_of, support_of
from onlooker.envs.rebuilt.shown import Demos, Shown, relative, what_is_shown
from onlooker.envs.rebuilt.task import FORMAT_VERSION, gap_between, parse_scene

_FURNITURE = 0.2
_FLOATING = 0.02
_DENSITY, _MASSES = 600, (0.03, 0.5)
_MOST_CLEARANCE = 0.06
_ROUND_WALL_BOARDS = 12
_HARD_STOP = "0.99 0.999 0.001"
_RESISTANCE = {"slide": (6, 2.5), "hinge": (0.1, 0.15)}
_HANDLE_RGBA = (0.3, 0.32, 0.36, 1)
_HEADER = """ Rebuilt from demonstrations by Onlooker. Edit it, and train in it with
  `onlooker teach` and its scene flag. Masses and friction are guesses.
  NAME/size is the box that a camera reports, around the body's origin.
  NAME/start is x from and to, y from and to, z, and yaw from and to: above the table,
  or in the frame of the body that NAME/on names. """


class Look(NamedTuple):
    """What a box does not say."""

    rgb: tuple[int, int, int] = (150, 150, 160)
    round: bool = False


def build_scene(
    demos: Demos,
    names: Sequence[str],
    stages: Sequence[Stage],
    looks: Mapping[str, Look],
    table_height: float,
) -> str:
    objects = what_is_shown(demos, names, stages)
    joints = {each.name: joint for each in objects if (joint := joint_of(each, objects))}
    shapes = shapes_of(objects, joints, table_height)
    root = Element("mujoco", model="rebuilt")
    root.append(ElementTree.Comment(_HEADER))
    SubElement(root, "compiler", angle="radian")
    _add(
        SubElement(root, "default"),
        "geom",
        friction=(0.6, 0.005, 0.0001),
        solimp=(0.95, 0.99, 0.001),
    )
    world, contact, custom = (SubElement(root, tag) for tag in ("worldbody", "contact", "custom"))
    _add(world, "light", pos=(0.5, 0, 2))
    _add(
        world,
        "geom",
        name="table",
        type="plane",
        size=(2, 2, 0.1),
        pos=(0, 0, table_height),
        rgba=(0.8, 0.82, 0.85, 1),
    )
    _add(custom, "numeric", name="format_version", data=FORMAT_VERSION)
    seconds = np.median([np.ptp(graph.times) for graph, _ in demos])
    _add(custom, "numeric", name="time_limit", data=round(max(2 * seconds, 14 * len(stages), 25)))

    bodies: dict[str, Element] = {}
    on_table = []
    for each in sorted(objects, key=lambda each: each.name in joints):
        joint, look = joints.get(each.name), looks.get(each.name, Look())
        _add(custom, "numeric", name=f"{each.name}/size", data=each.size)
        if joint and joint.parent:
            pose = relative(np.zeros(4), joint.mounting)
            body = _add(bodies[joint.parent], "body", name=each.name, **_placed(pose))
            SubElement(contact, "exclude", body1=joint.parent, body2=each.name)
        else:
            name = f"{each.name} mount" if joint else each.name
            starts = _turned_as_its_part(each, objects, joints)
            body = _add(world, "body", name=name, **_placed(starts[0]))
            carries = any(other.parent == each.name for other in joints.values())
            support = None if joint else support_of(each, objects, 0)
            floats = not support and starts[0, 2] - each.size[2] / 2 > table_height + _FLOATING
            if joint or carries or (not each.moves and (each.size.max() > _FURNITURE or floats)):
                body.set("mocap", "true")
                height = np.median(starts[:, 2]) - table_height
            else:
                SubElement(body, "freejoint")
                height = each.size[2] / 2
            if support:
                _add(custom, "text", name=f"{name}/on", data=support[0].name)
                starts, height = relative(starts, support[0].starts), support[1] + each.size[2] / 2
            else:
                on_table.append(each)
            _add(custom, "numeric", name=f"{name}/start", data=_spread(starts, height))
            body = SubElement(body, "body", name=each.name) if joint else body
        bodies[each.name] = body
        if joint:
            _add_joint(body, each.name, joint)
        _add_geoms(
            body, shapes[each.name], look, float(np.clip(_DENSITY * each.size.prod(), *_MASSES))
        )
    _add(custom, "numeric", name="clearance", data=_clearance(on_table))
    return _text(root)


def completed(scene: str, rebuilt: str) -> str:
    """A user's own scene, with the rebuilt one's sizes and starts where it gives none."""
    root, ours = parse_scene(scene), parse_scene(rebuilt)
    given = {entry.get("name", "") for entry in root.iterfind("custom/*")}
    movable = {
        body.get("name")
        for body in root.iterfind("worldbody/body")
        if body.get("mocap") == "true"
        or body.findall("freejoint")
        or body.findall("joint[@type='free']")
    }
    custom = SubElement(root, "custom")
    for entry in ours.iterfind("custom/*"):
        body, _, key = entry.get("name", "").rpartition("/")
        placed = body not in movable or f"{body}/start" in given
        if entry.get("name") not in given and not (key in ("start", "on") and placed):
            custom.append(entry)
    return _text(root) if len(custom) else scene


def _turned_as_its_part(
    each: Shown, objects: Sequence[Shown], joints: dict[str, Joint]
) -> np.ndarray:
    """A square cabinet's box does not say which way it faces, and its drawer's does."""
    starts = each.starts.copy()
    for part in objects:
        if (joint := joints.get(part.name)) and joint.parent == each.name:
            facing = part.starts[:, 3] + joint.mounting[3]
            starts[:, 3] += np.round((facing - starts[:, 3]) / (math.pi / 2)) * (math.pi / 2)
    return starts


def _spread(starts: np.ndarray, height: float) -> list[float]:
    """N even draws leave a gap of about 1 / (N - 1) of their range beyond each end."""
    starts, usual = starts.copy(), mean_turn(starts[:, 3])
    starts[:, 3] = usual + wrapped(starts[:, 3] - usual)
    beyond = np.ptp(starts, axis=0) / max(len(starts) - 1, 4)
    x, y, _, yaw = np.stack([starts.min(0) - beyond, starts.max(0) + beyond], 1).tolist()
    return [*x, *y, height, *yaw]


def _clearance(objects: Sequence[Shown]) -> float:
    gaps = [
        float(gap_between(*(torch.tensor(a) for a in (p.starts, p.size, q.starts, q.size))).min())
        for p, q in combinations(objects, 2)
    ]
    return float(np.clip(min(gaps, default=0), 0, _MOST_CLEARANCE))


def _add_joint(body: Element, name: str, joint: Joint) -> None:
    damping, friction = _RESISTANCE[joint.kind]
    motion = {"type": joint.kind, "axis": joint.axis, "pos": joint.pivot, "range": joint.limits}
    added = _add(body, "joint", name=name, **motion, damping=damping, frictionloss=friction)
    added.attrib |= {"solimplimit": _HARD_STOP, "solimpfriction": _HARD_STOP}
    # A lid stays where it is left, as it did in the demonstrations.
    body.set("gravcomp", "1")


def _add_geoms(body: Element, shape: Shape, look: Look, mass: float) -> None:
    rgba = (*np.divide(look.rgb, 255), 1)
    if not look.round:
        boxes = shape.boxes()
        density = mass / sum(np.ptp(box, axis=0).prod() for box in boxes)
        for box in boxes:
            _add_box(body, box, rgba=rgba, density=round(density))
    else:
        radius, (low, top) = np.ptp(shape.outline[:, :2], axis=0).mean() / 2, shape.outline[:, 2]
        floor = top if shape.floor is None else shape.floor
        solid = {"size": (radius, (floor - low) / 2), "pos": (0, 0, (floor + low) / 2)}
        _add(body, "geom", type="cylinder", **solid, mass=mass, rgba=rgba)
        for board in range(_ROUND_WALL_BOARDS * (floor < top)):
            yaw = math.tau * board / _ROUND_WALL_BOARDS
            size = (WALL / 2, radius * math.pi / _ROUND_WALL_BOARDS, (top - floor) / 2)
            x, y = (radius - WALL / 2) * np.array([math.cos(yaw), math.sin(yaw)])
            placed = _placed(np.array([x, y, (top + floor) / 2, yaw]))
            _add(body, "geom", type="box", size=size, **placed, mass=0, rgba=rgba)
    if shape.handle is not None:
        _add_box(body, shape.handle, rgba=_HANDLE_RGBA, mass=0.01)


def _add_box(body: Element, box: Box, **attributes: ArrayLike) -> None:
    _add(body, "geom", type="box", size=np.ptp(box, axis=0) / 2, pos=box.mean(0), **attributes)


def _placed(pose: np.ndarray) -> dict[str, ArrayLike]:
    return {"pos": pose[:3], "euler": (0, 0, pose[3])}


def _add(parent: Element, tag: str, **attributes: ArrayLike) -> Element:
    def written(value: ArrayLike) -> str:
        if isinstance(value, str):
            return value
        return " ".join(f"{round(number, 4) + 0:g}" for number in np.ravel(value).tolist())

    return SubElement(parent, tag, {name: written(value) for name, value in attributes.items()})


def _text(root: Element) -> str:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"
