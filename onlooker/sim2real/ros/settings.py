"""ROS parameters as a dataclass."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from onlooker.core.errors import OnlookerError

Settings = TypeVar("Settings")

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a finite number",
    str: "text",
    Path: "a path",
}


def settings_from(values: Mapping[str, Any], kind: type[Settings]) -> Settings:
    """An unknown name is refused, so that a mistyped limit cannot pass for a set one."""
    known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    if unknown := sorted(set(values) - set(known)):
        raise OnlookerError(
            f"There is no parameter {', '.join(unknown)}. Choose from: {', '.join(known)}."
        )
    for name, field in known.items():
        if name not in values and field.default is MISSING and field.default_factory is MISSING:
            raise OnlookerError(f"The parameter {name} has no default. Give it a value.")
    hints = get_type_hints(kind)
    return kind(**{name: _as(hints[name], value, name) for name, value in values.items()})


def _as(hint: Any, value: Any, name: str) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        (present,) = set(parts) - {NoneType}
        return None if value in ("", None) else _as(present, value, name)
    if origin is Literal:
        wanted = "one of: " + ", ".join(map(str, parts))
        if value in parts:
            return value
    elif origin is tuple:
        any_length = parts[-1] is Ellipsis
        wanted = "a list" if any_length else f"a list of {len(parts)}"
        if isinstance(value, list | tuple) and (any_length or len(value) == len(parts)):
            return tuple(_as(parts[0], each, name) for each in value)
    else:
        wanted = _WORDS[hint]
        accepted = {float: (int, float), Path: (str,)}.get(hint, (hint,))
        if type(value) in accepted and (hint is not float or math.isfinite(value)):
            return hint(value)
    raise OnlookerError(f"The parameter {name} is {value!r}. Make it {wanted}.")
