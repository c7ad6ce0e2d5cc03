"""Trains the reader on freshly drawn sentences."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.generation.fitting import Job, fast_products, fit, is_finished
from onlooker.policies.motion.generation.words.glossary import compile_glossary
from onlooker.policies.motion.generation.words.lexicon import FAMILIES, Lexicon, words_of
from onlooker.policies.motion.generation.words.model import LABELS, SLOTS, Words
from onlooker.policies.motion.generation.words.wording import MOVES, THING_SKILLS, Example, Writer
from onlooker.policies.networks import seeded

STEPS = 3800
_BATCH, _RATE, _WEIGHT_DECAY = 64, 3e-3, 0.05
_WEIGHTS = dict.fromkeys(THING_SKILLS, 10) | dict.fromkeys(MOVES, 1.5)
_WEIGHTS |= {"box": 16, "lacking": 11, "wrong thing": 13, "other colour": 5, "negated": 4}
_WEIGHTS |= {"twofold": 5, "remark": 6, "gibberish": 1}
_LOOSE, _FILLED, _BARE = 0.45, 0.2, 0.15
_AS_NEW, _COMMON = 0.15, 0.005
"""How often a rare word is shown as new, and the share of sentences that halves that."""
_NOISE_AS_NEW = 0.7
_GUESS_NOISE = 0.15
"""Keeps a word that is shown as new from being recognised by its guesses."""
_IGNORED = -100


class _Lesson(NamedTuple):
    lexicon: Lexicon
    known: Tensor
    """The features of each of its rows."""
    as_new: Tensor
    chances: np.ndarray
    """Of being shown as new."""


def train_words(job: Job, captions: Sequence[str] = (), steps: int = STEPS) -> Words:
    """The network does not depend on the captions, so a finished job can be given others."""
    with seeded(job.seed):
        words = Words().to(job.device)

    def loss_of(rng: Generator) -> Tensor:
        if not torch.equal(words.lexicon.entries.cpu(), _lesson().lexicon.entries):
            raise OnlookerError(
                f"The wording has changed since {job.checkpoint} was begun. Delete that file."
            )
        logits, wanted = _batch(words, rng, job.device)
        losses = (
            cross_entropy(part, truth, reduction="sum", ignore_index=_IGNORED, label_smoothing=0.01)
            for part, truth in zip(logits, wanted.T, strict=True)
        )
        return torch.stack(list(losses)).sum() / _BATCH

    if not is_finished(job):
        words.lexicon.load_state_dict(_lesson().lexicon.state_dict())
    fit(words, loss_of, job, steps, _RATE, _WEIGHT_DECAY)
    words.set_captions(captions)
    return words


def _batch(words: Words, rng: Generator, device: str) -> tuple[list[Tensor], Tensor]:
    lesson = _lesson()
    examples, sentences = _draw(rng, _BATCH)
    rows = np.array([lesson.lexicon.rows[word] for sentence in sentences for word in sentence])
    features, new = lesson.known[rows], rng.random(len(rows)) < lesson.chances[rows]
    guessed = lesson.as_new[rows[new]]
    guesses = guessed[:, len(FAMILIES) : -1]
    guesses += _GUESS_NOISE * torch.randn_like(guesses)
    features[new], rows[new] = guessed, 0
    inputs = (torch.tensor(rows), features, torch.tensor([len(each) for each in sentences]))
    with fast_products(device):
        logits = words(*(part.to(device) for part in inputs))
    wanted = torch.tensor([_answers(example) for example in examples], device=device)
    return [part.float() for part in logits], wanted


def _draw(rng: Generator, count: int) -> tuple[list[Example], list[list[str]]]:
    """Examples, and their words."""
    writer, loose = (Writer(rng, "training", loose=each, wide=True) for each in (False, True))
    weights = np.array([_WEIGHTS[label] for label in LABELS])
    labels = rng.choice(len(LABELS), count, p=weights / weights.sum())
    examples = [(loose if rng.random() < _LOOSE else writer).example(LABELS[at]) for at in labels]
    sentences = []
    for example in examples:
        sentence = words_of(example.sentence)
        if rng.random() < _BARE:
            sentence = [word for word in sentence if word.isalnum()] or sentence
        while rng.random() < _FILLED:
            at = rng.integers(len(sentence) + 1)
            sentence[at:at] = words_of(writer.fill("{filler}"))
        sentences.append(sentence)
    return examples, sentences


def _answers(example: Example) -> list[int]:
    slots = [
        values.index(getattr(example.errand, name)) if example.label in THING_SKILLS else _IGNORED
        for name, values in SLOTS.items()
    ]
    return [LABELS.index(example.label), *slots]


@cache
def _lesson() -> _Lesson:
    count, lexicon = 8000, Lexicon()
    uses = Counter(word for each in _draw(np.random.default_rng(0), count)[1] for word in each)
    entries, guesser, guesses = compile_glossary(uses)
    lexicon.fill(entries, guesser)
    known = lexicon.describe(list(entries))[1]
    as_new = pad(pad(guesses, (len(FAMILIES), 0)), (0, 1), value=1)
    shares = np.array([0, *(uses[word] / count for word in entries)])
    known, as_new = (pad(table, (0, 0, 1, 0)) for table in (known, as_new))  # Rows begin at 1.
    chances = _AS_NEW * _COMMON / (_COMMON + shares)
    chances[known[:, FAMILIES.index(("noise",))].numpy() > 0] = _NOISE_AS_NEW
    return _Lesson(lexicon, known, as_new, chances)
