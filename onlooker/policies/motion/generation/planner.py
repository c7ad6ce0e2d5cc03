"""One errand's motion, from a sentence and from what the camera shows along the way."""

from typing import NamedTuple

import numpy as np
import torch

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.errand import TARGET_GROUPS
from onlooker.policies.motion.generation.decoder.model import Decoder
from onlooker.policies.motion.generation.decoder.situation import Situation
from onlooker.policies.motion.generation.generator import Generator, context_of
from onlooker.policies.motion.generation.recollection import Recollection
from onlooker.policies.motion.generation.selection import Judgement, is_too_lively, judge
from onlooker.policies.motion.generation.tokens.tokeniser import SIZES
from onlooker.policies.motion.generation.words.wording import MOVES
from onlooker.policies.motion.human.body import Human

SAMPLES = 24
_GOOD_ENOUGH, _WORTH_CHANGING = 0.05, 0.012
_LEAST_CLEARANCE, _GREATEST_MISS = 0.2, 0.5
CONTEXT_STEPS, LAG_STEPS = 2, 3
"""A new plan is told the last steps of the old, which runs on for a few after the look."""
_STRANGE = "The picture is unlike the rendered rooms that it learned from, so it may see wrongly."
_RECORDED = "This move is from recordings, and such moves often topple it. Try it in simulation."


class Refusal(OnlookerError):
    """The robot should not move."""


class Choice(NamedTuple):
    tokens: np.ndarray
    human: Human
    judgement: Judgement


class Planner:
    """Places are on the floor, from where the robot stood and faced when it began.

    With one sample nothing is chosen, and no motion is refused for its faults.
    """

    def __init__(
        self,
        generator: Generator,
        sentence: str,
        image: np.ndarray,
        camera: Camera,
        seed: int = 0,
        samples: int = SAMPLES,
    ) -> None:
        self._generator, self._sentence, self._samples = generator, sentence, samples
        self._random, self.seen = torch.Generator().manual_seed(seed), Recollection()
        if (reading := generator.words.read(sentence)) is None:
            raise Refusal(
                f"It has no skill for {sentence!r}. It can walk to a mat, kick a ball, sit on a "
                f"seat, and carry a box to a table, or else: {', '.join(MOVES)}."
            )
        self.errand, self._context = reading.errand, None
        self.seen.add(generator.eyes.see(image, camera))
        strange = self.errand.skill != "move" and generator.eyes.finds_strange(image, camera)
        self.warnings = [_STRANGE] * strange + [_RECORDED] * reading.is_caption
        self._named = self._find_named()
        if self.errand.skill == "move":
            pictured = generator.notes.get("recordings")
            gist = generator.eyes.gist(image).numpy() if pictured else None
            self._context = context_of(reading.meaning, gist)
        self.choice = self._best(image, np.zeros((0, len(SIZES)), int))
        found = self.choice.judgement
        if samples > 1 and self.errand.skill == "move" and is_too_lively(self.choice.human):
            raise Refusal(
                f"The motion for {sentence!r} runs or jumps, and the robot would probably fall. "
                "To see it all the same, generate it with --samples 1."
            )
        if samples > 1 and (found.clearance < _LEAST_CLEARANCE or found.miss > _GREATEST_MISS):
            fault = "does it" if found.miss > _GREATEST_MISS else "clears what is in the way"
            raise Refusal(
                f"None of {samples} motions for {sentence!r} {fault}. Give the robot more room, "
                "or start it 1.5 to 3.5 m from the thing."
            )

    @property
    def situation(self) -> Situation:
        things = self.seen.things
        target, table = (None if number is None else things[number] for number in self._named)
        others = [thing for thing in things if thing is not target]
        return Situation(self.errand.skill, target, table, others, self._context)

    def look_again(self, image: np.ndarray, camera: Camera, kept_steps: int) -> bool:
        """Whether it has changed the motion after its first `kept_steps` steps of tokens."""
        self.seen.add(self._generator.eyes.see(image, camera))
        tokens, human, _ = self.choice
        self.choice = Choice(tokens, human, judge(human, self.situation))
        if self.choice.judgement.cost < _GOOD_ENOUGH or kept_steps >= len(tokens):
            return False
        other = self._best(image, tokens[:kept_steps])
        if changes := other.judgement.cost < self.choice.judgement.cost - _WORTH_CHANGING:
            self.choice = other
        return changes

    def _find_named(self) -> tuple[int | None, int | None]:
        errand, things = self.errand, self.seen.things
        if errand.skill == "move":
            return None, None
        if (target := errand.target_among(things)) is None:
            raise self._not_in_view(errand.colour, TARGET_GROUPS[errand.skill])
        if not errand.side and (count := len(errand.candidates_among(things))) > 1:
            self.warnings.append(
                f"{count} things fit the sentence, and it takes the nearest. To choose, name a "
                "colour or a side."
            )
        if errand.skill != "box":
            return things.index(target), None
        if (table := errand.table_among(things, target)) is None:
            raise self._not_in_view(errand.table_colour, "table to put the box on")
        return things.index(target), things.index(table)

    def _not_in_view(self, colour: str, noun: str) -> Refusal:
        advice = _STRANGE if _STRANGE in self.warnings else "Turn it towards one, within 4 m."
        return Refusal(f"It sees no {f'{colour} {noun}'.strip()}. {advice}")

    def _best(self, image: np.ndarray, known: np.ndarray) -> Choice:
        decoder, tokeniser = self._generator.decoder, self._generator.tokeniser
        situation, asked = self.situation, (self._samples, self._random)
        if isinstance(decoder, Decoder):
            drawn = decoder.sample(tokeniser.quantiser, situation, known, *asked)
        else:
            drawn = decoder.sample(image, self._sentence, known[-CONTEXT_STEPS:], *asked)
        motions = [np.r_[known, tokens] for tokens in drawn if len(known) + len(tokens)]
        if not motions:
            raise Refusal(f"The generator gave no motion for {self._sentence!r}. Train it longer.")
        choices = (
            Choice(tokens, human, judge(human, situation))
            for tokens, human in zip(motions, tokeniser.decode(motions), strict=True)
        )
        return min(choices, key=lambda choice: choice.judgement.cost)
