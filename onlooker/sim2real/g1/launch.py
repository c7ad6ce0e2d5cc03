"""The nodes that track motions on a G1, and that send it on errands."""

from dataclasses import replace
from typing import Any

from onlooker.core.rig_file import read_rig
from onlooker.policies.library import find_generator, find_policy, task_of
from onlooker.sim2real.g1.course import open_clip
from onlooker.sim2real.g1.errands import topics
from onlooker.sim2real.g1.variants import check_joints, open_tracker
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.recording.launch import logging_nodes

_PACKAGE = "onlooker.sim2real.g1"
_OPEN_FLOOR = 30.0
_ERRAND_KEYS = {"p": topics.MAKE, "c": topics.CONFIRM, "d": topics.DISCARD}


def g1_track(arguments: Arguments) -> list[Process]:
    robot = _simulated(arguments, "sim.node", "motions")
    return [*robot, *_control_nodes(arguments), *logging_nodes(arguments.out, arguments.sim)]


def g1_errands(arguments: Arguments) -> list[Process]:
    policy = arguments.policy or find_policy("g1-errands")
    arguments = replace(arguments, policy=policy, task=arguments.task or task_of(policy))
    own = {name: getattr(arguments, name) for name in ("out", "rig", "seed", "text")}
    own["generator"] = find_generator(policy)
    return [
        *_simulated(arguments, "errands.sim.node", "task", "text"),
        *_control_nodes(arguments),
        Process("generator", f"{_PACKAGE}.errands.node", parameters=own),
        *logging_nodes(arguments.out, arguments.sim, _ERRAND_KEYS),
    ]


def _control_nodes(arguments: Arguments) -> list[Process]:
    """A policy, a rig or a motion that does not suit the G1 is refused before anything starts."""
    policy = arguments.policy or find_policy("track")
    tracker, rig, motions = open_tracker(policy), arguments.rig, arguments.motions
    if rig:
        check_joints(read_rig(rig).g1.variant, f"The robot of {rig}")
    for file in motions:
        open_clip(str(file), tracker)

    shared = {"policy": policy, "dry_run": arguments.dry_run}
    own: dict[str, Any] = (
        {"workspace_radius": _OPEN_FLOOR} if arguments.sim else {"motions": motions}
    )
    return [
        Process("policy", f"{_PACKAGE}.policy_node", "policy", shared | own),
        Process("supervisor", f"{_PACKAGE}.supervisor_node", "supervisor", shared),
    ]


def _simulated(arguments: Arguments, module: str, *own: str) -> list[Process]:
    if not arguments.sim:
        return []
    scene = {name: getattr(arguments, name) for name in ("out", "rig", "seed", "episodes", *own)}
    pace = {"real_time": not arguments.episodes}
    return [Process("robot", f"{_PACKAGE}.{module}", "robot", scene | pace)]
