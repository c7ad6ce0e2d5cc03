"""The seeing nodes of a launch. They go before the policy, which reads them in the same tick."""

from pathlib import Path

from onlooker.sim2real.launching.description import Process

_PACKAGE = "onlooker.sim2real.seeing"


def graph_nodes(policy: Path | None, rig: Path | None, task: str = "") -> list[Process]:
    """Scene graphs of a policy's objects, and its reward. With no policy, those of `task`."""
    parameters = {"policy": policy, "rig": rig, "task": task or None}
    perception = Process("perception", f"{_PACKAGE}.graph_node", parameters=parameters)
    watching = {"policy": policy, "turn_period": 0.1}
    monitor = Process("monitor", f"{_PACKAGE}.monitor_node", parameters=watching)
    return [perception, monitor] if policy else [perception]


def mug_nodes(policy: Path | None, rig: Path | None) -> list[Process]:
    parameters = {"policy": policy, "rig": rig}
    return [Process("perception", f"{_PACKAGE}.mug_node", parameters=parameters)]
