"""A robot's computer has no torch, and a server may have no GL library."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HEAVY = ("torch", "torch_geometric", "mujoco", "transformers", "cv2", "av", "scipy", "matplotlib")


def modules(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(f"onlooker/{pattern}")]
    assert paths
    parts = (path.relative_to(ROOT).with_suffix("").parts for path in paths)
    return [".".join(names).removesuffix(".__init__") for names in parts]


def import_without(blocked, names):
    script = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import {', '.join(names)}"
    return subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("blocked", "patterns"),
    [
        pytest.param(
            (*HEAVY, "gymnasium", "tyro", "rich", "PIL", "jinja2", "viser"),
            ["__init__.py", "core/*.py", "runtime/*.py"],
            id="robot",
        ),
        pytest.param(
            ("torch", "mujoco", "gymnasium", "trimesh", "cv2", "av"),
            ["perception/mug/*.py", "policies/grasping/driver.py"],
            id="mugs on the robot",
        ),
        pytest.param(("torch", "cv2"), ["**/__init__.py"], id="packages"),
        pytest.param((*HEAVY, "numpy"), ["cli/*.py"], id="help"),
        pytest.param(
            ("cv2", "glfw", "OpenGL", "transformers"),
            [
                *(f"workflows/{name}.py" for name in ("teach", "train", "evaluate", "record")),
                *(f"workflows/{name}/*.py" for name in ("play", "report", "mug")),
            ],
            id="teaching without GL",
        ),
    ],
)
def test_modules_import_without(blocked, patterns):
    done = import_without(blocked, modules(*patterns))
    assert done.returncode == 0, done.stderr


def test_blocking_works():
    assert "torch" in import_without(("torch",), ["onlooker.envs.simulation"]).stderr
