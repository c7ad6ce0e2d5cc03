import runpy
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from onlooker.core.errors import OnlookerError

LAUNCH = Path(__file__).parents[3] / "launch"
LAUNCHES = {
    "panda_task": "panda",
    "panda_mug": "panda",
    "g1_track": "g1",
    "g1_errands": "g1",
    "record": "recording",
}


def command(name, **given):
    from onlooker.cli.main import parse

    return parse(runpy.run_path(f"{LAUNCH / name}.launch.py")["LAUNCH"].command_line(given))


@pytest.mark.parametrize("name", LAUNCHES)
def test_only_sim_false_reaches_a_real_robot(name):
    assert command(name).sim
    assert command(name, simm="false").sim
    assert not command(name, sim="False").sim
    assert command(name).params == LAUNCH / f"{name}.yaml"
    with pytest.raises(OnlookerError, match="sim is 'ture'"):
        command(name, sim="ture")


def test_arguments_become_the_commands_flags():
    g1 = command("g1_track", policy="my run", motions="a.npz 'b c.npz'", dry_run="true", seed="3")
    assert (g1.robot, g1.policy, g1.dry_run, g1.seed) == ("g1", "my run", True, 3)
    assert g1.motions == [Path("a.npz"), Path("b c.npz")]
    assert (command("panda_mug").policy, command("panda_task").policy) == ("mug", "drawer")
    record = command("record", task="drawer", episodes="2")
    assert (record.ros, record.task, record.episodes) == (True, "drawer", 2)


def test_the_parameter_files_hold_what_the_nodes_use_without_them(ros, tmp_path):
    from onlooker.sim2real.launching.description import Arguments
    from onlooker.sim2real.launching.environment import ros_parameters
    from onlooker.sim2real.launching.runner import wired
    from onlooker.sim2real.ros.settings import settings_from

    def settings(node):
        own = ros_parameters(node.parameters)
        for shared in ("lockstep", "turn_period", "waits_for", "real_time"):
            own.pop(shared, None)
        names = vars(import_module(node.module))
        return settings_from(own, names.get("Settings") or names["DepthSettings"])

    for name, package in LAUNCHES.items():
        launch = getattr(import_module(f"onlooker.sim2real.{package}.launch"), name)
        for sim in (False, True) if package == "g1" else (False,):
            plain = Arguments(tmp_path, sim, dry_run=package == "panda")
            with_file = replace(plain, params=LAUNCH / f"{name}.yaml")
            nodes = [wired(launch(each), each) for each in (plain, with_file)]
            assert nodes[0] != nodes[1]
            assert list(map(settings, nodes[0])) == list(map(settings, nodes[1])), name
