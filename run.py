"""Run Onlooker from a checkout, on a machine that has only Python.

    python run.py teach drawer    any onlooker command
    python run.py check           lint and types
    python run.py test            lint, types and tests; further arguments go to pytest

The first call makes a virtual environment beside this file and installs into it.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
TESTED_TORCH = "torch==2.13.0"
STAMP = "installed-by-run.json"
CHECKS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])
# A file's tests share fixtures that train, so each file stays with one worker. The order of
# the files is set in tests/conftest.py.
PYTEST = (
    *("python", "-m", "pytest", "--numprocesses=logical", "--maxprocesses=4"),
    *("--dist=loadfile", "--no-loadscope-reorder"),
)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("MuJoCo needs Python {}.{} or newer. Run this with one.".format(*OLDEST_PYTHON))
    testing = arguments[:1] in (["test"], ["check"])
    extras = {"vision"}
    if testing:
        extras |= {"dev", "gpu", "maniskill", "sb3"}  # MuJoCo Warp is tested on its CPU device.
    if shutil.which("nvidia-smi"):
        extras.add("gpu")
    programs = prepare(own_environment(), extras)
    python = str(programs / "python")
    if not testing:
        command = [python, "-m", "onlooker", *arguments]
        if os.name == "posix":
            os.execv(python, command)  # Signals then reach the command itself.
        return subprocess.call(command)
    steps = [*CHECKS, [*PYTEST, *arguments[1:]]] if arguments[0] == "test" else CHECKS
    codes = [subprocess.call([programs / name, *rest], cwd=ROOT) for name, *rest in steps]
    failed = [" ".join(step) for step, code in zip(steps, codes, strict=True) if code]
    if failed:
        sys.exit("Failed: " + "; ".join(failed))
    return 0


def own_environment() -> Path:
    """An environment that somebody else made is never changed."""
    for folder in (ROOT / ".venv", ROOT / ".venv-run"):
        if (folder / STAMP).is_file() or not folder.exists():
            return folder
    sys.exit(f"{folder} was not made by this script. Move it away, and run this again.")


def prepare(environment: Path, extras: set[str]) -> Path:
    """Install what is missing, and return the environment's folder of programs."""
    programs, stamp = environment / ("Scripts" if os.name == "nt" else "bin"), environment / STAMP
    # An editable install points at this folder, so a moved checkout installs again too.
    recipe = os.fsencode(ROOT) + TESTED_TORCH.encode() + (ROOT / "pyproject.toml").read_bytes()
    digest = hashlib.sha256(recipe).hexdigest()
    installed = json.loads(stamp.read_text() or "{}") if stamp.exists() else {}
    if installed.get("digest") == digest and extras <= set(installed["extras"]):
        return programs

    print(f"Installing into {environment}. This takes a few minutes, once.", file=sys.stderr)
    if not installed:
        environment.mkdir(exist_ok=True)
        stamp.touch()
        set_up([sys.executable, "-m", "venv", str(environment)])
    wanted = sorted(extras | set(installed.get("extras", ())))
    install = [str(programs / "python"), "-m", "pip", "install", "--quiet"]
    set_up([*install, TESTED_TORCH, "--editable", f".[{','.join(wanted)}]"])
    stamp.write_text(json.dumps({"digest": digest, "extras": wanted}))
    return programs


def set_up(command: list[str]) -> None:
    """Standard output stays clean for --json."""
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(
            f"This failed: {' '.join(command)}\nPut right the cause above, and run this again."
        )


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
