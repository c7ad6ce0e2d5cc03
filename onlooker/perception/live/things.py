"""The objects file: what a user says about each object, from a ruler and one picture."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onlooker.core.camera import Vector
from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version, write_text
from onlooker.core.parsing import MALFORMED, load_toml

FORMAT_VERSION = 1
HAND = "hand"
OBJECTS_FILE = "objects.toml"

_KEYS = ("size", "colours", "heading", "round")


@dataclass(frozen=True)
class Thing:
    """An upright object, and the box that holds all of its parts of those colours."""

    name: str
    size: Vector
    colours: tuple[tuple[int, int, int], ...]
    heading: float | None = None
    """Where its x axis points at first, to within 45 degrees: a box does not show its front."""
    round: bool = False
    """It looks the same from every side, and so keeps one heading."""


def read_things(path: Path) -> tuple[Thing, ...]:
    try:
        content = load_toml(path)
    except MALFORMED as error:
        raise OnlookerError(
            f"{path} cannot be read as an objects file ({error}). Give a TOML file saved as UTF-8."
        ) from error
    return things_from(content, path)


def write_things(path: Path, things: Sequence[Thing]) -> None:
    import tomlkit  # A robot's computer only reads.

    write_text(path, tomlkit.dumps(things_as_dict(things)))


def things_as_dict(things: Sequence[Thing]) -> dict[str, Any]:
    content: dict[str, Any] = {"format_version": FORMAT_VERSION}
    for thing in things:
        content[thing.name] = {
            "size": list(thing.size),
            "colours": [f"#{bytes(colour).hex()}" for colour in thing.colours],
            **({} if thing.heading is None else {"heading": thing.heading}),
            **({"round": True} if thing.round else {}),
        }
    return content


def things_from(sections: Mapping[str, Any], path: Path) -> tuple[Thing, ...]:
    content = dict(sections)
    if isinstance(version := content.pop("format_version", None), int):
        check_version(path, version, FORMAT_VERSION)
    if not content:
        raise OnlookerError(f"{path} names no object. Add a section such as [cup] for each.")
    try:
        return tuple(_thing(name, section) for name, section in content.items())
    except OnlookerError as error:
        raise OnlookerError(f"{path}: {error}") from None


def _thing(name: str, section: Any) -> Thing:
    if not isinstance(section, dict):
        raise OnlookerError(f"{name} is in no section. Write it below the [name] of its object.")
    if name == HAND:
        raise OnlookerError("[hand] comes from the robot's joints. Remove that section.")
    if unknown := [key for key in section if key not in _KEYS]:
        raise OnlookerError(f"{name}.{unknown[0]} is not a setting. Write {', '.join(_KEYS)}.")
    size, colours, heading, is_round = map(section.get, _KEYS)
    if not (isinstance(size, list) and len(size) == 3 and all(_within(s, 0.01, 1) for s in size)):
        raise OnlookerError(
            f"{name}.size is {size}. Give its length, width and height in metres, from 0.01 to 1."
        )
    if not (isinstance(colours, list) and colours and all(map(_is_colour, colours))):
        raise OnlookerError(f'{name}.colours is {colours}. Give a list such as ["#d9332b"].')
    if heading is not None and not _within(heading, -2 * math.pi, 2 * math.pi):
        raise OnlookerError(f"{name}.heading is {heading!r}. Give it in radians.")
    if not isinstance(is_round, bool | None):
        raise OnlookerError(f"{name}.round is {is_round!r}. Write true or false.")
    x, y, z = map(float, size)
    channels = tuple((r, g, b) for r, g, b in (bytes.fromhex(colour[1:]) for colour in colours))
    return Thing(name, (x, y, z), channels, heading, bool(is_round))


def _within(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _is_colour(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value) is not None
