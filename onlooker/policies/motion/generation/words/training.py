"""Trains the reader on freshly drawn sentences."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from onlooker.policies.motion.generation.fitting import Job, fit, is_finished
from onlooker.policies.motion.generation.words.lexicon import lexicon, words_of
from onlooker.policies.motion.generation.words.model import LABELS, SLOTS, Words
from onlooker.policies.motion.generation.words.wording import MOVES, THING_SKILLS, Example, Writer
from onlooker.policies.networks import seeded

STEPS = 3800
_BATCH, _RATE, _WEIGHT_DECAY = 64, 3e-3, 0.05
_WEIGHTS = dict.fromkeys(THING_SKILLS, 10) | dict.fromkeys(MOVES, 1.5)
_WEIGHTS |= {"box": 16, "lacking": 11, "wrong thing": 9, "other colour": 5, "negated": 4}
_WEIGHTS |= {"twofold": 5, "remark": 6, "gibberish": 1}
_LOOSE, _FILLED = 0.55, 0.2
_AS_NEW, _COMMON = 0.4, 0.01
"""How often a rare word is shown as new, and the share of sentences that halves that."""
_IGNORED = -100


def train_words(job: Job, captions: Sequence[str] = (), steps: int = STEPS) -> Words:
    """The network does not depend on the captions, so a finished job can be given others."""
    with seeded(job.seed):
        words = Words().to(job.device)

    def loss_of(rng: Generator) -> Tensor:
        logits, wanted = _batch(words, rng, job.device)
        losses = (
            cross_entropy(part, truth, reduction="sum", ignore_index=_IGNORED, label_smoothing=0.01)
            for part, truth in zip(logits, wanted.T, strict=True)
        )
        return torch.stack(list(losses)).sum() / _BATCH

    if not is_finished(job):
        _descriptions()  # Loading the text model is not to use up the job's seconds.
    fit(words, loss_of, job, steps, _RATE, _WEIGHT_DECAY)
    words.set_captions(captions)
    return words


def _batch(words: Words, rng: Generator, device: str) -> tuple[list[Tensor], Tensor]:
    descriptions, as_new = _descriptions()
    examples, sentences = _draw(rng, _BATCH)
    rows = np.concatenate(sentences)
    rows += len(as_new) * (rng.random(len(rows)) < as_new[rows])
    lengths = torch.tensor([len(sentence) for sentence in sentences], device=device)
    wanted = torch.tensor([_answers(example) for example in examples], device=device)
    return words(descriptions[rows].to(device), lengths), wanted


def _draw(rng: Generator, count: int) -> tuple[list[Example], list[list[int]]]:
    """Examples, and their words' rows in the lexicon."""
    writer, loose = Writer(rng, "training"), Writer(rng, "training", loose=True)
    weights = np.array([_WEIGHTS[label] for label in LABELS])
    labels = rng.choice(len(LABELS), count, p=weights / weights.sum())
    examples = [(loose if rng.random() < _LOOSE else writer).example(LABELS[at]) for at in labels]
    sentences = []
    for example in examples:
        sentence = words_of(example.sentence)
        while rng.random() < _FILLED:
            at = rng.integers(len(sentence) + 1)
            sentence[at:at] = words_of(writer.fill("{filler}"))
        sentences.append([lexicon().rows[word] for word in sentence])
    return examples, sentences


def _answers(example: Example) -> list[int]:
    slots = [
        values.index(getattr(example.errand, name)) if example.label in THING_SKILLS else _IGNORED
        for name, values in SLOTS.items()
    ]
    return [LABELS.index(example.label), *slots]


@cache
def _descriptions() -> tuple[Tensor, np.ndarray]:
    """Every word as known and then as new, and its chance of being shown as new."""
    known, count = lexicon(), 4000
    rows = np.concatenate(_draw(np.random.default_rng(0), count)[1])
    shares = np.bincount(rows, minlength=len(known.words)) / count
    return known.describe_all(), _AS_NEW * _COMMON / (_COMMON + shares)
