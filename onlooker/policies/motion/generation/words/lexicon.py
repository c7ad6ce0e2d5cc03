"""Describes any word by the trained words that it resembles, on frozen text features."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from onlooker.envs.rooms.kinds import KINDS
from onlooker.envs.rooms.things import COLOURS
from onlooker.policies.motion.generation.pretrained import pretrained
from onlooker.policies.motion.generation.words.wording import phrases

MODEL, MEANING = "sentence-transformers/all-MiniLM-L6-v2", 384
_NOUNS = [(f"any_{group}", *kinds) for group, kinds in KINDS.items() if group != "clutter"]
_VERBS = ("go", "kick", "sit", "lift", "carry", "put", "turn", "other_verb", "gait")
_VIEWS: dict[str, list[tuple[str, ...]]] = {
    "{}": [*_NOUNS, *((name,) for name in ("other_thing", "stunt", "noise", "modifier"))],
    "{} colour": [(name,) for name in (*COLOURS, "other_colour")],
    "{} it": [(name,) for name in _VERBS],
}
"""A phrase that brings out one sense of a word, and the families of words to compare it with."""
FEATURES = MEANING + 1 + 3 * sum(map(len, _VIEWS.values()))
_BATCH, _SOFTNESS, _NEIGHBOURS, _ITSELF = 128, 0.08, 3, 0.999


def words_of(sentence: str) -> list[str]:
    """Marks are words too, and "don't" is "do not"."""
    text = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"n't\b|(?<=\bdo)nt\b|(?<=\bcan)not\b", " not", text)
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


class _View:
    """Known words, each embedded within a phrase."""

    def __init__(self, words: Sequence[str], phrase: str = "{}") -> None:
        self.rows, self._phrase = {word: row for row, word in enumerate(words)}, phrase
        meanings = embed([phrase.format(word) for word in words])
        self._mean = meanings.mean(0)
        self.meanings = normalize(meanings - self._mean, dim=-1)

    def likeness(self, words: Sequence[str]) -> Tensor:
        """(words, known words)."""
        meanings = self.meanings[[self.rows.get(word, 0) for word in words]]
        new = [at for at, word in enumerate(words) if word not in self.rows]
        embedded = embed([self._phrase.format(words[at]) for at in new])
        meanings[new] = normalize(embedded - self._mean, dim=-1)
        return meanings @ self.meanings.T


class Lexicon:
    """The words of the training split."""

    def __init__(self) -> None:
        sections = phrases("training")
        lists = (texts for section in sections.values() for texts in section.values())
        text = re.sub(r"\{.*?\}|[()|]", " ", " ".join(text for texts in lists for text in texts))
        self.words = sorted({*words_of(text), "an", "!", "leftmost", "rightmost"})
        self._views, self._families = [_View(self.words)], []
        self.rows = self._views[0].rows
        for phrase, families in _VIEWS.items():
            members = [
                [word for name in names for word in sections["words"][name] if word in self.rows]
                for names in families
            ]
            if phrase != "{}":
                self._views.append(_View(sorted(set().union(*members)), phrase))
            rows = self._views[-1].rows
            self._families.append([[rows[word] for word in dict.fromkeys(m)] for m in members])

    def describe(self, words: Sequence[str]) -> Tensor:
        """(words, FEATURES)."""
        return self._features([view.likeness(words) for view in self._views])

    def describe_all(self) -> Tensor:
        """Its own words, and then each by the others alone, to rehearse meeting a new one."""
        known = [view.likeness(self.words) for view in self._views]
        as_new = [likeness.masked_fill(likeness > _ITSELF, 0) for likeness in known]
        return torch.cat([self._features(known), self._features(as_new)])

    def _features(self, likenesses: list[Tensor]) -> Tensor:
        """A blend of the nearest words, and the likeness to each family's first and nearest."""
        blend = (likenesses[0] / _SOFTNESS).softmax(-1) @ self._views[0].meanings
        kinship = [likenesses[0].amax(1)]
        for likeness, families in zip(likenesses, self._families, strict=True):
            for rows in families:
                nearest = likeness[:, rows].sort(descending=True).values[:, :_NEIGHBOURS]
                kinship += [likeness[:, rows[0]], nearest[:, 0], nearest.mean(1)]
        return torch.cat([8 * blend, 4 * torch.stack(kinship, 1)], 1)


@cache
def lexicon() -> Lexicon:
    return Lexicon()
