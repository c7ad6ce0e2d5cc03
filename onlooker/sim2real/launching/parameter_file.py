"""A ROS 2 parameter file, read strictly: ROS itself passes over a mistyped node in silence."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from onlooker.core.bounded_yaml import BoundedLoader
from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, MAX_SETTINGS_BYTES, bounded_bytes
from onlooker.sim2real.launching.description import Arguments

EVERY_NODE = "**"
_SECTION, _REMAP = "ros__parameters", "remap"
_RULE = re.compile(r"((?:/[a-z_]\w*)+):=((?:/[a-z_]\w*)+)", re.ASCII | re.IGNORECASE)
_ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
_SET_BY_THE_LAUNCH = {"lockstep", "waits_for", *(field.name for field in fields(Arguments))}


class _Loader(BoundedLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"a name comes twice from line {node.start_mark.line + 1} on")
        return mapping


# ROS reads 1e-3 as a number, and PyYAML as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def read_parameters(path: Path, nodes: Collection[str]) -> dict[str, dict[str, Any]]:
    """Parameters by node."""
    try:
        content = yaml.load(bounded_bytes(path, MAX_SETTINGS_BYTES), _Loader) or {}
    except (*MALFORMED, yaml.YAMLError) as error:
        raise OnlookerError(
            f"{path} cannot be read as YAML ({error}). Start from a copy of one in launch/."
        ) from error
    if not isinstance(content, dict):
        raise OnlookerError(f"{path} names no nodes. Start from a copy of one in launch/.")
    chosen: dict[str, dict[str, Any]] = {}
    for key, section in content.items():
        node = str(key).removeprefix("/")
        if node not in (*nodes, EVERY_NODE):
            raise OnlookerError(
                f"{path} names the node {key}, which this launch lacks. Choose from: "
                f"{', '.join(sorted(nodes))}."
            )
        chosen[node] = chosen.get(node, {}) | _parameters(section, f"In {path}, {node}")
    return chosen


def remaps_of(shared: Mapping[str, Any], path: Path | None) -> dict[str, str]:
    """New names by old, from the parameters of EVERY_NODE."""
    if others := sorted(set(shared) - {_REMAP}):
        raise OnlookerError(
            f"In {path}, /{EVERY_NODE} has {', '.join(others)}, and takes only {_REMAP}. Put each "
            "other parameter under its node."
        )
    rules, remaps = shared.get(_REMAP, []), {}
    for rule in rules if isinstance(rules, list) else [rules]:
        if not (match := _RULE.fullmatch(str(rule))):
            raise OnlookerError(f"In {path}, {_REMAP} has {rule!r}. Write /old/name:=/new/name.")
        # ROS remaps no action, but only the topics and services that it is made of.
        for ending in ("", *(f"/_action/{part}" for part in _ACTION_PARTS)):
            remaps[match[1] + ending] = match[2] + ending
    return remaps


def _parameters(section: Any, where: str) -> dict[str, Any]:
    has_section = isinstance(section, dict) and list(section) == [_SECTION]
    if not (has_section and isinstance(parameters := section[_SECTION] or {}, dict)):
        raise OnlookerError(f"{where} is not laid out as ROS needs. Put all under {_SECTION}.")
    for name, value in parameters.items():
        if name in _SET_BY_THE_LAUNCH:
            raise OnlookerError(f"{where} has {name}, which the command sets. Remove it.")
        if not (isinstance(name, str) and name.isidentifier() and _is_value(value)):
            raise OnlookerError(
                f"{where} has {name}: {value!r}, which is no ROS parameter. Give a name, and a "
                "number, text, true, false or a list of one of those."
            )
    return parameters


def _is_value(value: Any) -> bool:
    kinds = set(map(type, value)) if isinstance(value, list) else {type(value)}
    return kinds in ({bool}, {str}, {int}, {float}, {int, float})
