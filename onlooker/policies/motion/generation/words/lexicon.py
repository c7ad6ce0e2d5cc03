"""The words that a reader knows, and its guess at any other from frozen text features."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from onlooker.envs.rooms.kinds import KINDS
from onlooker.envs.rooms.things import COLOURS
from onlooker.policies.motion.generation.pretrained import pretrained

MODEL, MEANING = "sentence-transformers/all-MiniLM-L6-v2", 384
Family = tuple[str, ...]
"""Names of word lists that mean the same to the reader."""
_NOUNS: list[Family] = [
    *((f"any_{group}", *kinds) for group, kinds in KINDS.items() if group != "clutter"),
    ("other_thing",),
]
_COLOURS: list[Family] = [(name,) for name in (*COLOURS, "other_colour")]
_VERBS: list[Family] = [
    ("kick", "a_kick", "kicked", "kicking"),
    ("sit", "seated"),
    ("carry", "handled", "handling"),
    *((name,) for name in ("go", "lift", "put", "turn", "other_verb", "gait")),
]
_OTHERS = ("stunt", "noise", "modifier", "shade", "obstacle", "avoid", "past", "quality")
FAMILIES = [*_NOUNS, *_COLOURS, *_VERBS, ("neutral", "filler"), *((name,) for name in _OTHERS)]
CONTRASTS = (FAMILIES, _NOUNS, _COLOURS, _VERBS)
"""A new word gets a score for each family of each: among the colours alone, red stands out more."""
GUESSES = sum(map(len, CONTRASTS))
FEATURES = len(FAMILIES) + GUESSES + 1
"""A known word's families, or else the guesses and a 1."""
_BATCH, _OFTEN_MISTYPED = 128, 400


def words_of(sentence: str) -> list[str]:
    """Marks are words too, and "don't" is "do not"."""
    text = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"\b(do|did|is|ca|wo|must|should)nt\b|\b(can)not\b", r"\1\2 not", text)
    text = re.sub(r"([^\w\s])\1+", r"\1", text.replace("n't", " not").replace("_", " "))
    return re.findall(r"\w+|[^\w\s]", text)


@cache
def _encoder() -> tuple[Any, Any]:
    return pretrained("AutoTokenizer", MODEL), pretrained("AutoModel", MODEL).eval()


@torch.no_grad()
def embed(texts: Sequence[str]) -> Tensor:
    """The mean of each text's token features, of unit length."""
    meanings = torch.empty(len(texts), MEANING)
    by_length = sorted(range(len(texts)), key=lambda at: len(texts[at]))
    for start in range(0, len(texts), _BATCH):
        tokeniser, model = _encoder()
        rows = by_length[start : start + _BATCH]
        batch = [texts[row] for row in rows]
        tokens = tokeniser(batch, padding=True, truncation=True, return_tensors="pt")
        features = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        meanings[rows] = normalize(features.sum(1), dim=-1)
    return meanings


def make_room_for(buffer: str) -> Callable[..., None]:
    """A hook that lets a buffer of any length be loaded."""

    def resize(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        if (stored := state.get(prefix + buffer)) is not None:
            setattr(module, buffer, module.get_buffer(buffer).new_empty(stored.shape))

    return resize


class Lexicon(nn.Module):
    """All of it is stored with the reader, which so never depends on the wording's files."""

    entries: Tensor
    """JSON: each word's families, the commonest word first."""
    guesser: Tensor
    """Linear, from a word's embedding and a 1."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("entries", torch.zeros(0, dtype=torch.uint8))
        self.register_buffer("guesser", torch.zeros(MEANING + 1, GUESSES))
        self.register_load_state_dict_pre_hook(make_room_for("entries"))
        self.register_load_state_dict_post_hook(Lexicon._index)
        self.fill({}, self.guesser)

    def fill(self, entries: dict[str, list[int]], guesser: Tensor) -> None:
        text = json.dumps(entries, separators=(",", ":"))
        self.entries = self.entries.new_tensor(list(text.encode()))
        self.guesser.copy_(guesser)
        self._index()

    def _index(self, *_: Any) -> None:
        self._families: dict[str, list[int]] = json.loads(bytes(self.entries.tolist()))
        self.rows = {word: row for row, word in enumerate(self._families, 1)}

    def describe(self, words: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Each word's row, which is 0 for a new one, and its FEATURES."""
        words = [word if word in self.rows else self._respelt(word) for word in words]
        features = torch.zeros(len(words), FEATURES)
        for at, word in enumerate(words):
            features[at, self._families.get(word, [-1])] = 1
        new = [at for at, word in enumerate(words) if word not in self.rows]
        guesser = self.guesser.cpu()
        guesses = embed([words[at] for at in new]) @ guesser[:-1] + guesser[-1]
        features[new, len(FAMILIES) : -1] = guesses
        return torch.tensor([self.rows.get(word, 0) for word in words]), features

    def _respelt(self, word: str) -> str:
        """The commonest word a slip away, unless the text model knows this one whole."""
        if len(word) < 3 or len(_encoder()[0].tokenize(word)) == 1:
            return word
        slips, common = _less_a_letter(word), list(self.rows)[:_OFTEN_MISTYPED]
        near = (known for known in common if known[0] == word[0] and slips & _less_a_letter(known))
        return next(near, word)


def _less_a_letter(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
