"""The process that starts a launch's nodes, and stops them in order when anything ends.

It is apart from its caller, so that the order holds when the caller is killed. Nodes write to
files, so that a blocked terminal cannot stall them.
"""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_args

from onlooker.sim2real.launching.description import REFUSED, Role

# Ctrl-Z would suspend the keeper and leave the robot moving.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
_POLL_SECONDS = 0.05

Nodes = dict[str, subprocess.Popen[bytes]]


@dataclass(frozen=True)
class Child:
    name: str
    role: Role
    command: list[str]
    terminal: bool


@dataclass(frozen=True)
class Ending:
    interrupted: bool
    """Whether a signal or the caller ended the launch, and not a node."""
    failures: dict[str, int]
    """Exit codes by node, the earliest first. A negative one is a signal."""


def keep(children: list[Child], logs: Path, simulated: bool, patience_seconds: float) -> Ending:
    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    running: Nodes = {}

    def having(role: Role) -> Nodes:
        return {c.name: running[c.name] for c in children if c.role == role and c.name in running}

    def wait_for_an_end(nodes: Nodes) -> dict[str, int]:
        while not (received or _exit_codes(nodes)):
            time.sleep(_POLL_SECONDS)
        return _exit_codes(nodes)

    try:
        for child in children:
            running[child.name] = _start(child, logs)
        ended = wait_for_an_end(running)
        causes = [f"{name} {describe_exit(code)}" for name, code in ended.items()]
        _say(f"Stopping: {', '.join(causes) or signal.Signals(received[0]).name}.")
        crashed = any(code not in (0, REFUSED) for code in ended.values())
        supervisors = having("supervisor")
        # A humanoid falls once its supervisor has gone, so the operator says when.
        if crashed and not simulated and supervisors and not _exit_codes(supervisors):
            _stop(having("policy"), signal.SIGTERM, patience_seconds)
            _say("The supervisor has the robot. Make it secure, and then press Ctrl-C.")
            wait_for_an_end(supervisors)
    finally:
        request = signal.SIGINT if received[:1] == [signal.SIGINT] else signal.SIGTERM
        for role in get_args(Role):
            _stop(having(role), request, patience_seconds)
    # A node that was still starting dies of the request itself.
    later = {name: code for name, code in _exit_codes(running).items() if code != -request}
    return Ending(not ended, {name: code for name, code in (ended | later).items() if code})


def describe_exit(code: int) -> str:
    if code < 0:
        return f"died of signal {-code} ({signal.strsignal(-code)})"
    return f"failed with exit code {code}" if code else "has finished"


def _exit_codes(nodes: Nodes) -> dict[str, int]:
    return {name: node.returncode for name, node in nodes.items() if node.poll() is not None}


def _start(child: Child, logs: Path) -> subprocess.Popen[bytes]:
    with (logs / f"{child.name}.log").open("ab") as log:
        return subprocess.Popen(
            child.command,
            stdin=None if child.terminal else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C would otherwise reach all nodes at once.
        )


def _stop(nodes: Nodes, request: int, patience: float) -> None:
    for node in nodes.values():
        node.send_signal(request)
        node.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + patience
    for name, node in nodes.items():
        try:
            node.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            os.killpg(node.pid, signal.SIGKILL)
            node.wait()
            _say(f"{name} did not stop within {patience:g} s, and was killed.")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main() -> None:
    children, logs, simulated, patience = json.loads(sys.argv[1])
    ending = keep([Child(**child) for child in children], Path(logs), simulated, patience)
    print(json.dumps(asdict(ending)))


if __name__ == "__main__":
    main()
