"""A robot's computer has ROS, what requirements-robot.txt lists, and nothing else."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib

ROOT = Path(__file__).parents[2]
MODULE_OF = {"opencv-python": "cv2", "pillow": "PIL", "pyyaml": "yaml", "warp-lang": "warp"}
CONTROL = ["g1.policy_node", "g1.supervisor_node", "panda.policy_node", "panda.supervisor_node"]
OTHERS = [
    *("seeing.graph_node", "seeing.mug_node", "seeing.monitor_node"),
    *("recording.logger", "recording.keys", "launching.keeper", "launching.launch_file"),
    *("g1.launch", "panda.launch"),
]
# SciPy would mistake a None in sys.modules for torch.
BLOCKER = """
import sys
class Blocker:
    def find_spec(name, *_):
        if name in blocked:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Blocker)
"""


def modules_of(requirements):
    names = [match[0] for line in requirements if (match := re.match(r"[\w-]+", line))]
    return {MODULE_OF.get(name, name.replace("-", "_")) for name in names}


def absent():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    everything = modules_of([*project["dependencies"], *extras["gpu"], *extras["vision"]])
    return everything - modules_of((ROOT / "requirements-robot.txt").read_text().splitlines())


def import_without(python, blocked, names):
    script = f"{BLOCKER}\nblocked = {blocked}\nimport {', '.join(names)}"
    done = subprocess.run([python, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def within_sim2real(names):
    return [f"onlooker.sim2real.{name}" for name in names]


def test_control_and_safety_need_no_torch_simulator_or_scipy(ros_python):
    assert {"torch", "mujoco", "cv2"} <= absent()
    import_without(ros_python, absent() | {"scipy", "PIL", "rosbags"}, within_sim2real(CONTROL))


def test_the_short_list_is_enough_to_deploy(ros_python):
    command = ["onlooker.cli.main", "onlooker.workflows.deploy"]
    import_without(ros_python, absent(), [*within_sim2real(OTHERS), *command])


def test_blocking_works():
    with pytest.raises(AssertionError, match="gymnasium"):
        import_without(sys.executable, absent(), ["onlooker.envs"])


def test_the_source_is_python_3_10():
    for path in [*ROOT.glob("onlooker/**/*.py"), *ROOT.glob("launch/*.py")]:
        ast.parse(path.read_bytes(), path, feature_version=(3, 10))
