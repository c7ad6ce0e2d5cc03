"""Compiles the training wording into a lexicon's entries, and fits its guesses at new words."""

import re
from collections import Counter
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from onlooker.policies.motion.generation.words.lexicon import (
    CONTRASTS,
    FAMILIES,
    Family,
    embed,
    words_of,
)
from onlooker.policies.motion.generation.words.wording import phrases, rarer_words, spelt_out

_RIDGE = 1.5


class Glossary(NamedTuple):
    entries: dict[str, list[int]]
    guesser: Tensor
    guesses: Tensor
    """At each word, as fitted without it, to rehearse meeting a new one."""


def trained_words() -> set[str]:
    lists = [
        *(section.values() for section in phrases("training").values()),
        rarer_words().values(),
    ]
    text = " ".join(text for section in lists for texts in section for text in texts)
    joined = ("an", "!", "leftmost", "rightmost", "leftward", "rightward")
    return {*words_of(re.sub(r"\{.*?\}|[()|]", " ", text)), *joined}


def compile_glossary(uses: Counter[str]) -> Glossary:
    words = sorted(trained_words() | uses.keys(), key=lambda word: (-uses[word], word))
    members = {family: _members(family) for family in FAMILIES}
    meanings = pad(embed(words), (0, 1), value=1).double()
    fits = []
    for families in CONTRASTS:
        belongs = torch.tensor([[word in members[each] for each in families] for word in words])
        fits.append(_fit(meanings, belongs.double(), belongs.any(1) | (families is FAMILIES)))
    guesser, guesses = (torch.cat(parts, 1).float() for parts in zip(*fits, strict=True))
    entries = {
        word: [at for at, family in enumerate(FAMILIES) if word in members[family]]
        for word in words
    }
    return Glossary(entries, guesser, guesses)


def _members(family: Family) -> set[str]:
    """Its single words, and the verb of such as "settle down"."""
    listed, rarer = phrases("training")["words"], rarer_words()
    texts = (text for name in family for text in listed[name] + rarer.get(name, []))
    spelt = (each for text in texts for each in spelt_out(text))
    return {re.sub(r" (up|down|yourself)\b", "", text) for text in spelt}


def _fit(meanings: Tensor, belongs: Tensor, fitted: Tensor) -> tuple[Tensor, Tensor]:
    """Ridge regression on the `fitted` words, scaled so that their guesses spread by a half."""
    inputs, wanted = meanings[fitted], belongs[fitted] - belongs[fitted].mean(0)
    solver = torch.linalg.solve(inputs.T @ inputs + _RIDGE * torch.eye(inputs.shape[1]), inputs.T)
    weights = solver @ wanted
    guesses = meanings @ weights
    own_share = (inputs * solver.T).sum(1, keepdim=True)
    guesses[fitted] = (guesses[fitted] - own_share * wanted) / (1 - own_share)
    spread = 2 * guesses[fitted].std(0)
    return weights / spread, guesses / spread
