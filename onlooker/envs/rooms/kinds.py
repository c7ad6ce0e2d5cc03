"""Makes things of each kind, in drawn sizes and shades. Furniture suits a robot 1.3 m tall."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.random import Generator

from onlooker.envs.rooms.things import COLOURS, Group, Part, Thing, Triple

KINDS: dict[Group, tuple[str, ...]] = {
    "mat": ("mat", "disc"),
    "ball": ("ball", "football", "beach ball"),
    "seat": ("sofa", "armchair", "bench", "pouffe"),
    "box": ("box", "carton", "parcel"),
    "table": ("table", "stand"),
    "clutter": ("cabinet", "bin", "pillar", "lamp", "barrier", "block"),
}
UNSEEN_KINDS: dict[Group, tuple[str, ...]] = {
    "ball": ("basketball",),
    "seat": ("chair", "stool"),
    "box": ("crate",),
}
"""No training has these."""

_PATTERNS = {"football": "patches", "beach ball": "stripes", "basketball": "seams"}
_PATTERNS |= {"carton": "tape", "parcel": "stripes", "crate": "slats"}
_BALLS = {"ball": (0.09, 0.14, 0.3), "football": (0.1, 0.115, 0.43)}
_BALLS |= {"beach ball": (0.13, 0.16, 0.15), "basketball": (0.115, 0.125, 0.6)}
"""Least and greatest radius, and mass."""
_WOODS = ((0.45, 0.3, 0.18), (0.72, 0.58, 0.4), (0.55, 0.56, 0.58), (0.25, 0.22, 0.2))


def make_thing(group: Group, kind: str, colour: str, rng: Generator) -> Thing:
    """At the origin. A box's `bottom` is still the floor."""
    shade = np.multiply(COLOURS[colour], rng.uniform(0.85, 1.08)) + rng.uniform(-0.04, 0.04, 3)
    parts = _BUILDERS[group](kind, tuple(shade.clip(0, 1).tolist()), rng)
    used = parts[0]
    depth, width = np.max([np.abs(part.centre) + part.half for part in parts], axis=0)[:2]
    # A seat's back makes it longer behind, and its frame lies under the middle of the whole.
    near = min(part.centre[0] - part.half[0] for part in parts)
    middle, depth = (depth + near) / 2, (depth - near) / 2
    parts = [part._replace(centre=(part.centre[0] - middle, *part.centre[1:])) for part in parts]
    mass = _BALLS[kind][2] if group == "ball" else rng.uniform(0.3, 1.0) * (group == "box")
    sizes = float(depth), float(width), float(used.centre[2] + used.half[2])
    return Thing(group, colour, 0, 0, 0, *sizes, 0, kind, mass, used.shape != "box", tuple(parts))


def _slab(
    depth: float, width: float, low: float, high: float, rgb: Triple, x: float = 0, y: float = 0
) -> Part:
    return Part("box", (depth, width, (high - low) / 2), (x, y, (high + low) / 2), rgb)


def _drum(radius: float, low: float, high: float, rgb: Triple) -> Part:
    return _slab(radius, radius, low, high, rgb)._replace(shape="cylinder")


def _legs(depth: float, width: float, high: float, rng: Generator) -> list[Part]:
    wood, half = _WOODS[rng.integers(len(_WOODS))], rng.uniform(0.015, 0.028)
    corners = product((half - depth, depth - half), (half - width, width - half))
    return [_slab(half, half, 0, high, wood, x, y) for x, y in corners]


def _mat(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    half = rng.uniform(0.27, 0.38)
    return [_drum(half, 0, 0.004, rgb) if kind == "disc" else _slab(half, half, 0, 0.004, rgb)]


def _ball(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    radius = rng.uniform(*_BALLS[kind][:2])
    return [Part("sphere", (radius,) * 3, (0, 0, radius), rgb, _PATTERNS.get(kind, ""))]


def _seat(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    top, depth = rng.uniform(0.28, 0.37), rng.uniform(0.19, 0.26)
    if kind == "pouffe":
        return [_drum(depth + 0.04, 0, top, rgb)]
    if kind == "stool":
        return [_drum(depth + 0.02, top - 0.05, top, rgb), *_legs(0.15, 0.15, top - 0.05, rng)]
    widths = {"sofa": (0.45, 0.7), "armchair": (0.36, 0.42), "bench": (0.3, 0.65)}
    width = rng.uniform(*widths.get(kind, (0.21, 0.26)))
    if kind in ("bench", "chair"):
        under = top - rng.uniform(0.04, 0.1)
        parts = [_slab(depth, width, under, top, rgb), *_legs(depth, width, under, rng)]
        back = _slab(0.018, width, top, top + rng.uniform(0.28, 0.38), rgb, depth - 0.018)
        return parts if kind == "bench" else [*parts, back]
    under, thick = rng.choice((0, rng.uniform(0.05, 0.2))), rng.uniform(0.025, 0.07)
    parts = [_slab(depth, width, under, top, rgb), *(_legs(depth, width, under, rng) * bool(under))]
    parts.append(_slab(thick, width, under, top + rng.uniform(0.22, 0.4), rgb, depth + thick))
    if kind == "armchair" or rng.random() < 0.5:
        arm = top + rng.uniform(0.08, 0.15)
        parts += [_slab(depth, 0.04, under, arm, rgb, 0, s * (width + 0.04)) for s in (1, -1)]
    return parts


def _box(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    depth, width, half_height = rng.uniform((0.09, 0.105, 0.08), (0.13, 0.15, 0.115))
    whole = _slab(depth, width, 0, 2 * half_height, rgb)
    return [whole._replace(pattern=_PATTERNS.get(kind, ""))]


def _table(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    depth, width, top = rng.uniform((0.2, 0.27, 0.62), (0.3, 0.4, 0.76))
    if kind == "stand":
        return [_slab(depth, width, 0, top, rgb)]
    under = top - rng.uniform(0.03, 0.07)
    return [_slab(depth, width, under, top, rgb), *_legs(depth, width, under, rng)]


def _clutter(kind: str, rgb: Triple, rng: Generator) -> list[Part]:
    if kind == "lamp":
        top, pole = rng.uniform(0.8, 1.3), _WOODS[rng.integers(len(_WOODS))]
        shade = _drum(rng.uniform(0.11, 0.17), top - 0.2, top, rgb)
        return [shade, _drum(0.02, 0, top, pole), _drum(0.14, 0, 0.04, pole)]
    low, high = {
        "cabinet": ((0.15, 0.17, 0.9), (0.25, 0.35, 1.3)),
        "bin": ((0.12, 0, 0.45), (0.19, 0, 0.7)),
        "pillar": ((0.08, 0, 0.9), (0.18, 0, 1.5)),
        "barrier": ((0.03, 0.25, 0.3), (0.07, 0.45, 0.8)),
        "block": ((0.12, 0.12, 0.1), (0.22, 0.25, 0.2)),
    }[kind]
    depth, width, top = rng.uniform(low, high)
    return [_slab(depth, width, 0, top, rgb) if width else _drum(depth, 0, top, rgb)]


_BUILDERS: dict[Group, Callable[[str, Triple, Generator], list[Part]]] = {
    "mat": _mat,
    "ball": _ball,
    "seat": _seat,
    "box": _box,
    "table": _table,
    "clutter": _clutter,
}
