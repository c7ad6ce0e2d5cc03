"""run.py's decisions. CI runs it for real."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def checkout(tmp_path):
    for name in ("run.py", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[2] / name, tmp_path)
    return tmp_path


@pytest.fixture
def prepare(checkout, monkeypatch):
    """Returns the commands that preparing the environment ran."""
    script = runpy.run_path(str(checkout / "run.py"))

    def prepare(*extras, code=0):
        calls = []
        monkeypatch.setattr(subprocess, "call", lambda command, **_: calls.append(command) or code)
        script["prepare"](script["own_environment"](), set(extras))
        return calls

    return prepare


def test_it_installs_again_only_when_something_changed(checkout, prepare):
    assert [call[2] for call in prepare("vision")] == ["venv", "pip"]
    assert prepare("vision") == []
    assert [call[-1] for call in prepare("dev")] == [".[dev,vision]"]
    assert prepare("vision") == []
    (checkout / "pyproject.toml").write_text("changed")
    assert [call[-1] for call in prepare("vision")] == [".[dev,vision]"]


def test_a_failed_set_up_is_tried_again_in_the_same_place(checkout, prepare):
    with pytest.raises(SystemExit, match="This failed"):
        prepare("vision", code=1)
    assert prepare("vision")[0][-2:] == ["venv", str(checkout / ".venv")]


def test_somebody_elses_environment_is_left_alone(checkout, prepare):
    (checkout / ".venv").mkdir()
    assert prepare("vision")[0][-1] == str(checkout / ".venv-run")
    assert not list((checkout / ".venv").iterdir())
