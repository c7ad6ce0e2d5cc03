"""`doctor`: what this machine can run, and how to add the rest."""

from __future__ import annotations

import os
import platform
import subprocess
from dataclasses import dataclass
from importlib import import_module
from shutil import which

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import install_advice
from onlooker.sim2real.launching import environment

_REINSTALL = "In Onlooker's folder, run: pip install ."
_ADD_ROS = "Source ROS 2 and the workspace of the robot's driver, or run scripts/ros-env."
_SYSTEM_LIBRARIES = (
    "OpenCV needs two system libraries, even with no screen. "
    "On Debian or Ubuntu, run: sudo apt-get install libgl1 libglib2.0-0"
)

_TRAINING = ("torch", "torch_geometric", "scipy", "safetensors", "onnxscript", "onnxruntime")
_PICTURES = ("av", "PIL", "matplotlib", "jinja2")


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    needed_for: str
    detail: str
    """What was found, or what went wrong."""
    remedy: str | None


@dataclass(frozen=True)
class Diagnosis:
    machine: str
    checks: list[Check]


def doctor() -> Diagnosis:
    """Import what each command needs. Nothing is downloaded or changed."""
    checks = [
        _imports(
            "simulation", "record, eval, play", ("mujoco", "torch", "onnxruntime", "gymnasium")
        ),
        _imports("training", "teach, train, reward", (*_TRAINING, "tensorboard")),
        _imports("mugs", "train, eval and play for mug", ("trimesh", "joblib")),
        _imports("video", "import, record, reports", _PICTURES),
        _imports("datasets", "export; import of LeRobot and ManiSkill", ("pyarrow", "h5py")),
        _imports("viewer", "play in a browser", ("viser",)),
        _imports("tracking", "detect; reward and score on videos", ("cv2",)),
        _imports(
            "detector",
            "detect; reward and score on videos; generate and the G1's errands",
            ("transformers",),
            install_advice("vision"),
        ),
        _cuda(),
        _imports("gpu physics", "--device cuda", ("mujoco_warp",), install_advice("gpu")),
        _imports("maniskill", "maniskill:ID", ("mani_skill",), install_advice("maniskill")),
        _imports("sb3", "--learner", ("stable_baselines3",), install_advice("sb3")),
        _imports("bags", "deploy, replay; import of bags", ("rosbags", "yaml")),
        _ros(
            "ros", "deploy, calibrate, record --ros", ("rclpy", "sensor_msgs.msg", "std_srvs.srv")
        ),
        _ros("panda messages", "deploy panda", ("franka_msgs.action",)),
        _ros("g1 messages", "deploy g1", ("unitree_hg.msg", "unitree_api.msg")),
        _isolation(),
    ]
    return Diagnosis(describe_machine(), checks)


def describe_machine() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {os.cpu_count()} cores, Python {platform.python_version()}"


def _imports(
    name: str, needed_for: str, modules: tuple[str, ...], remedy: str = _REINSTALL
) -> Check:
    found = []
    for module in modules:
        try:
            found.append(f"{module} {getattr(import_module(module), '__version__', '')}".strip())
        except Exception as error:  # A broken installation may raise anything.
            if module == "cv2" and ".so" in str(error):
                remedy = _SYSTEM_LIBRARIES
            if "MUJOCO_GL" in os.environ and module == "mujoco" and not _is_absent(error, module):
                remedy = "Unset MUJOCO_GL: Onlooker draws without GL."
            return Check(name, False, needed_for, f"{module}: {error}", remedy)
    return Check(name, True, needed_for, ", ".join(found), None)


def _is_absent(error: Exception, module: str) -> bool:
    return isinstance(error, ModuleNotFoundError) and error.name == module


def _cuda() -> Check:
    name, needed_for = "cuda", "--device cuda"
    if not (installed := _imports(name, needed_for, ("torch",))).ok:
        return installed
    import torch

    if torch.cuda.is_available():
        return Check(name, True, needed_for, torch.cuda.get_device_name(), None)
    remedy = (
        "Install a CUDA build of PyTorch that suits the driver: https://pytorch.org/get-started"
        if which("nvidia-smi")
        else "Optional: it takes an NVIDIA GPU and its driver. Everything also runs on the CPU."
    )
    return Check(name, False, needed_for, f"{installed.detail} finds no GPU", remedy)


def _ros(name: str, needed_for: str, modules: tuple[str, ...]) -> Check:
    """Nodes run in ROS's own Python, so that one is asked."""
    try:
        python = environment.ros_python()
    except OnlookerError as error:
        return Check(name, False, needed_for, "", str(error))
    command = [str(python), "-c", f"import {', '.join(modules)}"]
    tried = subprocess.run(command, capture_output=True, text=True, check=False)
    if tried.returncode:
        cause = tried.stderr.strip().rpartition("\n")[2]
        return Check(name, False, needed_for, f"{python}: {cause}", _ADD_ROS)
    return Check(name, True, needed_for, f"{', '.join(modules)} in {python}", None)


def _isolation() -> Check:
    name, needed_for = "isolation", "--sim"
    try:
        environment.check_isolation()
    except OnlookerError as error:
        return Check(name, False, needed_for, "", str(error))
    return Check(name, True, needed_for, "a network namespace with only a loopback", None)
