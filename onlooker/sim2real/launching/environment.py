"""Where ROS is, and how to run it cut off from every robot."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching.description import Process

CHECKOUT = Path(__file__).resolve().parents[3]
PYTHON_VARIABLE = "ONLOOKER_ROS_PYTHON"
# Fast DDS also talks through /dev/shm, so a private one belongs to the isolation.
_ONLY_LOOPBACK = 'ip link set lo up multicast on && mount -t tmpfs tmpfs /dev/shm && exec "$@"'
_NETWORK_SETTINGS = (
    "CYCLONEDDS_URI",
    "ROS_DISCOVERY_SERVER",
    "ROS_DOMAIN_ID",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)


def ros_python() -> Path:
    """The Python that the user named, else this one if it has rclpy, else the script's."""
    if named := os.environ.get(PYTHON_VARIABLE):
        if not shutil.which(named):
            raise OnlookerError(
                f"{PYTHON_VARIABLE} names {named}, which is no program. Correct it, or unset it."
            )
        return Path(named)
    if find_spec("rclpy"):
        return Path(sys.executable)
    made = CHECKOUT / ".venv-ros"
    if any(made.glob("lib/python*/site-packages/with_onlooker.pth")):
        return made / "bin" / "python"
    raise OnlookerError(
        f"ROS 2 was not found. In Onlooker's checkout, run `scripts/ros-env {sys.prefix}`. Or "
        f"source your own ROS 2, or set {PYTHON_VARIABLE} to a Python that has rclpy and Onlooker."
    )


def isolation() -> list[str]:
    """The start of a command whose only network is a loopback of its own."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    # Unitree's SDK hears nothing when discovery is held to LOCALHOST.
    variables = [
        *(f"--unset={name}" for name in _NETWORK_SETTINGS),
        "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET",
        "RMW_IMPLEMENTATION=rmw_fastrtps_cpp",  # Lockstep rests on this profile.
        f"FASTRTPS_DEFAULT_PROFILES_FILE={Path(__file__).with_name('fastdds.xml')}",
    ]
    return ["env", *variables, "unshare", *as_root, "-n", "-m", "sh", "-c", _ONLY_LOOPBACK, "sh"]


def way_into_isolation(pid: int) -> str:
    """The start of a command that joins the network of the isolated process `pid`."""
    as_root = "" if os.geteuid() == 0 else " --user --preserve-credentials"
    return f"nsenter --target {pid}{as_root} --net --mount --wd env -u ROS_DOMAIN_ID"


def check_isolation() -> None:
    if sys.platform != "linux":
        raise OnlookerError("A simulated robot needs Linux's network namespaces. Run it on Linux.")
    trial = subprocess.run([*isolation(), "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        raise OnlookerError(
            "A simulated robot runs only in a network of its own, where no real one can hear it, "
            f"and none could be made ({trial.stderr.strip()}). Install iproute2 and util-linux, "
            "and allow user namespaces or run as root. A container needs --privileged."
        )


def ros_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """ROS has no null and no empty list, and a list holds one type."""
    plain = json.loads(json.dumps(dict(parameters), default=os.fspath))
    return {
        name: [float(each) for each in value] if _mixes_numbers(value) else value
        for name, value in plain.items()
        if value not in (None, [])
    }


def _mixes_numbers(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {int, float}


def node_command(python: Path, process: Process) -> list[str]:
    """The node gets SIGTERM if the thread that started it dies."""
    command = [*tied_to_parent(), str(python), "-m", process.module, "--ros-args"]
    for old, new in {"__node": process.name, **process.remaps}.items():
        command += ["-r", f"{old}:={new}"]
    for name, value in ros_parameters(process.parameters).items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return command


def tied_to_parent() -> list[str]:
    return ["setpriv", "--pdeathsig", "TERM"]
