import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import MISSING, fields
from inspect import Parameter, signature
from pathlib import Path

import numpy as np
import pytest

import onlooker
from onlooker.cli.main import COMMANDS, main, parse
from onlooker.perception.video import write_video

ROOT = Path(__file__).parents[2]


def command_line(*arguments, before=""):
    script = f"{before}\nimport runpy; runpy.run_module('onlooker', run_name='__main__')"
    return [sys.executable, "-c", script, *map(str, arguments)]


def run(*arguments, before=""):
    line = command_line(*arguments, before=before)
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True, check=False)


def with_teach(body):
    """A preamble that gives `teach` another body, so that the command line is tested alone."""
    return f"""
import ctypes, dataclasses, os, pathlib, sys, time, types
@dataclasses.dataclass
class Result:
    policy: pathlib.Path
    seconds: float
def teach(task, progress, **_):
    {body}
sys.modules["onlooker.workflows.teach"] = types.SimpleNamespace(teach=teach)
"""


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_function_take_the_same_arguments(name):
    flags, function, _ = COMMANDS[name]
    of_flags = {
        f.name: Parameter.empty if f.default is MISSING else f.default for f in fields(flags)
    }
    of_function = {p.name: p.default for p in signature(function).parameters.values()}
    assert of_flags.pop("json") is False
    of_function.pop("progress", None)
    if name == "record":  # Python's `out` follows it, and has no default.
        of_function["task"] = None
    assert of_flags == of_function


def test_the_package_exports_exactly_the_commands_and_their_error():
    functions = {entry.function.__name__ for entry in COMMANDS.values()}
    assert set(onlooker.__all__) == {*functions, "OnlookerError"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_names_every_flag(name):
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    section = re.split(r"\n## ", reference.split(f"\n## {name}\n")[1])[0]
    flags = [f for f in fields(COMMANDS[name].flags) if "Positional" not in repr(f.type)]
    missing = {f"--{flag.name.replace('_', '-')}" for flag in flags} - set(
        re.findall(r"--[a-z-]+", section)
    )
    assert missing == {"--json"}


def test_positionals_and_flags_come_in_any_order():
    teach = parse(["teach", "--num-envs", "32", "--resume", "drawer", "--minutes", "1.5"])
    assert (teach.task, teach.num_envs, teach.resume, teach.minutes) == ("drawer", 32, True, 1.5)
    assert parse(["teach", "--demos", "shown"]).task is None
    reward = parse(["reward", "a.mp4", "b.mp4", "--objects", "red cup,plate", "--out", "run"])
    assert (reward.paths, reward.objects) == ([Path("a.mp4"), Path("b.mp4")], "red cup,plate")
    assert parse(["eval", "./drawer"]).policy == "./drawer"


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"onlooker {onlooker.__version__}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "teach"),
        ("teach drawer --device tpu", "cuda"),
        ("record drawer", "--out"),
        ("record [bold]door --out new", "'[bold]door'. Choose one of: drawer"),
        ("record drawer --out new --seed -1", "--seed"),
        ("record --out new", "Name a task"),
        ("record drawer --out new --sim", "goes with --ros"),
        ("deploy g1 drawer --sim", "for the panda and not for the g1"),
        ("deploy panda track --sim", "for the g1 and not for the panda"),
        ("deploy panda drawer --sim --episodes -1", "--episodes"),
        ("deploy panda drawer --sim --mugs a.stl", "--mugs is for"),
        ("deploy panda mug --sim --motions a.npz", "--motions is for"),
        ("import --out new", "No input"),
        ("import [/red]\x1b[2J.mp4 --out new", "[/red]?[2J.mp4"),
        ("detect nowhere --objects cup", "nowhere does not exist"),
        ("score nowhere a.mp4", "nowhere does not exist"),
        ("eval nothing", "no policy 'nothing'"),
        ("play nothing --episodes 0", "--episodes"),
        ("teach", "Name a task"),
        ("train drawer --reward nowhere", "nowhere holds no reward"),
    ],
)
def test_bad_input_exits_2_with_the_cause(line, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert printed.out == ""
    assert not list(tmp_path.iterdir())


def test_import_prints_json_and_its_progress_apart(tmp_path):
    write_video(tmp_path / "[b]é.mp4", np.zeros((10, 48, 64, 3), np.uint8), 5)
    done = run("import", tmp_path / "[b]é.mp4", "--out", tmp_path / "demos", "--json")
    (episode,) = json.loads(done.stdout)["episodes"]
    assert [episode[key] for key in ("frames", "seconds", "width", "height")] == [10, 2, 64, 48]
    assert "import 100%" in done.stderr


def test_eval_summarises(lowering_policy, capsys):
    assert main(["eval", str(lowering_policy.parent), "--episodes", "4"]) == 0
    assert "Success: 0.0% of 4 episodes (95% interval 0.0% to 49.0%)" in capsys.readouterr().out


def test_list_names_the_tasks(capsys):
    assert main(["list"]) == 0
    assert "Open a drawer" in capsys.readouterr().out


@pytest.mark.skipif(os.name != "posix", reason="calls the C library")
def test_json_is_alone_on_standard_output_whoever_prints():
    noisy = (
        "print('from Python'); os.system('echo from a child'); ctypes.CDLL(None).puts(b'from C'); "
        "return Result(pathlib.Path('a'), float('nan'))"
    )
    done = run("teach", "drawer", "--json", before=with_teach(noisy))
    assert json.loads(done.stdout) == {"policy": "a", "seconds": None}
    assert all(f"from {who}" in done.stderr for who in ("Python", "a child", "C"))


@pytest.mark.parametrize("line", ["import missing.mp4 --out new --json", "import --json"])
def test_an_error_is_json_too(line):
    done = run(*line.split())
    assert (done.returncode, list(json.loads(done.stdout))) == (2, ["error"])
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_exits_130_and_says_how_to_resume():
    # A shell starts background jobs with SIGINT ignored.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    waiting = with_teach("progress('train', 0, ''); time.sleep(60)") + listening
    line = command_line("teach", "drawer", before=waiting)
    with subprocess.Popen(line, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("train")
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert rest == "Interrupted. To carry on, run the same command with --resume.\n"


def test_doctor_names_the_remedy_for_what_is_missing(monkeypatch, tmp_path, capsys):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cv2", raising=False)
    for module in ("transformers", "mujoco_warp"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("ONLOOKER_ROS_PYTHON", "false")
    checks = {check.name: check for check in onlooker.doctor().checks}
    assert (checks["simulation"].ok, checks["simulation"].remedy) == (True, None)
    assert "apt-get install libgl1" in checks["tracking"].remedy
    assert ".[vision]" in checks["detector"].remedy
    assert "scripts/ros-env" in checks["g1 messages"].remedy
    assert main(["doctor"]) == 0
    assert "NO   gpu physics" in capsys.readouterr().out


def test_a_missing_library_points_to_doctor():
    done = run("detect", "a", "--objects", "b", before="import sys; sys.modules['cv2'] = None")
    assert done.returncode == 2
    assert "onlooker doctor" in done.stderr
