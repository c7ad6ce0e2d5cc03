"""The wheel, in a new environment that has its requirements, no extra and no checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
FILES = ("package.xml", "setup.py", "pyproject.toml", "README.md", "LICENSE")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="libraries are lent by symbolic links")


def files_in(folder):
    paths = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path.relative_to(folder) for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    source, prefix = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("environment")
    for folder in ("onlooker", "launch", "resource"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for name in FILES:
        shutil.copy(ROOT / name, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "."], cwd=source, check=True)
    venv.create(prefix, symlinks=True)
    install = ["--python", prefix / "bin/python", "install", *offline, "--no-compile"]
    subprocess.run([*pip, *install, *source.glob("*.whl")], env=bare(), check=True)
    (installed,) = site_packages(prefix).glob("onlooker-*.dist-info")
    lend_requirements(Distribution.at(installed), {""}, site_packages(prefix), set())
    return prefix


def bare():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))


def lend_requirements(package, extras, site, seen):
    """Installing them would take minutes, so they are linked from the tests' own environment."""
    for needed in map(Requirement, package.requires or ()):
        applies = not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in extras)
        if applies and (key := (needed.name, *needed.extras)) not in seen:
            seen.add(key)
            library = distribution(needed.name)
            lines = library.read_text("RECORD").splitlines()
            for top in {line.split(",")[0].split("/")[0] for line in lines} - {"..", "__pycache__"}:
                if not (site / top).is_symlink():
                    (site / top).symlink_to(library.locate_file(top))
            lend_requirements(library, {"", *needed.extras}, site, seen)


@pytest.fixture
def onlooker(prefix, tmp_path):
    def run(arguments, code=0):
        command = [prefix / "bin/onlooker", *arguments.split(), "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=bare(), capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    return run


def test_every_file_of_the_package_and_every_launch_file_is_installed(prefix):
    assert files_in(site_packages(prefix) / "onlooker") == files_in(ROOT / "onlooker")
    assert files_in(prefix / "share/onlooker/launch") == files_in(ROOT / "launch")


def test_it_teaches(onlooker):
    taught = onlooker("teach umbrella --demonstrations 3 --steps 1 --num-envs 16 --episodes 1")
    assert (taught["stages"], taught["steps"], taught["episodes"]) == (1, 256, 1)


def test_it_evaluates_and_plays_bundled_policies(onlooker, tmp_path):
    assert onlooker("eval drawer --episodes 1")["success_rate"] == 1
    assert onlooker("play mug --video mug.mp4")["successes"] == 1
    assert (tmp_path / "mug.mp4").stat().st_size > 10_000


def test_an_extra_is_absent_and_its_command_is_given(onlooker):
    refusal = onlooker("teach drawer --learner sb3-ppo", code=2)["error"]
    assert 'pip install "stable-baselines3' in refusal
