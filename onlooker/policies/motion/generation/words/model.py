"""Reads a sentence as an errand, a plain move or a caption, or refuses it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad

from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.errand import SIDES, Errand
from onlooker.envs.rooms.things import COLOURS
from onlooker.policies.motion.generation.words.lexicon import (
    FEATURES,
    MEANING,
    Lexicon,
    embed,
    make_room_for,
    words_of,
)
from onlooker.policies.motion.generation.words.wording import FAULTS, MOVES, THING_SKILLS

LABELS = (*THING_SKILLS, *MOVES, *FAULTS)
SLOTS = {"colour": ("", *COLOURS), "side": ("", *SIDES), "table_colour": ("", *COLOURS)}
LONGEST = 300
_WIDTH, _LAYERS, _REACH, _COUNTS, _STRIDE = 112, 3, 2, 32, 64
_OWN_VECTORS, _OWN_WIDTH, _GAIN = 3072, 40, 6
"""Rarer words than these are told only by their families."""
_LIKELY, _SURE = 0.3, 0.5
"""The least chance of a skill, and of a move or of an errand's slots together."""
_NEAR_CAPTION, _SAME_CAPTION = 0.85, 0.995
_CALLED_OFF = re.compile(
    r"\bnot (think|believe) (that )?you\b"
    r"|(?<!not )\b(stop|quit) (kick|sitt|carry|lift|walk|go|turn|wav|squatt|stepp)ing\b"
)
"""The network takes these for orders, and a robot must not start on what it is told to stop."""
_DIRECTIONS = ("left", "right", "forward", "back")


class Reading(NamedTuple):
    errand: Errand
    meaning: np.ndarray
    """The embedding of the sentence, or for a `move` that of the move's name or of the caption."""
    is_caption: bool = False


class Words(nn.Module):
    """Convolutions bind a colour or a side to its noun, and each slot attends to its own."""

    captions: Tensor
    """A row for each: its embedding, then which of _DIRECTIONS it names."""

    def __init__(self) -> None:
        super().__init__()
        self.lexicon = Lexicon()
        self.own = nn.Embedding(_OWN_VECTORS, _OWN_WIDTH, padding_idx=0)
        self.own.weight.data *= 0.02
        self.inlet = nn.Linear(FEATURES + _OWN_WIDTH, _WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(_LAYERS + 1))
        self.convolutions = nn.ModuleList(
            nn.Linear((2 * _REACH + 1) * _WIDTH, _WIDTH) for _ in range(_LAYERS)
        )
        self.attention = nn.Linear(_WIDTH, len(SLOTS) + 1)
        self.counted = nn.Linear(_WIDTH, _COUNTS)
        self.slots = nn.ModuleList(nn.Linear(_WIDTH, len(values)) for values in SLOTS.values())
        self.label = nn.Sequential(
            nn.Linear(2 * _WIDTH + _COUNTS, 2 * _WIDTH),
            nn.GELU(),
            nn.Linear(2 * _WIDTH, len(LABELS)),
        )
        self.register_buffer("captions", torch.zeros(0, MEANING + len(_DIRECTIONS)).half())
        self.register_load_state_dict_pre_hook(make_room_for("captions"))

    def forward(self, rows: Tensor, features: Tensor, lengths: Tensor) -> list[Tensor]:
        """Logits of the label and of each slot, from all the sentences' words end to end."""
        places = torch.arange(int(lengths.max()) + _REACH, device=lengths.device)
        real, spaced = places < lengths[:, None], places < lengths[:, None] + _REACH
        # One row with gaps between the sentences costs half of what padding each would.
        is_word = real[spaced]
        used = len(is_word)
        # bfloat16 products are compiled anew for each length, so training keeps to a few.
        is_word = pad(is_word, (0, -used % _STRIDE * self.training))
        entered = torch.cat([features, _GAIN * self.own(rows * (rows < _OWN_VECTORS))], 1)
        row = entered.new_zeros(len(is_word), entered.shape[1]).index_put((is_word,), entered)
        row = self.inlet(row).float()
        for norm, convolution in zip(self.norms, self.convolutions, strict=False):
            edged = pad(norm(row) * is_word[:, None], (0, 0, _REACH, _REACH))
            windows = [edged[shift : shift + len(row)] for shift in range(2 * _REACH + 1)]
            row = row + gelu(convolution(torch.cat(windows, 1)))
        words = row.new_zeros(*real.shape, _WIDTH).index_put((spaced,), self.norms[-1](row[:used]))
        hidden = torch.where(real, 0, -torch.inf)[..., None]
        whole, *pooled = ((self.attention(words) + hidden).softmax(1).mT @ words).unbind(1)
        # Only a sum can tell two errands from one.
        counts = (self.counted(words) + hidden - 3).sigmoid().sum(1)
        label = self.label(torch.cat([whole, (words + hidden).max(1).values, counts], 1))
        return [label, *(slot(part) for slot, part in zip(self.slots, pooled, strict=True))]

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        """(N, MEANING), of unit length. Training does not change it."""
        return embed(sentences).numpy()

    def set_captions(self, captions: Sequence[str]) -> None:
        """The sentences of real clips, which `read` then takes as moves."""
        distinct = sorted({caption for caption in captions if caption.strip()})
        rows = torch.cat([embed(distinct), _directions(distinct)], 1)
        self.captions = rows.to(self.captions.device, torch.half)

    @torch.no_grad()
    def read(self, sentence: str) -> Reading | None:
        """None where it has no such skill, or is unsure."""
        if not words_of(sentence):
            raise OnlookerError('The instruction is empty. Give one such as "kick the red ball".')
        if len(sentence) > LONGEST:
            raise OnlookerError(
                f"The instruction has {len(sentence):,} characters, and the limit is {LONGEST}. "
                "Give one errand in one sentence."
            )
        if _CALLED_OFF.search(" ".join(words_of(sentence))):
            return None
        rows, features = self.lexicon.describe(words_of(sentence))
        inputs = (rows, features, torch.tensor([len(rows)]))
        logits = self(*(part.to(self.captions.device) for part in inputs))
        chances, *slots = (part[0].softmax(0) for part in logits)
        sureness, best = chances[: -len(FAULTS)].max(0)
        label = LABELS[best if sureness > _LIKELY else chances.argmax()]
        meaning = embed([sentence])[0]
        if label in THING_SKILLS and sureness > _LIKELY:
            asked = dict(zip(SLOTS, slots[: 2 + (label == "box")], strict=False))
            if np.prod([float(slot.max()) for slot in asked.values()]) > _SURE:
                values = {name: SLOTS[name][slot.argmax()] for name, slot in asked.items()}
                return Reading(Errand(label, **values), meaning.numpy())
        move = embed([label])[0] if label in MOVES and sureness > _SURE else None
        least = _SAME_CAPTION if label == "negated" else _NEAR_CAPTION
        if move is not None:
            # A caption that is the move's own name must not win by its rounding.
            least = max(least, float(move @ meaning) + 1e-3)
        # Embeddings hardly tell left from right, so a caption must name the same directions.
        captions = self.captions.float().cpu()
        agreeing = captions[(captions[:, MEANING:] == _directions([sentence])).all(1), :MEANING]
        likeness = normalize(agreeing, dim=-1) @ meaning
        if (likeness > least).any():
            return Reading(
                Errand("move"), normalize(agreeing[likeness.argmax()], dim=0).numpy(), True
            )
        return None if move is None else Reading(Errand("move"), move.numpy())


def _directions(sentences: Sequence[str]) -> Tensor:
    named = [[word in sentence.lower() for word in _DIRECTIONS] for sentence in sentences]
    return torch.tensor(named).float().reshape(-1, len(_DIRECTIONS))
