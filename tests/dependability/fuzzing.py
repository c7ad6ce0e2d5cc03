"""Feeds a parser spoilt files in a forked process, which a crash, a hang or a glut may end."""

import faulthandler
import logging
import os
import random
import resource
import signal
import time
import traceback
import warnings
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

from onlooker.core.errors import OnlookerError
from tests.dependability.spoiling import extremes, spoilt

MAX_CPU_SECONDS = 5
MAX_MEGABYTES = 256
_OVERSIZED = 2**29


@dataclass
class Findings:
    opened: int = 0
    refused: int = 0
    slowest: float = 0.0
    """CPU seconds."""
    faults: list[str] = field(default_factory=list)


def fuzz(parser, folder, count, seed, quick=False):
    """Each sample as it is, one of each suffix at its extremes, and `count` spoilt at random."""
    files = sorted(filter(Path.is_file, folder.glob(parser.spoil)))
    samples = {path: path.read_bytes() for path in files}
    findings, done = Findings(), 0
    while True:
        receiver, sender = get_context("fork").Pipe(duplex=False)
        cases = _cases(samples, parser.is_file, count, seed, quick)
        child = get_context("fork").Process(
            target=_feed, args=(parser, folder, samples, cases, done, sender)
        )
        child.start()
        sender.close()
        case = None
        for kind, value in _received(receiver):
            if kind == "case":
                case, done = value, done + 1
            elif kind == "fault":
                findings.faults.append(f"{case}: {value}")
            else:
                setattr(findings, kind, getattr(findings, kind) + 1)
                findings.slowest = max(findings.slowest, value)
        child.join()
        for path, content in samples.items():
            path.write_bytes(content)
        if child.exitcode == 0:
            return findings
        if case is None:
            raise RuntimeError(f"the cases for {parser.spoil} cannot be made")
        if child.exitcode < 0:
            cause = signal.Signals(-child.exitcode)
            late = f"over {MAX_CPU_SECONDS} CPU seconds"
            findings.faults.append(f"{case}: {late if cause == signal.SIGPROF else cause.name}")


def _received(receiver):
    try:
        while True:
            yield receiver.recv()
    except EOFError:
        return


def _cases(samples, is_file, count, seed, quick):
    """A path, what was done to it, its content, and a size to pad it to."""
    for path, content in samples.items():
        yield path, "as it is", content, 0
    for path in {path.suffix: path for path in samples}.values():
        yield from ((path, *case, 0) for case in extremes(samples[path], path.suffix, quick))
        if is_file:
            yield path, "oversized", samples[path], _OVERSIZED
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        path = rng.choice(list(samples))
        way, content = spoilt(samples[path], path.suffix, rng)
        yield path, f"case {number}, {way}", content, 0


def _feed(parser, folder, samples, cases, skipped, sender):
    os.chdir(folder.parent)  # MuJoCo leaves a log.
    logging.disable()
    warnings.simplefilter("ignore")
    faulthandler.disable()
    # A runaway must meet this wall before it troubles the machine.
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**31,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number, (path, label, content, size) in enumerate(cases):
        if number < skipped:
            continue
        sender.send(("case", f"{path.relative_to(folder)}, {label}"))
        path.write_bytes(content)
        os.truncate(path, size or len(content))
        kind, value = _outcome(parser, path, must_open=label == "as it is")
        sender.send((kind, value))
        path.write_bytes(samples[path])


def _outcome(parser, path, must_open):
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of memory.
    before, began = _peak_megabytes(), time.process_time()
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        parser.read(path)
        outcome = "opened", time.process_time() - began
    except OnlookerError as error:
        outcome = ("fault", str(error)) if must_open else ("refused", time.process_time() - began)
    except BaseException as error:  # Rust's panics are no Exception.
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "onlooker/" in f.filename]
        place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "the test"
        outcome = "fault", f"{type(error).__name__} in {place} ({str(error)[:80]})"
    signal.setitimer(signal.ITIMER_PROF, 0)
    if (grown := _peak_megabytes() - before) > MAX_MEGABYTES:
        return "fault", f"took {grown:.0f} MB"
    return outcome


def _peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000
