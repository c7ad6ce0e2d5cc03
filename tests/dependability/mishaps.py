"""Runs a command in a forked process, and lets something befall it at its Nth change to a folder.

The system itself does the harm, so libraries written in C meet it too. A limit on the size of files
stands for the full disk, and with its signal left on, kills the process in the middle of a write.
"""

import errno
import hashlib
import json
import os
import resource
import shutil
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import pyarrow.parquet as pq
import tomllib
from PIL import Image
from safetensors.numpy import load_file

from onlooker.cli.main import BAD_INPUT, main
from onlooker.core.files import folder_contents
from onlooker.perception.store import stored_episodes
from onlooker.perception.video import read_video

KINDS = ("kill", "full disk", "rival")
_CHANGES = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
_HANG_SECONDS = 900
# They hold times or the folder's name, or are rewritten as the work goes on.
_VARYING = ("cost.json", "training.json", "checkpoint.safetensors", "report.html")


class Command(NamedTuple):
    line: str
    """Its words, for a folder that holds the inputs as `in`. It writes to `out`."""
    again: str = ""
    """What is added to carry on."""
    prepare: Callable[[Path], object] = lambda out: None
    timed: tuple[str, ...] = ()
    """Files that depend on a time budget."""


class Ending(NamedTuple):
    code: int
    said: str
    changes: int


def run(words, folder, moment=None, kind=None, room=0):
    """`room` is how large a file may grow from the `moment` on. Without any, a kill is at once."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            for stream in (1, 2):
                os.dup2(writer, stream)
            os._exit(_suffer(words, folder, moment, kind, room))
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as output:
        said = output.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    said, _, count = said.partition("\0")
    return Ending(code, said, int(count or 0))


def _suffer(words, folder, moment, kind, room):
    os.chdir(folder)
    signal.alarm(_HANG_SECONDS)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kind == "kill" else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    changes, pid, rivals = 0, os.getpid(), []

    def watch(event, arguments):
        nonlocal changes
        if event not in _CHANGES or os.getpid() != pid or isinstance(arguments[0], int):
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if not path.is_relative_to(folder) or (event == "os.mkdir" and path.exists()):
            return
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        changes += 1
        if changes == moment and kind == "rival":
            rivals.append(run(words, folder))
        elif changes == moment and kind == "kill" and not room:
            os.kill(pid, signal.SIGKILL)
        elif changes == moment:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        if kind == "full disk" and changes >= moment and event == "os.mkdir":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    sys.addaudithook(watch)
    code = main(words)
    print(*(rival.said for rival in rivals), f"\0{changes}", flush=True)
    codes = {code, *(rival.code for rival in rivals)}
    return min(codes) if codes <= {0, BAD_INPUT} else 1


def reset(command, folder):
    for path in folder.iterdir():
        if path.name != "in":
            shutil.rmtree(path)
    command.prepare(folder / "out")


def faults_after(command, folder, unbroken, moment, kind, room):
    """Whether the mishap struck, and what is wrong. `unbroken` is a whole run's `digests`."""
    reset(command, folder)
    out, words = folder / "out", command.line.split()
    ending, faults = run(words, folder, moment, kind, room), []
    fitting = {"kill": (0, -signal.SIGKILL, -signal.SIGXFSZ), "rival": (0,)}.get(
        kind, (0, BAD_INPUT)
    )
    is_clear = ending.code != BAD_INPUT or "no room on the disk" in ending.said
    if ending.code not in fitting or not is_clear or "Traceback" in ending.said:
        faults.append(f"it ends with {ending.code}: {ending.said[-1500:]}")
    faults += half_written(out)
    finished = digests(command, out)
    if ending.code != 0:
        again = run(words + command.again.split() * out.exists(), folder)
        # A command that cannot be resumed may have died with nothing left to do.
        if again.code != 0 and (command.again or finished != unbroken):
            faults.append(f"it does not carry on: {again.said[-1500:]}")
        faults += half_written(out)
    final = digests(command, out)
    # Episodes are added under new numbers.
    if lost := [name for name, _ in _by_name(unbroken) - _by_name(final)]:
        faults.append(f"unlike an unbroken run's, or missing: {lost}")
    if lost := [path for path in finished.keys() & unbroken.keys() if path not in final]:
        faults.append(f"finished, and then lost: {lost}")
    return ending.code != 0 or kind == "rival", faults


def _by_name(found):
    return Counter((Path(path).name, digest) for path, digest in found.items())


def digests(command, out):
    return {
        str(path.relative_to(out)): None
        if path.name in _VARYING + command.timed
        else hashlib.sha256(path.read_bytes()).hexdigest()
        for path in _shown_files(out)
    }


def _shown_files(folder):
    for path in folder_contents(folder):
        if path.is_file():
            yield path
        elif path.name not in ("interrupted", "tensorboard"):
            yield from _shown_files(path)


_OPENERS = {
    ".html": lambda path: path.read_text().rindex("</html>"),
    ".json": lambda path: json.loads(path.read_bytes()),
    ".md": lambda path: path.read_text().rindex("|\n"),
    ".mp4": lambda path: list(read_video(path)),
    ".npz": lambda path: dict(np.load(path)),
    ".onnx": onnx.checker.check_model,
    ".parquet": lambda path: pq.ParquetFile(path).read(use_threads=False),
    ".png": lambda path: Image.open(path).load(),
    ".safetensors": load_file,
    ".toml": lambda path: tomllib.loads(path.read_text()).popitem(),
}


def half_written(out):
    """Files and episodes in plain sight that are not whole."""
    checks = [(path, _OPENERS[path.suffix]) for path in _shown_files(out)]
    faults = []
    for path, check in [*checks, (out, _whole_episodes), (out / "demos", _whole_episodes)]:
        try:
            check(path)
        except Exception as error:
            faults.append(f"{path.name} is half written ({error})")
    return faults


def _whole_episodes(folder):
    episodes = stored_episodes(folder)
    assert len(episodes) == len(list(folder.glob("episode_*"))), "one has no description"
    for episode in episodes:
        assert episode.has_video == (episode.path / "video.mp4").exists(), "no video"
        assert episode.has_video or episode.graph(), "no graphs"
        if episode.has_depth:
            episode.depth(len(episode.times) - 1)
