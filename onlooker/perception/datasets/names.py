"""The names of cameras, topics and files: ordering, matching and choosing."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from onlooker.core.errors import OnlookerError

_MOST_LISTED = 20
_KINDS_OF_IMAGE = {
    *("depth", "rgb", "color", "colour", "aligned", "to", "raw"),
    *("image", "images", "img", "frames", "video", "videos"),
}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|[0-9]+", name.lower())


def subject(name: str) -> tuple[str, ...]:
    """What a camera's colour and depth have in common: `ep1_rgb` and `ep1_depth` give the same."""
    return tuple(word for word in words(name) if word not in _KINDS_OF_IMAGE)


def mentions(name: str, part: str) -> bool:
    """By whole words, so that `cam1` is not in `cam10`."""
    return f" {' '.join(words(part))} " in f" {' '.join(words(name))} "


def natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def listed(names: Iterable[object]) -> str:
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return ", ".join(map(str, names[:_MOST_LISTED])) + more or "nothing"


def choose(path: Path, flag: str, names: Collection[str], wanted: str | None) -> str:
    """The only name, or the only one that `wanted` is, ends or is a part of."""
    fitting = list(names)
    if wanted is not None:
        fitting = (
            [name for name in names if name == wanted]
            or [name for name in names if re.split(r"[./]", name)[-1] == wanted]
            or [name for name in names if mentions(name, wanted)]
        )
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise OnlookerError(
            f"{path} has more than one {flag}: {listed(fitting)}. "
            f"Choose with `onlooker import --{flag} NAME`."
        )
    way_out = f"Give --{flag} one of those" if names else f"Leave --{flag} out"
    raise OnlookerError(f"{path} has no {flag} {wanted!r}. It has: {listed(names)}. {way_out}.")
