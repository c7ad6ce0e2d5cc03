"""Kills each long command, fills its disk and sets a rival on its folder, at random moments.

OMP_NUM_THREADS=1 python -m benchmarks.kills [--moments 20] [--seed 0] [--commands NAME...]

It exits 1 on any fault. Linux only.
"""

import argparse
import hashlib
import logging
import os
import random
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.dependability.commands import COMMANDS, shrink, write_inputs
from tests.dependability.mishaps import KINDS, digests, faults_after, reset, run
from tests.dependability.traces import remember_traces

# Loaded once, and not in every forked process.
WARMED = {
    "import": "onlooker.workflows.importing",
    "clips": "onlooker.workflows.motion.importing",
    "export": "onlooker.workflows.exporting",
    "retarget": "onlooker.workflows.motion.retarget",
    "detect": "onlooker.workflows.detecting",
    "record": "onlooker.workflows.demonstrating onlooker.workflows.record",
}
FOR_LEARNING = (
    "onlooker.workflows.train onlooker.workflows.report.charts onlooker.workflows.report.page "
    "onlooker.workflows.play.film onnxscript.optimizer torch._dynamo "
    "torch.onnx._internal.exporter._compat"
)


def campaign(
    name: str, folder: Path, traces: Path, kinds: list[str], moments: int, seed: int
) -> int:
    for module in WARMED.get(name, FOR_LEARNING).split():
        import_module(module)
    for trace in traces.iterdir():
        trace.unlink()
    command, rng, faults = COMMANDS[name], random.Random(f"{seed} {name}"), 0
    reset(command, folder)
    whole = run(command.line.split(), folder)
    if whole.code:
        raise RuntimeError(whole.said)
    unbroken = digests(command, folder / "out")
    digest = hashlib.sha256(repr(unbroken).encode()).hexdigest()[:12]
    print(f"{name}: {whole.changes} changes on disk, {len(unbroken)} files, digest {digest}")
    for kind in kinds:
        struck, began = 0, sum(os.times()[:4])
        # No moment comes twice before all have come once.
        order = rng.sample(range(1, whole.changes + 1), whole.changes)
        for moment in (order * moments)[:moments]:
            room = rng.choice([0, rng.randint(1, 200)])
            hit, found = faults_after(command, folder, unbroken, moment, kind, room)
            for fault in found:
                print(f"    FAULT after a {kind} at change {moment}, room {room}: {fault}")
            struck, faults = struck + hit, faults + len(found)
        spent = sum(os.times()[:4]) - began
        print(f"    {kind}: {struck} of {moments} struck, {spent:.0f} CPU s", flush=True)
    return faults


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--moments", type=int, default=20, help="for each command and kind")
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    flags.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    asked = flags.parse_args()
    logging.getLogger("onlooker.perception.store").setLevel(logging.ERROR)
    shrink()
    with TemporaryDirectory() as scratch, TemporaryDirectory() as traces:
        remember_traces(Path(traces))
        write_inputs((folder := Path(scratch).resolve()) / "in")
        faults = sum(
            campaign(name, folder, Path(traces), asked.kinds, asked.moments, asked.seed)
            for name in asked.commands
        )
    print(f"{faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
