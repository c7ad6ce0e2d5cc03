"""The nodes that track motions on a G1."""

from typing import Any

from onlooker.core.rig_file import read_rig
from onlooker.policies.library import find_policy
from onlooker.sim2real.g1.course import open_clip
from onlooker.sim2real.g1.variants import check_joints, open_tracker
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.recording.launch import logging_nodes

_PACKAGE = "onlooker.sim2real.g1"
_OPEN_FLOOR = 30.0


def g1_track(arguments: Arguments) -> list[Process]:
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
    nodes = [
        Process("policy", f"{_PACKAGE}.policy_node", "policy", shared | own),
        Process("supervisor", f"{_PACKAGE}.supervisor_node", "supervisor", shared),
        *logging_nodes(arguments.out, arguments.sim),
    ]
    if not arguments.sim:
        return nodes
    scene = {
        name: getattr(arguments, name) for name in ("out", "rig", "motions", "seed", "episodes")
    }
    pace = {"real_time": not arguments.episodes}
    return [Process("robot", f"{_PACKAGE}.sim.node", "robot", scene | pace), *nodes]
