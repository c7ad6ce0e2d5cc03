"""Runs a launch until it ends. A simulated one gets a network of its own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching import environment, keeper
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.keeper import Child, Ending
from onlooker.sim2real.launching.logs import Logs
from onlooker.sim2real.launching.parameter_file import read_parameters

LOGS = "logs"
_KEEPER = "launch"
# One parameter file serves the rehearsal and the robot, and each has a node that the other lacks.
_OPTIONAL_NODES = ("robot", "keys")
_WATCH_SECONDS = 0.2
# A node has 8 s to become safe, and simulated seconds may be long ones.
_PATIENCE_SECONDS, _SIMULATED_PATIENCE_SECONDS = 12.0, 120.0


def run_launch(
    processes: Sequence[Process],
    arguments: Arguments,
    watch: Callable[[], object] | None = None,
    logs: Path | None = None,
) -> Ending:
    """Return once every node has gone. `watch` is called often, and ends the launch if true."""
    python = environment.ros_python()
    nodes = wired(processes, arguments)
    simulated = arguments.sim or any(node.role == "robot" for node in nodes)
    if simulated:
        environment.check_isolation()
    folder = logs or arguments.out / LOGS
    shown = Logs(folder, [*(node.name for node in nodes), _KEEPER])
    children = [
        asdict(Child(node.name, node.role, environment.node_command(python, node), node.terminal))
        for node in nodes
    ]
    patience = _SIMULATED_PATIENCE_SECONDS if simulated else _PATIENCE_SECONDS
    orders = json.dumps([children, str(folder), simulated, patience])
    command = [*(environment.isolation() if simulated else []), *environment.tied_to_parent()]
    command += [sys.executable, "-m", keeper.__name__, orders]
    # Idle BLAS threads spin, and take cores from the other nodes.
    variables = {"OMP_NUM_THREADS": "1", **os.environ, "PYTHONUNBUFFERED": "1"}
    with (
        shown.paths[_KEEPER].open("ab") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=variables) as process,
        _signals_passed_to(process),
    ):
        try:
            if simulated:
                way_in = environment.way_into_isolation(process.pid)
                print(f"To run a ROS tool in this rehearsal: {way_in} COMMAND", file=sys.stderr)
            while process.poll() is None and not (watch and watch()):
                time.sleep(_WATCH_SECONDS)
                shown.echo()
        finally:
            process.terminate()
            while process.poll() is None:
                time.sleep(_WATCH_SECONDS)
                shown.echo()
            report, _ = process.communicate()
    shown.echo()
    ending = _ending(process.returncode, report)
    for name, code in ending.failures.items():
        raise OnlookerError(f"The node {name} {keeper.describe_exit(code)}. {shown.reason(name)}")
    return ending


def wired(processes: Sequence[Process], arguments: Arguments) -> list[Process]:
    """With the user's parameters, and in lockstep with the simulated robot if there is one."""
    names = {*(process.name for process in processes), *_OPTIONAL_NODES}
    chosen = read_parameters(arguments.params, names) if arguments.params else {}
    led = any(process.role == "robot" for process in processes)
    followers = [each.name for each in processes if led and each.lockstep and each.role != "robot"]
    nodes = []
    for process in processes:
        parameters = {**process.parameters, **chosen.get(process.name, {})}
        if process.role == "robot":
            parameters["waits_for"] = followers
        elif process.name in followers:
            parameters["lockstep"] = True
        nodes.append(replace(process, parameters=parameters))
    return nodes


def _ending(code: int, report: bytes) -> Ending:
    if code == 0:
        return Ending(**json.loads(report))
    # It dies of a request to stop only before it has started any node.
    interrupted = -code in keeper.STOP_SIGNALS
    return Ending(interrupted, {} if interrupted else {_KEEPER: code})


@contextmanager
def _signals_passed_to(process: subprocess.Popen[bytes]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, _: process.send_signal(number))
        for number in (keeper.STOP_SIGNALS if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
