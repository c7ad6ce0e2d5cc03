"""Feeds every parser spoilt files. Exits 1 unless each gives a result or a named error. Linux only.

python -m benchmarks.fuzz [--cases 1000] [--seed 0] [--quick] [--parsers NAME...]
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.dependability.fuzzing import fuzz
from tests.dependability.parsers import PARSERS, write_samples


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--cases", type=int, default=1000, help="random ones, for each parser")
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--parsers", nargs="+", choices=PARSERS, default=list(PARSERS))
    flags.add_argument("--quick", action="store_true", help="without the costliest extremes")
    asked = flags.parse_args()
    cases = faults = 0
    with TemporaryDirectory() as scratch:
        write_samples(folder := Path(scratch, "samples"))
        for name in asked.parsers:
            found = fuzz(PARSERS[name], folder, asked.cases, asked.seed, asked.quick)
            print(
                f"{name}: {found.opened} opened, {found.refused} refused, {len(found.faults)} "
                f"faults, slowest {found.slowest:.2f} CPU s",
                *found.faults,
                sep="\n    ",
                flush=True,
            )
            cases += found.opened + found.refused + len(found.faults)
            faults += len(found.faults)
    print(f"{len(asked.parsers)} parsers, {cases} cases, {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
