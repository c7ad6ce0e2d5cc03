import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import onlooker

ROOT = Path(__file__).parents[1]
FILES = ("package.xml", "setup.py", "pyproject.toml", "README.md", "LICENSE")


def files_in(folder):
    paths = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path.relative_to(folder) for path in paths if path.is_file()}


@pytest.mark.skipif(sys.platform != "linux", reason="ROS is run on Linux")
def test_colcon_builds_a_package_that_ros_can_find(tmp_path):
    source = tmp_path / "src" / "onlooker"
    for folder in ("onlooker", "launch", "resource"):
        shutil.copytree(ROOT / folder, source / folder)
    for name in FILES:
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=tmp_path, check=True)

    prefix = tmp_path / "install" / "onlooker"
    (package,) = prefix.glob("lib/python*/site-packages/onlooker")
    assert files_in(package) == files_in(source / "onlooker")
    assert files_in(prefix / "share/onlooker/launch") == files_in(ROOT / "launch")
    assert (prefix / "share/ament_index/resource_index/packages/onlooker").is_file()
    version = ElementTree.parse(prefix / "share/onlooker/package.xml").findtext("version")
    assert version == onlooker.__version__
    script = '. install/setup.sh; echo "$AMENT_PREFIX_PATH"; onlooker --version; which onlooker'
    printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True)
    assert printed.startswith(str(prefix))
    assert printed.splitlines()[1:] == [f"onlooker {version}", str(prefix / "bin" / "onlooker")]
