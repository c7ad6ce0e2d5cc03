"""All steps from nothing to a generator."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.acting.moves import act_move
from onlooker.policies.motion.clips.clip import Clip
from onlooker.policies.motion.generation.decoder.model import Decoder
from onlooker.policies.motion.generation.decoder.situation import Situation
from onlooker.policies.motion.generation.decoder.training import Lesson, train_decoder
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.eyes.training import train_eyes
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.generator import Generator, context_of
from onlooker.policies.motion.generation.takes import Take, acted_takes
from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.generation.tokens.tokeniser import SIZES, Tokeniser
from onlooker.policies.motion.generation.tokens.training import measure_tokeniser, train_tokeniser
from onlooker.policies.motion.generation.words.model import LONGEST, Words
from onlooker.policies.motion.generation.words.training import train_words
from onlooker.policies.motion.generation.words.wording import MOVES
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.synthesis.library import synthesise

if TYPE_CHECKING:
    from onlooker.policies.motion.generation.vlm.model import Vlm

_SHARES = {"dataset": 0.1, "tokeniser": 0.12, "eyes": 0.45, "words": 0.05, "decoder": 0.28}
_TAKES, _FEWEST_TAKES, _SECONDS_FOR_A_TAKE = 5000, 10, 0.07
_EACH_MOVE, _TAKES_FOR_AN_EXERCISE = 12, 25


def train_generator(
    job: Job,
    clips: Sequence[Clip] = (),
    held_out: Sequence[Clip] = (),
    model: str | None = None,
    tuned_from: Generator | None = None,
) -> Generator:
    """`clips` join the synthesised motions. With `tuned_from`, only the decoder is trained.

    Each part carries on from what the job's folder holds.
    """
    shares = {name: _SHARES[name] for name in ("dataset", "decoder")} if tuned_from else _SHARES

    def part(name: str) -> Job:
        seconds = job.seconds * shares[name] / sum(shares.values())
        checkpoint = job.checkpoint.with_stem(name)
        return replace(job, name=name, checkpoint=checkpoint, seconds=seconds)

    takes, moves = _acted(job, part("dataset").seconds)
    captions, start = sorted({clip.sentence for clip in clips}), None
    if tuned_from:
        tokeniser, eyes, words = tuned_from.tokeniser, tuned_from.eyes, deepcopy(tuned_from.words)
        words.set_captions(captions)
        start = tuned_from.decoder if isinstance(tuned_from.decoder, Decoder) else None
    else:
        exercises = synthesise(1 + len(takes) // _TAKES_FOR_AN_EXERCISE, job.seed)
        others = [clip.human for clip in clips] * 3 + [figure_of(motion) for motion in exercises]
        acted = [take.human for take in takes] + [move.human for move in moves]
        tokeniser = train_tokeniser(part("tokeniser"), acted, others).cpu()
        eyes, words = train_eyes(part("eyes")).cpu(), train_words(part("words"), captions).cpu()
    parts = tokeniser, eyes, words
    decoder = _decoder(part("decoder"), model, parts, takes, [*moves, *clips], start)
    notes = {
        "model": model,
        "seed": job.seed,
        "takes": len(takes),
        "clips": sorted({clip.source for clip in clips}),
        "recordings": any(clip.image is not None for clip in clips),
        "tokeniser": _tokeniser_errors(tokeniser, [clip.human for clip in held_out], job.seed),
    }
    return Generator(tokeniser, eyes, words, decoder, notes).eval()


def with_new_decoder(base: Generator, job: Job, model: str | None) -> Generator:
    """Trained on synthesised motions alone. Acting those out is not counted in the job's time."""
    parts = base.tokeniser, base.eyes, base.words
    takes, moves = _acted(job, job.seconds * _SHARES["dataset"] / _SHARES["decoder"])
    decoder = _decoder(job, model, parts, takes, moves)
    return Generator(*parts, decoder, base.notes | {"model": model, "takes": len(takes)}).eval()


def check_models(model: str | None) -> None:
    """So that a wrong name or a missing extra is found before an hour of other training."""
    Words().embed(["walk"])
    Eyes().gist(np.zeros((1, 1, 3), np.uint8))
    if model is not None:
        from onlooker.policies.motion.generation.vlm.model import Vlm

        Vlm(model, SIZES)


def _acted(job: Job, seconds: float) -> tuple[list[Take], list[Clip]]:
    count = int(np.clip(seconds / _SECONDS_FOR_A_TAKE, _FEWEST_TAKES, _TAKES))
    takes = acted_takes(job.checkpoint.parent / "takes", count, job.seed, job.progress)
    rng = np.random.default_rng(job.seed)
    return takes, [
        Clip(figure_of(act_move(move, rng), path.ROBOT_FRAMES), move, move)
        for move in MOVES * min(_EACH_MOVE, count // _FEWEST_TAKES)
    ]


def _decoder(
    job: Job,
    model: str | None,
    parts: tuple[Tokeniser, Eyes, Words],
    takes: Sequence[Take],
    clips: Sequence[Clip],
    start: Decoder | None = None,
) -> "Decoder | Vlm":
    tokeniser, eyes, words = parts
    acted = [(take, tokeniser.encode(path.on_grid(take.human))) for take in takes]
    captioned = [(c, tokeniser.encode(path.on_grid(path.at_origin(c.human)))) for c in clips]
    if model is not None:
        from onlooker.policies.motion.generation.pictured import train_on_pictures

        return train_on_pictures(job, model, acted, captioned).cpu()
    lessons = [_acted_lesson(*each) for each in acted]
    lessons += [_captioned_lesson(eyes, words, *each) for each in captioned]
    plain = [lesson for lesson in lessons if lesson.situations[0][1].skill == "move"]
    errands = [lesson for lesson in lessons if lesson.situations[0][1].skill != "move"]
    return train_decoder(job, tokeniser.quantiser, errands, plain, start).cpu()


def _tokeniser_errors(tokeniser: Tokeniser, real: Sequence[Human], seed: int) -> dict[str, object]:
    groups = {"synthesised": [figure_of(m) for m in synthesise(14, seed + 1)], "recorded": real}
    return {name: asdict(measure_tokeniser(tokeniser, own)) for name, own in groups.items() if own}


def _acted_lesson(take: Take, tokens: np.ndarray) -> Lesson:
    room = take.room
    others = [thing for thing in room.things if thing is not room.target]
    believed = {
        beat: Situation(room.errand.skill, target, table, others)
        for beat, target, table in take.beliefs
    }
    return Lesson(tokens, list(believed.items()))


def _captioned_lesson(eyes: Eyes, words: Words, clip: Clip, tokens: np.ndarray) -> Lesson:
    """A recorded errand is one like the acted ones, if the eyes find what it names."""
    is_readable = len(clip.sentence) <= LONGEST
    if clip.image is not None and is_readable and (read := words.read(clip.sentence)):
        errand = read.errand
        things = [seen.thing for seen in eyes.see(clip.image, clip.camera or BODY_CAMERA)]
        if errand.skill != "move" and (target := errand.target_among(things)):
            table = errand.table_among(things, target) if errand.skill == "box" else None
            others = [thing for thing in things if thing is not target]
            return Lesson(tokens, [(0, Situation(errand.skill, target, table, others))])
    gist = None if clip.image is None else eyes.gist(clip.image).numpy()
    context = context_of(words.embed([clip.sentence])[0], gist)
    return Lesson(tokens, [(0, Situation("move", context=context))])
