"""Trains the sentence reader, and counts what it reads and refuses in held-out wording.

Sentences with a word that its training never showed are also counted apart.

python benchmarks/words.py CHECKPOINT [--split unseen] [--captions captions.csv] [--count 250]
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from onlooker.envs.rooms.errand import TARGET_GROUPS
from onlooker.envs.rooms.kinds import UNSEEN_KINDS
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.words.lexicon import words_of
from onlooker.policies.motion.generation.words.model import LABELS, Words
from onlooker.policies.motion.generation.words.training import train_words
from onlooker.policies.motion.generation.words.wording import (
    FAULTS,
    MOVES,
    SYNONYMS,
    THING_SKILLS,
    Example,
    Split,
    Writer,
)


def outcome(words: Words, example: Example) -> str:
    """`right`, `refused` or `misread`. Refusing a faulty sentence is right."""
    reading = words.read(example.sentence)
    if reading is None:
        return "refused" if example.errand else "right"
    if example.label in MOVES and reading.meaning @ words.embed([example.label])[0] < 0.999:
        return "misread"
    return "right" if reading.errand == example.errand else "misread"


def cases(
    split: Split, count: int, seed: int, synonyms: float
) -> Iterator[tuple[str, list[Example]]]:
    """`count` sentences for each skill, and a fifth as many for each move, fault and new kind."""
    writer = Writer(np.random.default_rng(seed), split, synonyms)
    for label in LABELS:
        number = count if label in THING_SKILLS else count // 5
        yield label, [writer.example(label) for _ in range(number)]
    for skill in THING_SKILLS if split == "unseen" else ():
        for kind in UNSEEN_KINDS.get(TARGET_GROUPS[skill], ()):
            errands = (writer.any_errand(skill) for _ in range(count // 5))
            yield kind, [Example(writer.errand(errand, kind), skill, errand) for errand in errands]


def tally(outcomes: Counter[str]) -> str:
    return ", ".join(f"{outcomes[kind]} {kind}" for kind in ("right", "refused", "misread"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="trained there, unless it is finished")
    parser.add_argument("--split", choices=["training", "validation", "unseen"], default="unseen")
    parser.add_argument("--captions", type=Path, help="a table with a `caption` column")
    parser.add_argument("--count", type=int, default=250)
    parser.add_argument("--synonyms", type=float, default=SYNONYMS, help="0: only shapes are new")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print each one")
    arguments = parser.parse_args()
    table = arguments.captions.read_text().splitlines() if arguments.captions else []
    captions = [row["caption"] for row in csv.DictReader(table)]
    words = train_words(Job("words", arguments.checkpoint, seed=arguments.seed), captions)
    sums = {"errands": THING_SKILLS, "moves": MOVES, "faults": FAULTS}
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for name, examples in cases(
        arguments.split, arguments.count, arguments.seed, arguments.synonyms
    ):
        outcomes = [outcome(words, example) for example in examples]
        print(f"{name}: {tally(Counter(outcomes))}", flush=True)
        total = next((total for total, names in sums.items() if name in names), "unseen kinds")
        for example, result in zip(examples, outcomes, strict=True):
            new = sorted(set(words_of(example.sentence)) - words.lexicon.rows.keys())
            totals[total][result] += 1
            totals[f"{total} with a new word"][result] += bool(new)
            if arguments.misses and result != "right":
                print(f"    {result}: {example.sentence}", new or "")
    for total, counts in totals.items():
        print(f"all {total}: {tally(counts)}")


if __name__ == "__main__":
    main()
