import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching import environment, runner
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.runner import run_launch

ROOT = Path(__file__).parents[3]
TOY, SLEEPER = "tests.sim2real.ros.toy_nodes", "tests.sim2real.launching.sleeper"
ROLES = ["policy", "helper", "supervisor", "robot", "logger"]
CALLER = f"""
import pathlib, sys
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.runner import run_launch
nodes = [Process(role, {SLEEPER!r}, role) for role in sys.argv[2:]]
print(run_launch(nodes, Arguments(pathlib.Path(sys.argv[1]))).interrupted)
"""


class Journal:
    def __init__(self, path):
        self.path = path
        path.touch()

    def events(self):
        return [line for line in self.path.read_text().splitlines() if "started" not in line]

    def pids(self):
        lines = [line.split() for line in self.path.read_text().splitlines()]
        return {words[0]: int(words[2]) for words in lines if words[1] == "started"}

    def alive(self):
        return [name for name, pid in self.pids().items() if command_line(pid)]


def command_line(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def in_order(request, roles=ROLES):
    return [f"{role} {event}" for role in roles for event in (request, "closed")]


@pytest.fixture
def journal(tmp_path, monkeypatch, ros_python):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("JOURNAL", str(tmp_path / "journal"))
    return Journal(tmp_path / "journal")


@pytest.fixture
def caller(tmp_path, journal, request):
    """A program that runs a launch, as a terminal's foreground job."""
    roles = sorted(getattr(request, "param", ROLES))
    with subprocess.Popen(
        [*environment.isolation(), sys.executable, "-c", CALLER, tmp_path, *roles],
        env=os.environ | {environment.PYTHON_VARIABLE: sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_until(lambda: len(journal.pids()) == len(roles))
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("send", "number", "passed_on"),
    [
        pytest.param(os.killpg, signal.SIGINT, "SIGINT", id="Ctrl-C"),
        pytest.param(os.killpg, signal.SIGTSTP, "SIGTERM", id="Ctrl-Z"),
        pytest.param(os.kill, signal.SIGTERM, "SIGTERM", id="SIGTERM"),
    ],
)
def test_a_signal_stops_the_nodes_one_role_after_the_other(
    caller, journal, send, number, passed_on
):
    send(caller.pid, number)
    wait_until(journal.events)
    send(caller.pid, number)  # Impatience does not cut the safe state short.
    printed, logged = caller.communicate(timeout=120)
    assert (printed, journal.alive()) == ("True\n", [])
    assert journal.events() == in_order(passed_on)
    assert f"Stopping: {number.name}" in logged


def test_the_order_holds_when_the_caller_is_killed(caller, journal):
    caller.kill()
    wait_until(lambda: not journal.alive())
    assert journal.events() == in_order("SIGTERM")


def test_every_node_is_asked_to_stop_when_the_whole_job_is_killed(caller, journal):
    os.killpg(caller.pid, signal.SIGKILL)
    wait_until(lambda: not journal.alive())
    assert sorted(journal.events()) == sorted(in_order("SIGTERM"))


def test_a_death_stops_the_rest_and_is_reported(caller, journal):
    os.kill(journal.pids()["policy"], signal.SIGKILL)
    _, logged = caller.communicate(timeout=120)
    assert "The node policy died of signal 9" in logged
    assert journal.events() == in_order("SIGTERM", ROLES[1:])


@pytest.mark.parametrize("caller", [["policy", "helper", "supervisor"]], indirect=True)
@pytest.mark.parametrize(
    ("victim", "number", "left", "stopped"),
    [
        ("helper", signal.SIGKILL, ["supervisor"], ["policy"]),
        ("policy", signal.SIGTERM, ["helper", "supervisor"], ["policy"]),
        ("supervisor", signal.SIGKILL, ["helper", "policy"], []),
    ],
)
def test_a_real_robot_is_held_until_the_operator_lets_it_go(
    caller, journal, victim, number, left, stopped
):
    os.kill(journal.pids()[victim], number)
    assert any("then press Ctrl-C" in line for line in caller.stderr)
    time.sleep(0.5)
    assert (journal.events(), sorted(journal.alive())) == (in_order("SIGTERM", stopped), left)
    os.killpg(caller.pid, signal.SIGINT)
    assert (f"The node {victim} died" in caller.stderr.read()) == (number == signal.SIGKILL)
    assert journal.events()[2 * len(stopped) :] == in_order("SIGINT", sorted(left, key=ROLES.index))


def test_a_simulated_robot_shares_a_loopback_with_its_nodes_and_nothing_else(caller, journal):
    pids = journal.pids().values()
    (network,) = {Path(f"/proc/{pid}/ns/net").readlink() for pid in pids}
    assert network != Path(f"/proc/{caller.pid}/ns/net").readlink()
    way_in = caller.stderr.readline().partition(": ")[2].removesuffix(" COMMAND\n").split()
    links = subprocess.check_output([*way_in, "ip", "-brief", "link", "show", "up"], text=True)
    assert [line.split()[0] for line in links.splitlines()] == ["lo"]
    memory = Path(f"/proc/{min(pids)}/root/dev/shm")
    assert memory.stat().st_dev != Path(f"/proc/{caller.pid}/root/dev/shm").stat().st_dev


def test_no_rehearsal_starts_without_isolation(tmp_path, journal, monkeypatch):
    (tmp_path / "unshare").write_text("#!/bin/sh\necho not permitted >&2; exit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(OnlookerError, match=r"network of its own.*not permitted"):
        run_launch([Process("policy", SLEEPER)], Arguments(tmp_path, sim=True))
    assert not journal.pids()


def test_a_node_that_will_not_stop_is_killed(tmp_path, journal, monkeypatch):
    monkeypatch.setattr(runner, "_SIMULATED_PATIENCE_SECONDS", 3)
    with pytest.raises(OnlookerError, match="stubborn died of signal 9"):
        run_launch([Process("stubborn", SLEEPER)], Arguments(tmp_path, sim=True), journal.pids)
    assert (journal.events(), journal.alive()) == (["stubborn SIGTERM"], [])


def test_real_nodes_run_in_lockstep_until_the_robot_finishes(tmp_path, journal, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")  # As Unitree's setup does.
    params = tmp_path / "params.yaml"
    params.write_text("camera: {ros__parameters: {ticks: 5}}")
    noted = {"journal": journal.path}
    nodes = [
        Process("camera", TOY, "robot", noted | {"ticks": 10**6}),
        # With the clock gone, it cannot brake, and must not wait for it.
        Process("relay", TOY, "policy", noted | {"braking_seconds": 1.0}),
    ]
    assert not run_launch(nodes, Arguments(tmp_path, sim=True, params=params)).interrupted
    assert journal.events() == ["camera ticked", "camera closed", "relay stopping", "relay closed"]


def test_a_missing_message_package_is_named(tmp_path, journal, monkeypatch):
    (tmp_path / "needy.py").write_text("import acme_msgs")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(OnlookerError, match=r"No module named 'acme_msgs'. Run `onlooker doctor`"):
        run_launch([Process("policy", "needy")], Arguments(tmp_path, sim=True))


def test_a_refusal_reaches_the_caller_in_the_nodes_own_words(tmp_path, journal):
    nodes = [Process("relay", TOY, parameters={"braking_seconds": "long"})]
    with pytest.raises(OnlookerError, match=r"relay .* braking_seconds is 'long'"):
        run_launch(nodes, Arguments(tmp_path, sim=True))
