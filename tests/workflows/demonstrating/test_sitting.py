"""A recorder in a process of its own, worked through its page and its terminal."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
import time
from contextlib import ExitStack
from io import BytesIO
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from PIL import Image

from onlooker.perception.store import open_episodes
from onlooker.perception.video import write_video

RECORD = """
import signal, sys
from pathlib import Path
from onlooker.workflows.demonstrating import record
signal.signal(signal.SIGINT, signal.default_int_handler)
def progress(step, fraction, note):
    if step == "preview":
        print(note.split()[-1], flush=True)
print(record(None, Path(sys.argv[1]), camera=sys.argv[2], port=0, progress=progress).episodes)
"""
fetch = build_opener(ProxyHandler({})).open


def wait(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Running:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), process.stderr.read()

    def status(self):
        return json.load(fetch(self.address + "state"))["status"]

    def press(self, key):
        fetch(self.address + key, b"").close()

    def film(self, press=None):
        (press or self.press)("r")
        wait(lambda: "Recording" in self.status() and not self.status().endswith(" 0 s."))

    def save(self, press=None):
        self.film(press)
        (press or self.press)("s")
        wait(lambda: "Saved" in self.status())


@pytest.fixture
def start(tmp_path):
    write_video(tmp_path / "stand-in.mp4", np.full((5, 48, 64, 3), (200, 0, 0), np.uint8), 30)
    command = [sys.executable, "-c", RECORD, tmp_path / "demos", tmp_path / "stand-in.mp4"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ExitStack() as stack:

        def start(stdin=subprocess.DEVNULL):
            process = stack.enter_context(subprocess.Popen(command, stdin=stdin, **pipes))
            stack.callback(process.kill)
            return Running(process)

        yield start


def test_a_kill_loses_only_the_open_episode(tmp_path, start):
    first = start()
    first.save()
    first.save()
    first.film()
    wait((tmp_path / "demos" / ".partial-episode_0002").exists)
    first.process.kill()
    first.process.wait()

    second = start()
    second.save()
    second.press("q")
    added, said = second.process.communicate(timeout=120)
    assert added == "1\n" and "left episode_0002 unfinished" in said
    episodes = open_episodes(tmp_path / "demos")
    assert [episode.name[-1] for episode in episodes] == list("012")
    assert all(len(list(episode.frames())) == len(episode.times) for episode in episodes)


def test_terminal_keys_work_and_ctrl_c_keeps_the_open_episode_aside(tmp_path, start):
    ours, theirs = pty.openpty()
    before, running = termios.tcgetattr(theirs), start(theirs)

    def press(key):  # The left arrow ends in D, which must not redo.
        os.write(ours, key.upper().encode() + b"\x1b[D")

    running.save(press)
    running.film(press)
    running.process.send_signal(signal.SIGINT)
    added, said = running.process.communicate(timeout=120)
    assert added == "1\n" and "interrupted/episode_0001-1" in said
    assert termios.tcgetattr(theirs) == before
    os.close(ours), os.close(theirs)


def test_the_picture_and_the_keys_need_the_whole_address(start):
    running = start()
    wait(lambda: "Press r" in running.status())
    assert Image.open(BytesIO(fetch(running.address + "picture").read())).getpixel((9, 9))[0] > 180
    assert b'data-key="r"' in fetch(running.address).read()
    root = running.address.rsplit("/", 2)[0]
    for path, body in (("/", None), ("/picture", None), ("/0/picture", None), ("/0/q", b"")):
        with pytest.raises(HTTPError, match="404"):
            fetch(root + path, body)
