"""Trains the decoder in two phases: on all motions alike, and then mostly on the errands."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from onlooker.policies.motion.generation.decoder.model import END, Decoder, histories
from onlooker.policies.motion.generation.decoder.situation import Situation
from onlooker.policies.motion.generation.fitting import Job, fast_products, fit
from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.generation.tokens.tokeniser import Quantiser
from onlooker.policies.networks import seeded

_BATCH, _RATE, _TUNING_RATE = 768, 2e-3, 4e-4
# Each phase's share of the time, its steps, and the share of plain moves in a batch.
_PHASES = {"general": (0.1, 500, 0.5), "errands": (0.9, 4500, 0.08)}
# It will be shown its own tokens, which are a little off.
_BODY_NOISE, _STRIDE_NOISE = 0.12, 1.5
_LEVELS_BLUR, _BODY_WEIGHT = 0.8, 12.0


class Lesson(NamedTuple):
    tokens: np.ndarray
    situations: Sequence[tuple[int, Situation]]
    """Each with the step from which it holds."""


class _Rows(NamedTuple):
    seen: Tensor
    lesson: Tensor
    bodies: Tensor
    strides: Tensor
    tokens: Tensor
    """Those that follow. At the end, the first code is `END`."""


def train_decoder(
    job: Job,
    quantiser: Quantiser,
    errands: Sequence[Lesson],
    moves: Sequence[Lesson],
    start: Decoder | None = None,
) -> Decoder:
    given = np.array([lesson.situations[0][1].context for lesson in moves])
    contexts = torch.tensor(np.r_[0 * given[:1], given]).float().to(job.device)
    with seeded(job.seed):
        model = (deepcopy(start) if start else Decoder(contexts.shape[1])).to(job.device)
    numbered = [(0, lesson) for lesson in errands] + list(enumerate(moves, 1))
    columns = zip(*(_rows(quantiser, *each) for each in numbered), strict=True)
    rows = _Rows(*(torch.cat(column).to(job.device) for column in columns))
    quantiser = deepcopy(quantiser).to(job.device)
    first_move, levels = int((rows.lesson == 0).sum()), torch.arange(path.LEVELS).to(job.device)

    def loss_of(rng: Generator, share_of_moves: float) -> Tensor:
        count = round(share_of_moves * _BATCH)
        chosen = np.r_[
            rng.integers(first_move, size=_BATCH - count),
            rng.integers(first_move, len(rows.seen), count),
        ]
        seen, lesson, bodies, strides, tokens = (column[chosen] for column in rows)
        size = 2 * torch.rand(_BATCH, 1, 1, device=job.device)
        bodies = bodies + _BODY_NOISE * size * torch.randn_like(bodies)
        strides = strides + _STRIDE_NOISE * size * torch.randn_like(strides.float())
        goes_on, known = tokens[:, 3] != END, tokens[:, 3:].clamp(max=END - 1)
        code, stride = quantiser.codes[0, known[:, 0]], tokens[:, :3]
        with fast_products(job.device):
            context = model.context(contexts[lesson[-count:]])
            context = nn.functional.pad(context, (0, 0, _BATCH - count, 0))
            hidden = model.trunk(seen, context, bodies, strides)
            logits, of_stride = model.code(hidden), model.stride_logits(hidden, code)
            rest = model.rest_of_body(hidden, code, stride)
        near = (-(((levels - stride[..., None]) / _LEVELS_BLUR) ** 2) / 2).softmax(-1)
        surprise = -(near * of_stride.float().log_softmax(-1)).sum((1, 2))
        off = (rest + code - quantiser.latents(known)).square().mean(1).add(1e-4).sqrt()
        return (
            nn.functional.cross_entropy(logits.float(), tokens[:, 3])
            + (goes_on * (surprise + _BODY_WEIGHT * off)).mean()
        )

    for name, (share, steps, of_moves) in _PHASES.items():
        loss = partial(loss_of, share_of_moves=of_moves)
        fit(model, loss, job.part(name, share), steps, _TUNING_RATE if start else _RATE, 0.1)
    return model


def _rows(quantiser: Quantiser, number: int, lesson: Lesson) -> _Rows:
    tokens = torch.tensor(lesson.tokens, device=quantiser.codes.device)
    knots, steps = path.knots_of(lesson.tokens), np.arange(len(tokens) + 1)
    starts = [first for first, _ in lesson.situations]
    seen = [
        situation.seen_from(knots[first:stop], steps[first:stop])
        for (first, situation), stop in zip(lesson.situations, [*starts[1:], None], strict=True)
    ]
    following = torch.cat([tokens, tokens[-1:]])
    following[-1, 3] = END
    numbers = torch.full((len(steps),), number)
    return _Rows(torch.tensor(np.vstack(seen)), numbers, *histories(quantiser, tokens), following)
