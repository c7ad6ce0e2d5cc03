"""The `onlooker` command: parse, call the Python function, print, and choose the exit code."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from inspect import signature
from typing import Any, NamedTuple

import tyro

import onlooker
from onlooker.cli import flags, summaries, torchrun
from onlooker.cli.output import JsonOutput, say
from onlooker.cli.progress import shown_progress
from onlooker.core.errors import OnlookerError
from onlooker.core.files import is_out_of_room

BAD_INPUT = 2
INTERRUPTED = 130


class Entry(NamedTuple):
    flags: type[flags.Command]
    function: Callable[..., Any]
    summary: Callable[[Any], list[str]]


COMMANDS = {
    "teach": Entry(flags.Teach, onlooker.teach, summaries.training),
    "train": Entry(flags.Train, onlooker.train, summaries.training),
    "eval": Entry(flags.Evaluate, onlooker.evaluate, summaries.evaluation),
    "play": Entry(flags.Play, onlooker.play, summaries.play),
    "record": Entry(flags.Record, onlooker.record, summaries.record),
    "marker": Entry(flags.Marker, onlooker.marker, summaries.marker),
    "import": Entry(flags.Import, onlooker.import_demonstrations, summaries.imported),
    "export": Entry(flags.Export, onlooker.export, summaries.exported),
    "detect": Entry(flags.Detect, onlooker.detect, summaries.detection),
    "reward": Entry(flags.Reward, onlooker.reward, summaries.reward),
    "score": Entry(flags.Score, onlooker.score, summaries.score),
    "segment": Entry(flags.Segment, onlooker.segment, summaries.segmented),
    "retarget": Entry(flags.Retarget, onlooker.retarget, summaries.retargeted),
    "generate": Entry(flags.Generate, onlooker.generate, summaries.generated),
    "deploy": Entry(flags.Deploy, onlooker.deploy, summaries.deployment),
    "calibrate": Entry(flags.Calibrate, onlooker.calibrate, summaries.calibration),
    "replay": Entry(flags.Replay, onlooker.replay, summaries.replayed),
    "bench": Entry(flags.Bench, onlooker.bench, summaries.benchmark),
    "list": Entry(flags.List, onlooker.list_available, summaries.listing),
    "doctor": Entry(flags.Doctor, onlooker.doctor, summaries.diagnosis),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments == ["--version"]:
        print(f"onlooker {onlooker.__version__}")
        return 0
    json_output = JsonOutput() if "--json" in arguments else None

    def fail(message: str, code: int) -> int:
        say(message, sys.stderr)
        if json_output and not torchrun.follows():
            json_output.write({"error": message})
        return code

    try:
        command = parse(arguments)
    except SystemExit as stop:
        if not stop.code:
            raise
        return fail("The arguments are not valid. Add --help to see what they can be.", BAD_INPUT)
    entry = next(entry for entry in COMMANDS.values() if entry.flags is type(command))
    try:
        if torchrun.follows():
            torchrun.follow(command)
            return 0
        with torchrun.leading(command):
            result = _call(entry.function, command)
    except (OnlookerError, OSError) as error:
        return fail(_explained(error, command), BAD_INPUT)
    except ImportError as error:
        return fail(f"A library cannot be loaded ({error}). Run `onlooker doctor`.", BAD_INPUT)
    except KeyboardInterrupt:
        resumable = hasattr(command, "resume")
        advice = " To carry on, run the same command with --resume." if resumable else ""
        return fail(f"Interrupted.{advice}", INTERRUPTED)
    if json_output:
        json_output.write(asdict(result))
    else:
        say("\n".join(entry.summary(result)), sys.stdout)
    return 0


def parse(arguments: Sequence[str]) -> flags.Command:
    command: flags.Command = tyro.extras.subcommand_cli_from_dict(
        {name: entry.flags for name, entry in COMMANDS.items()},
        prog="onlooker",
        description=f"{onlooker.__doc__} `onlooker --version` prints the version.",
        args=arguments,
        config=(tyro.conf.FlagCreatePairsOff,),
    )
    return command


def _explained(error: OnlookerError | OSError, command: flags.Command) -> str:
    if is_out_of_room(error):
        place = getattr(command, "out", None) or "its files"
        again = " with --resume" if hasattr(command, "resume") else " again"
        return (
            f"There is no room on the disk for {place}, or for temporary files. Free some space, "
            f"and run the same command{again}."
        )
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space."
    return str(error)


@contextmanager
def _threads_silent_on_a_full_disk() -> Iterator[None]:
    """TensorBoard's writer hands the error on, and would print a traceback too."""
    usual = threading.excepthook
    threading.excepthook = lambda death: is_out_of_room(death.exc_value) or usual(death)
    try:
        yield
    finally:
        threading.excepthook = usual


def _call(function: Callable[..., Any], command: flags.Command) -> Any:
    with shown_progress() as progress, _threads_silent_on_a_full_disk():
        given = vars(command) | {"progress": progress}
        return function(**{name: given[name] for name in signature(function).parameters})
