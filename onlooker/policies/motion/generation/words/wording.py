"""Words errands, plain moves and sentences to refuse, in three splits that share no shape."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from numpy.random import Generator

from onlooker.core.errands import Skill
from onlooker.core.parsing import load_toml
from onlooker.envs.rooms.errand import SIDES, TARGET_GROUPS, Errand
from onlooker.envs.rooms.kinds import KINDS
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.things import COLOURS, Group

Split = Literal["training", "validation", "unseen"]
THING_SKILLS: tuple[Skill, ...] = ("avoid", "kick", "sit", "box")
MOVES = (
    *("walk forward", "walk backward", "turn left", "turn right", "step left", "step right"),
    *("wave", "squat", "stand still"),
)
FAULTS = ("lacking", "wrong thing", "other colour", "negated", "twofold", "remark", "gibberish")
"""Why a sentence is to be refused."""

SYNONYMS = 0.2
"""How often a held-out split takes a word from its own, where it has any."""
_FIRST_WORD, _GENERAL_NOUN, _FRAMED, _CURT, _CURT_FAULT = 0.35, 0.3, 0.4, 0.06, 0.3
_RARER, _RARER_OF_MANY, _MANY = 0.35, 0.6, 90
"""How often a wide writer takes a word from vocabulary.toml, and from its long lists."""
_NOUN_PHRASES = ("plain", "coloured", "sided")
_EVENLY_DRAWN = ("frame", "noise", "filler", "neutral", "doing", "modifier", "other_verb")
_CHOICE, _SLOT = re.compile(r"\(([^()]*)\)"), re.compile(r"\{([^{}]*)\}")
_NO_IMPERATIVE = re.compile(
    r"(the|th(at|is|ere)|an?|another|my|y?our|i|we|you|how|when|once|after|see|on|onto|in|to)\b"
)
_Item = TypeVar("_Item")


class Example(NamedTuple):
    sentence: str
    label: str
    """One of THING_SKILLS, MOVES or FAULTS."""
    errand: Errand | None = None


@cache
def phrases(split: Split) -> dict[str, Any]:
    return load_toml(Path(__file__).with_name(f"{split}.toml"))


@cache
def rarer_words() -> dict[str, list[str]]:
    lists = load_toml(Path(__file__).with_name("vocabulary.toml"))
    return {name: re.split(r",\s+", text) for name, text in lists.items()}


def spelt_out(shape: str) -> set[str]:
    """Every way to make its choices."""
    if not (found := _CHOICE.search(shape)):
        return {" ".join(shape.split())}
    before, after = shape[: found.start()], shape[found.end() :]
    return set().union(*(spelt_out(before + choice + after) for choice in found[1].split("|")))


def sentence_for(room: Room, rng: Generator, unseen: bool = False) -> str:
    """Only unseen wording has nouns for the unseen kinds."""
    writer = Writer(rng, "unseen" if unseen else "training")
    return writer.errand(room.errand, room.target.kind, room.table.kind if room.table else "table")


def sentence_for_move(move: str, rng: Generator, unseen: bool = False) -> str:
    return Writer(rng, "unseen" if unseen else "training").move(move)


class Writer:
    """Draws sentences from one split.

    `wide` ones use the rarer words too. So do `loose` ones, which are word salad round the words
    that decide.
    """

    def __init__(
        self,
        rng: Generator,
        split: Split,
        synonyms: float = SYNONYMS,
        loose: bool = False,
        wide: bool = False,
    ) -> None:
        self._rng, self._split, self._synonyms = rng, split, synonyms
        self._shapes, self._own = phrases(split)["shapes"], phrases(split)["words"]
        self._common = phrases("training")["words"]
        self._rarer = rarer_words() if wide or loose else {}
        if loose:
            self._shapes = phrases("training")["loose"]
            self._common = self._common | {
                name: self._common[name] + 2 * self._shapes[name] for name in _NOUN_PHRASES
            }

    def errand(self, errand: Errand, kind: str, table_kind: str = "table") -> str:
        noun = self._noun(TARGET_GROUPS[errand.skill], kind)
        return self._typed(self._order(errand, noun, self._noun("table", table_kind)))

    def move(self, move: str) -> str:
        return self._typed(self.fill(self._pick(self._shapes[move])))

    def example(self, label: str) -> Example:
        """Wider than a room's sentences: a colour with a side, idle colours and curt orders."""
        if label in MOVES:
            return Example(self.move(label), label, Errand("move"))
        if label in FAULTS:
            return Example(self._typed(self._faulty(label), label != "remark"), label)
        errand = self.any_errand(label)
        shape = ""
        if self._split == "training" and self._rng.random() < _CURT:
            shape = self._pick(phrases("training")["curt"][label])
            errand = Errand(errand.skill, *(errand.colour, errand.side) * ("{it}" in shape))
        noun, table = self._noun(TARGET_GROUPS[label]), self._noun("table")
        order = self._order(errand, noun, table, shape, self._pick(["", "{any_colour}"]))
        return Example(self._typed(order), label, errand)

    def fill(self, shape: str, **given: str) -> str:
        count = 1
        while count:
            shape, count = _CHOICE.subn(lambda found: self._pick(found[1].split("|")), shape)
        return _SLOT.sub(lambda found: self.fill(self._word(found[1], given), **given), shape)

    def _pick(self, items: Sequence[_Item]) -> _Item:
        return items[int(self._rng.random() * len(items))]

    def _word(self, name: str, given: dict[str, str]) -> str:
        if name in given:
            return given[name]
        if name == "errand":
            errand = self.any_errand()
            noun = self._noun(TARGET_GROUPS[errand.skill])
            # The first shapes are imperatives, which can follow "do not".
            shape = self._pick(phrases("training")["shapes"][errand.skill][:4])
            return self._order(errand, noun, self._noun("table"), shape)
        if name == "move":
            return str(self._pick(phrases("training")["shapes"][self._pick(MOVES[:-1])][:2]))
        share = 1 if name not in self._common or name == "noise" else self._synonyms
        if self._split != "training" and name in self._own and self._rng.random() < share:
            return str(self._pick(self._own[name]))
        rarer = self._rarer.get(name, [])
        share = _RARER_OF_MANY if len(rarer) > _MANY or name == "frame" else _RARER
        if rarer and (name not in self._common or self._rng.random() < share):
            return self._pick(rarer)
        words = self._common[name]
        plainest = name not in _EVENLY_DRAWN and self._rng.random() < _FIRST_WORD
        return str(words[0] if plainest else self._pick(words))

    def _noun(self, group: Group, kind: str = "") -> str:
        kind = kind or self._pick(KINDS[group])
        named = (kind in self._common or kind in self._own) and self._rng.random() > _GENERAL_NOUN
        return f"{{{kind}}}" if named else f"{{any_{group}}}"

    def any_errand(self, skill: Any = None) -> Errand:
        skill, colours = skill or self._pick(THING_SKILLS), [*COLOURS, *[""] * 5]
        side = self._pick([*SIDES, *[""] * 5])
        colour = self._pick(colours) if not side or self._rng.random() < 0.25 else ""
        return Errand(skill, colour, side, self._pick(colours) if skill == "box" else "")

    def _order(
        self, errand: Errand, noun: str, table: str, shape: str = "", decoy: str = ""
    ) -> str:
        colour = f"{{{errand.colour}}}"
        if errand.side:
            noun = f"{colour} {noun}" if errand.colour else noun
        phrase = "{sided}" if errand.side else "{coloured}" if errand.colour else "{plain}"
        it = self.fill(phrase, noun=noun, colour=colour, side=errand.side)
        phrase = "{coloured}" if errand.table_colour else "{bare_table}"
        to = self.fill(phrase, noun=table, colour=f"{{{errand.table_colour}}}")
        shapes = self._shapes[errand.skill]
        # A room may have nothing of the sort beside its target.
        while not shape or (not decoy and "next to" in shape):
            shape = self._pick(shapes)
        return self.fill(shape, it=it, to=to, decoy=decoy)

    def _faulty(self, fault: str) -> str:
        if fault in self._shapes:
            return self.fill(self._pick(self._shapes[fault]))
        if self._rarer and fault == "wrong thing" and self._rng.random() < _CURT_FAULT:
            return self.fill(self._pick(phrases("training")["curt"][fault]))
        errand = self.any_errand()
        groups: list[Group] = [TARGET_GROUPS[errand.skill], "table"]
        nouns = [self._noun(group) for group in groups]
        colours = [errand.colour, errand.table_colour]
        spoilt = int(errand.skill == "box" and self._rng.random() < 0.4)
        if fault == "other colour":
            colours[spoilt] = "other_colour"
        else:
            other = self._pick([g for g in KINDS if g not in (groups[spoilt], "clutter")])
            nouns[spoilt] = self._pick(["{other_thing}", self._noun(other)])
        return self._order(Errand(errand.skill, colours[0], errand.side, colours[1]), *nouns)

    def _typed(self, order: str, framed: bool = True) -> str:
        """As people type: polite or terse, in any case, with or without a full stop."""
        if framed and not _NO_IMPERATIVE.match(order) and self._rng.random() < _FRAMED:
            order = self.fill("{frame}", order=order)
        if self._rng.random() < 0.08:
            order = re.sub(r"\bthe ", "", order)
        order = re.sub(r"\ba (?=[aeiou])", "an ", " ".join(order.split()))
        order = re.sub(r" ?,+(?=[,.?:;]|$)", "", order)
        if order[-1:].isalnum():
            order += self._pick(["", "", "", ".", ".", "!"])
        return self._pick([order] * 6 + [order.capitalize()] * 5 + [order.upper()])
