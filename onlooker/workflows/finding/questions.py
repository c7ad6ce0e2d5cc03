"""Shows the things that one name fits, and asks which is meant."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.perception.identities import Doubt
from onlooker.perception.pointing import frame_at
from onlooker.perception.preview import write_choices
from onlooker.perception.prompts import Prompt
from onlooker.perception.store import Episode


@dataclass(frozen=True)
class Question:
    name: str
    picture: Path
    """A frame with the things numbered from 1."""
    prompts: list[str]
    """For each number, the value of --prompt that chooses it."""
    chosen: int
    """The number of the one that was followed."""
    moves: bool
    """It was chosen as the only one that moves. Otherwise it fits the name best."""

    def __str__(self) -> str:
        why = "the only one that moves" if self.moves else "which fits it best"
        flags = (f"  {n}: {Prompt.parse(text).flag}" for n, text in enumerate(self.prompts, 1))
        return (
            f"{self.name!r} fits {len(self.prompts)} things: see {self.picture}. Number "
            f"{self.chosen} was followed, {why}. To choose, or to follow several, add:\n"
        ) + "\n".join(flags)


Ask = Callable[[Question], Sequence[Prompt]]
"""Gives the prompts for the things that are meant, or none to leave the choice as it is."""


def questions_about(episode: Episode, doubts: Sequence[Doubt]) -> list[Question]:
    """Each with its picture, which is written into the episode's folder."""
    questions: list[Question] = []
    for doubt in doubts:
        time = doubt.time - float(episode.times[0])
        word = re.sub(r"\W+", "-", doubt.name)[:40].strip("-")
        picture = episode.path / f"which-{word}.png"
        if any(picture == other.picture for other in questions):
            picture = picture.with_stem(f"{picture.stem}-{len(questions) + 1}")
        write_choices(picture, frame_at(episode, time)[1], doubt.boxes)
        prompts = [str(Prompt.of_box(doubt.name, box, episode, time)) for box in doubt.boxes]
        questions.append(Question(doubt.name, picture, prompts, doubt.chosen + 1, doubt.moves))
    return questions


def at_a_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask_on_terminal(question: Question) -> list[Prompt]:
    numbers = [str(number) for number in range(1, len(question.prompts) + 1)]
    rule = "the one that moves" if question.moves else "the best fit"
    print(f"{question.name!r} fits {len(numbers)} things. Open {question.picture}", file=sys.stderr)
    while True:
        # A whole line, since a progress bar would overwrite the end of an open one.
        print(
            f"Which is meant? Type one or more numbers from 1 to {len(numbers)}, or only Enter "
            f"for {rule} in each episode (here {question.chosen}).",
            file=sys.stderr,
            flush=True,
        )
        answer = dict.fromkeys(sys.stdin.readline().replace(",", " ").split())
        if answer.keys() <= set(numbers):
            return [Prompt.parse(question.prompts[int(number) - 1]) for number in answer]
