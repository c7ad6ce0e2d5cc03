"""Another package's task, found through a distribution's metadata on a temporary path."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import gymnasium
import pytest
import tomlkit

import onlooker.envs
from onlooker.cli.main import main
from onlooker.core.errors import OnlookerError
from onlooker.envs.expert import Script
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task

PACKAGE = Path(__file__).parents[2] / "examples" / "third_party_task"
BROKEN = {
    "absent": "no_such_package:Task",
    "no-task": "pathlib:Path",
    "drawer": "onlooker_stack:Stack",
}


def write_metadata(folder, name, groups):
    info = folder / f"{name.replace('-', '_')}-0.1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.1.0\n")
    lines = [
        line
        for group, points in groups.items()
        for line in (f"[{group}]", *(f"{key} = {value}" for key, value in points.items()))
    ]
    (info / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    project = tomlkit.parse((PACKAGE / "pyproject.toml").read_text())["project"]
    shutil.copy(PACKAGE / "onlooker_stack.py", tmp_path)
    write_metadata(tmp_path, project["name"], project["entry-points"])
    write_metadata(tmp_path, "broken", {"onlooker.tasks": BROKEN})
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("onlooker_stack", None)


def test_it_is_listed_beside_broken_ones_which_say_why(capsys):
    main(["list"])
    assert re.search("stack +Put a cube on a plinth", capsys.readouterr().out)
    tasks = onlooker.list_available().tasks
    assert "drawer" in tasks["drawer"]
    assert "no_such_package" in tasks["absent"] and "uninstall" in tasks["absent"]
    with pytest.raises(OnlookerError, match="no subclass of Task"):
        make_task("no-task")


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_it_registers_with_gymnasium():
    before = dict(gymnasium.registry)
    try:
        importlib.reload(onlooker.envs)
        envs = gymnasium.make_vec("onlooker/stack-v0", 2)
    finally:
        gymnasium.registry.clear()
        gymnasium.registry.update(before)
    assert envs.track_ids == ("cube", "plinth", "hand")
    assert envs.reset(seed=0)[0] in envs.observation_space


def test_its_demonstrator_succeeds():
    simulation = Simulation(make_task("stack"), 8, seed=0)
    script = Script(simulation.scene)
    simulation.task.demonstrate(simulation.scene, script)
    assert not simulation.success().any()
    for step in range(int(script.seconds.max() / simulation.period) + 1):
        simulation.step(script.command(step * simulation.period))
    assert simulation.success().all() and script.seconds.max() < simulation.task.time_limit
