import mmap
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dependability import fuzzing
from tests.dependability.parsers import PARSERS, Parser

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def test_every_parser_gives_a_result_or_a_named_error_within_the_caps():
    line = [sys.executable, "-m", "benchmarks.fuzz", "--cases", "10", "--quick"]
    done = subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(PARSERS)} parsers" in done.stdout


def hoard():
    """New pages, since the heap may have that many to spare."""
    with mmap.mmap(-1, 20_000_000, mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
        pass


def hang():
    while True:
        pass


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "SIGSEGV"),
        (hang, "CPU seconds"),
        (hoard, "MB"),
    ],
)
def test_the_fuzzer_notices_each_kind_of_fault(tmp_path, monkeypatch, fault, finding):
    monkeypatch.setattr(fuzzing, "MAX_CPU_SECONDS", 0.3)
    monkeypatch.setattr(fuzzing, "MAX_MEGABYTES", 10)
    (tmp_path / "file.bin").write_bytes(b"\0")
    parser = Parser("*.bin", lambda path: path.stat().st_size or fault())
    found = fuzzing.fuzz(parser, tmp_path, 0, 0)
    (noticed,) = found.faults
    assert "empty" in noticed and finding in noticed
    assert found.opened == 2
