"""The paper's two phases: motion in general, then the scenes."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from torch import Tensor

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.generation.fitting import Job, fit
from onlooker.policies.motion.generation.vlm.model import Seen, Vlm
from onlooker.policies.networks import seeded

_STEPS, _BATCH, _RATE = 3200, 8, 1e-3
"""About 90 minutes of one core for SmolVLM-256M, with 10,000 pictures."""
_GENERAL_SHARE = 0.2
"""Of the steps and the time, for the first phase."""
_REHEARSED_SHARE = 0.1
"""Of the second phase's batches, so that the first is not forgotten."""
_SEEING_SHARE = 0.25
"""The most of a phase's time that should go on new pictures."""
_CACHE_BYTES = 2**31
_LENGTH_GROUPS = 3


class Example(NamedTuple):
    image: Callable[[], np.ndarray] | None
    """Gives RGB when asked. None for a clip with only a caption."""
    sentence: str
    tokens: np.ndarray
    """(steps, columns)"""
    known: int = 0
    """How many steps were done before the picture was taken. They are context, with no loss."""


def train_vlm(
    job: Job,
    model: str,
    sizes: Sequence[int],
    general: Sequence[Example],
    scenes: Sequence[Example],
    steps: int = _STEPS,
) -> Vlm:
    """`steps` are for both phases. A phase with no examples leaves its share to the other."""
    if not general and not scenes:
        raise OnlookerError("The generator has no examples to learn from. Give it some clips.")
    with seeded(job.seed):
        vlm = Vlm(model, sizes).to(job.device)
    for example in (*general, *scenes):
        vlm.check(example.tokens, example.sentence)
        if not 0 <= example.known < len(example.tokens):
            raise OnlookerError(
                f"The clip {example.sentence!r} has {len(example.tokens)} steps, of which "
                f"{example.known} are known, so it teaches nothing. Leave it out."
            )
    first_share = _GENERAL_SHARE if general and scenes else float(bool(general))
    first, second = job.part("general", first_share), job.part("scenes", 1 - first_share)
    basics, lessons = _Pool(vlm, general, first), _Pool(vlm, scenes, second)

    def mixed_loss(rng: np.random.Generator) -> Tensor:
        return (basics if general and rng.random() < _REHEARSED_SHARE else lessons).loss(rng)

    if general:
        fit(vlm, basics.loss, first, max(round(first_share * steps), 1), _RATE)
    if scenes:
        fit(vlm, mixed_loss, second, max(round((1 - first_share) * steps), 1), _RATE)
    return vlm


class _Pool:
    """A phase's examples, and the features of the pictures seen so far."""

    def __init__(self, vlm: Vlm, examples: Sequence[Example], job: Job) -> None:
        self._vlm, self._examples, self._job = vlm, examples, job
        self._pictures: dict[int, Tensor] = {}

    def loss(self, rng: np.random.Generator) -> Tensor:
        """On a batch of like lengths, which wastes little on padding."""
        picks = rng.integers(len(self._affordable), size=_LENGTH_GROUPS * _BATCH)
        drawn = sorted((self._affordable[at] for at in picks), key=lambda one: len(one.tokens))
        batch = drawn[rng.integers(_LENGTH_GROUPS) * _BATCH :][:_BATCH]
        return self._vlm.loss([Seen(self._picture(one.image), *one[1:]) for one in batch])

    def _picture(self, image: Callable[[], np.ndarray] | None) -> Tensor | None:
        if image is None:
            return None
        if id(image) in self._pictures:
            return self._pictures[id(image)]
        picture = self._vlm.backbone.see(image())
        if (len(self._pictures) + 1) * picture.nbytes <= _CACHE_BYTES:
            self._pictures[id(image)] = picture
        return picture

    @cached_property
    def _affordable(self) -> list[Example]:
        """In a short run, fewer pictures seen several times teach more than each seen once."""
        order = np.random.default_rng(self._job.seed).permutation(len(self._examples))
        shuffled = [self._examples[at] for at in order]
        images = list({id(one.image): one.image for one in shuffled if one.image}.values())
        if not images:
            return shuffled
        _ = self._vlm.backbone  # Loading it is no part of a picture's cost.
        timed, began = images[:_BATCH], time.monotonic()
        for image in timed:
            self._picture(image)
        seconds_each = max(time.monotonic() - began, 1e-6) / len(timed)
        count = min(len(timed) + _SEEING_SHARE * self._job.seconds / seconds_each, len(images))
        kept = {id(image) for image in images[: int(count)]}
        return [one for one in shuffled if one.image is None or id(one.image) in kept]
