"""The public surface that docs/commands.md promises, as one fact to a line.

At a release: `python -m tests.promises.surface > tests/promises/released.txt`
"""

import ast
import dataclasses
import inspect
import re
import runpy
import sys
import typing
from importlib import import_module
from pathlib import Path

import gymnasium
import yaml

import onlooker
import onlooker.envs
from onlooker.cli import main
from onlooker.sim2real.g1 import topics
from onlooker.sim2real.g1.console import REQUESTS
from onlooker.sim2real.g1.errands import topics as errand_topics

ROOT = Path(onlooker.__file__).parents[1]
REQUIRED = " is required"
NAMES = {
    "core.motion": "Motion",
    "core.rig": "Rig mug_rig",
    "core.rig_file": "read_rig",
    "core.scene_graph": "SceneGraph Node NodeState",
    "envs.expert": "Script",
    "envs.isaac_gym": "IsaacGymScenes Part Hand read_rows read_origins",
    "envs.rotations": "turn wrap",
    "envs.scene": "Scene",
    "envs.task": "Task TaskObject WrittenStep",
    "envs.tasks.parts": "block container stand any_yaw beside shuffled pose lies_in at_rest "
    "carrying",
    "perception.store": "add_episode",
    "policies.grasping.driver": "MugPolicy Attempt MugAction",
    "policies.sb3.task_env": "TaskVecEnv",
    "policies.wrappers": "LearnedReward VectorLearnedReward ObjectBox",
    "runtime.boxes": "graph_of_boxes",
    "runtime.following": "StageFollower Standing",
    "runtime.motion_file": "read_motion",
    "runtime.policy": "Policy Action",
    "runtime.reward": "Reward Judgement",
    "runtime.tracker": "Tracker Playback",
    "workflows.sb3": "PracticeVecEnv",
}

_ONLY_RETURNED = "Action Attempt Judgement MugAction Playback Scene Script Standing"
_SET_ON_INSTANCES = {"Policy": "rate_hz", "MugPolicy": "rig", "Tracker": "rate_hz joint_names"}
# Other modules of Onlooker call these, and the manual shows none.
_INTERNAL = """Attempt.act_on Attempt.window Playback.look_ahead Reward.namings Script.command
    Task.has_true_test Task.spec Tracker.run"""
_PLANNING = "PLAN ROUTE MAKE CONFIRM DISCARD"


def facts():
    """A fact may be added, unless it is that something old now needs more. None may go."""
    return {*commands(), *json_keys(), *python_names(), *ros_names()}


def commands():
    yield f"exit codes: bad input {main.BAD_INPUT}, interrupted {main.INTERRUPTED}"
    for name, entry in main.COMMANDS.items():
        command = f"onlooker {name}"
        yield command
        hints = typing.get_type_hints(entry.flags, include_extras=True)
        positionals = [key for key, hint in hints.items() if "Positional" in repr(hint)]
        for field in dataclasses.fields(entry.flags):
            flag = f"{command}: --{field.name.replace('_', '-')}"
            if field.name in positionals:
                flag = f"{command}: argument {positionals.index(field.name) + 1}"
            yield from _described(flag, field.default, dataclasses.MISSING)
            for choices in re.findall(r"Literal\[(.*?)\]", repr(hints[field.name])):
                yield from (f"{flag} takes {choice}" for choice in choices.split(", "))


def json_keys():
    import_module("onlooker.workflows.train")  # Its results are subclasses.
    results = {
        alias.name: node.module
        for node in ast.walk(ast.parse(inspect.getsource(onlooker.api)))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    for name, entry in main.COMMANDS.items():
        for kind in re.findall(r"\w+", entry.function.__annotations__["return"]):
            result = getattr(import_module(results[kind]), kind)
            yield from _keys(f"onlooker {name}: prints ", result, name != "teach")


def _keys(prefix, result, or_subclass=True):
    for kind in (result, *result.__subclasses__() * or_subclass):
        for field in dataclasses.fields(kind):
            yield prefix + field.name
            for word in re.findall(r"\w+", str(field.type)):
                for base in kind.__mro__:
                    if dataclasses.is_dataclass(inner := _named(word, base)):
                        yield from _keys(f"{prefix}{field.name}.", inner)


def _named(word, kind):
    return getattr(sys.modules[kind.__module__], word, None)


def python_names():
    yield from (f"Gymnasium: {name}" for name in gymnasium.registry if name.startswith("onlooker/"))
    for name in onlooker.__all__:
        yield from _public(f"onlooker.{name}", getattr(onlooker, name))
    for module, names in NAMES.items():
        try:
            found = import_module(f"onlooker.{module}")
        except ImportError:  # Its facts are then missed.
            continue
        for name in names.split():
            yield from _public(f"onlooker.{module}.{name}", getattr(found, name))


def _public(name, thing):
    yield name
    if inspect.isfunction(thing):
        parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
        for place, parameter in enumerate(parameters, 1):
            if parameter.name.startswith("_") or "VAR" in parameter.kind.name:
                continue
            argument = f"{name}: {parameter.name}"
            yield from _described(argument, parameter.default, parameter.empty)
            if parameter.kind != parameter.KEYWORD_ONLY:
                yield f"{argument} is argument {place}"
    elif inspect.isclass(thing):
        is_built = thing.__name__ not in _ONLY_RETURNED.split()
        declared = [*getattr(thing, "__dataclass_fields__", ()), *inspect.get_annotations(thing)]
        for key in _SET_ON_INSTANCES.get(thing.__name__, "").split():
            declared += [key] * bool(re.search(rf"self\.{key}\b.* = ", inspect.getsource(thing)))
        yield from (f"{name}.{key}" for key in declared if not key.startswith("_"))
        for member, value in vars(thing).items():
            if f"{thing.__name__}.{member}" in _INTERNAL.split():
                continue
            if (member == "__init__" and is_built) or not member.startswith("_"):
                yield from _public(f"{name}.{member}", getattr(value, "__func__", value))


def _described(name, default, missing):
    yield name
    if default is missing:
        yield name + REQUIRED
    elif isinstance(default, str | int | float | Path):  # None leaves the choice to us.
        yield f"{name} defaults to {default}"


def ros_names():
    for file in ROOT.glob("launch/*.launch.py"):
        for argument in runpy.run_path(str(file))["LAUNCH"].defaults():
            yield f"{file.name}: {argument}"
    for file in ROOT.glob("launch/*.yaml"):
        for node, section in yaml.safe_load(file.read_text()).items():
            yield from (f"{file.name}: {node} {name}" for name in section["ros__parameters"])
    yield from (f"ROS: {topics.service(request)}" for request in REQUESTS)
    yield from (f"ROS: {getattr(errand_topics, name)}" for name in _PLANNING.split())
    source = "".join(path.read_text() for path in ROOT.glob("onlooker/sim2real/**/*.py"))
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    for name in re.findall(r'"(/onlooker/[\w/]+)"', source):
        if re.search(rf"[` ]{name}[` ]", manual):
            yield f"ROS: {name}"


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
