"""A test that asks for `ros` runs with real rclpy, in a process whose only network is loopback."""

import os
import socket
import subprocess

import pytest

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching import environment

INSIDE = "ONLOOKER_TEST_IS_ISOLATED"
TIME_LIMIT_SECONDS = 900

# Humble always checks the types of a message's fields, and Jazzy only when asked.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def ros_python():
    """For a test that isolates its nodes itself, as `deploy --sim` does."""
    return _ros_python_or_skip()


@pytest.fixture
def ros(tmp_path):
    assert [name for _, name in socket.if_nameindex() if name != "lo" and _is_up(name)] == []
    from tests.sim2real.harness import Harness

    with Harness(tmp_path) as harness:
        yield harness


def _is_up(interface):
    return bool(subprocess.check_output(["ip", "link", "show", interface, "up"]))


def _ros_python_or_skip():
    try:
        python = environment.ros_python()
        environment.check_isolation()
    except OnlookerError as error:
        pytest.skip(str(error))
    return python


class Isolated(pytest.Item):
    """Stands in for a test, and runs it in a pytest of its own."""

    def runtest(self):
        if self.get_closest_marker("generates_motion"):
            from onlooker.policies.motion.generation.training import check_models

            check_models(None)
        command = [*environment.isolation(), *environment.tied_to_parent(), _ros_python_or_skip()]
        command += ["-m", "pytest", "-qs", "-p", "no:cacheprovider", self.nodeid]
        if self.config.getoption("--only-gpu-skips"):
            command.append("--only-gpu-skips")
        variables = {INSIDE: "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        result = subprocess.run(
            command,
            cwd=self.config.rootpath,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIME_LIMIT_SECONDS,
        )
        if result.returncode:
            pytest.fail(result.stdout, pytrace=False)
        print(result.stdout)
        if skipped := [line for line in result.stdout.splitlines() if line.startswith("SKIPPED")]:
            pytest.skip(skipped[0])

    def reportinfo(self):
        return self.path, 0, self.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if INSIDE not in os.environ:
        for index, item in enumerate(items):
            if "ros" in getattr(item, "fixturenames", ()):
                items[index] = Isolated.from_parent(item.parent, name=item.name)
                items[index].own_markers = item.own_markers
