"""The launches `panda_task` and `panda_mug`."""

from dataclasses import replace

from onlooker.core.errors import OnlookerError
from onlooker.policies.library import find_policy, task_of
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.panda.pilots import MugPilot, open_pilot
from onlooker.sim2real.panda.policy_file import checked_rig
from onlooker.sim2real.recording.launch import logging_nodes
from onlooker.sim2real.seeing.launch import graph_nodes, mug_nodes

_PACKAGE = "onlooker.sim2real.panda"


def panda_task(arguments: Arguments) -> list[Process]:
    return _launch(arguments, mug=False)


def panda_mug(arguments: Arguments) -> list[Process]:
    return _launch(arguments, mug=True)


def simulated_panda(arguments: Arguments, task: str, operator: bool = True) -> Process:
    parameters = {
        "policy": arguments.policy,
        "rig": arguments.rig,
        "mugs": arguments.mugs,
        "seed": arguments.seed,
        "episodes": arguments.episodes,
        "task": task,
        "operator": operator,
        "real_time": not arguments.episodes,
    }
    return Process("robot", f"{_PACKAGE}.simulator_node", "robot", parameters)


def control_nodes(arguments: Arguments) -> list[Process]:
    assert arguments.policy
    files = {"policy": arguments.policy, "rig": arguments.rig}
    period = 1 / checked_rig(arguments.policy, arguments.rig).arm.rate_hz
    turns = {"turn_period": period} if arguments.sim else {}
    supervisor = {**files, "dry_run": arguments.dry_run}
    return [
        Process("policy", f"{_PACKAGE}.policy_node", "policy", {**files, **turns}),
        Process("supervisor", f"{_PACKAGE}.supervisor_node", "supervisor", supervisor),
    ]


def _launch(arguments: Arguments, mug: bool) -> list[Process]:
    policy = arguments.policy or find_policy("mug" if mug else "drawer")
    arguments, task = replace(arguments, policy=policy), task_of(policy)
    if isinstance(open_pilot(policy, checked_rig(policy, arguments.rig)), MugPilot) != mug:
        other = "panda_task" if mug else "panda_mug"
        raise OnlookerError(f"{policy} is a policy for {task}. Start it with {other}.")
    if arguments.mugs and not (mug and arguments.sim):
        raise OnlookerError("Meshes are for rehearsing `mug` in simulation. Leave out --mugs.")
    if not (arguments.sim or arguments.dry_run or arguments.rig):
        raise OnlookerError(
            "A real Panda needs your camera's pose, table and workspace, and the policy holds the "
            "simulated ones. Run `onlooker calibrate`, and give its file with --rig."
        )
    return [
        *([simulated_panda(arguments, task)] if arguments.sim else []),
        *(mug_nodes if mug else graph_nodes)(policy, arguments.rig),
        *control_nodes(arguments),
        *logging_nodes(arguments.out, arguments.sim),
    ]
