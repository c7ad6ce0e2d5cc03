"""A varied set of motions that needs no download."""

from collections.abc import Callable
from functools import partial

import numpy as np

from onlooker.core.motion import Motion
from onlooker.policies.motion.synthesis import exercises, gaits, gestures
from onlooker.policies.motion.synthesis.balance import balanced
from onlooker.policies.motion.synthesis.plan import Plan

Move = Callable[[Plan, np.random.Generator], None]

KINDS: dict[str, tuple[Move, ...]] = {
    "walk": (gaits.walk,),
    "stand": (exercises.stand,),
    "turn": (gaits.turn,),
    "reach": (exercises.stand, gestures.reach),
    "sidestep": (gaits.side_step,),
    "squat": (exercises.squat,),
    "kick": (exercises.kick,),
    "jog": (gaits.jog,),
    "jump": (exercises.jump,),
    "wave": (exercises.stand, gestures.wave),
    "walk_back": (gaits.walk_backwards,),
    "walk_turn": (gaits.walk_curve,),
    "walk_reach": (gaits.stroll, partial(gestures.reach, bending=0.5)),
    "walk_wave": (gaits.stroll, gestures.wave),
}
# Every kind, and then the most useful ones again.
_ROUND = (*KINDS, "walk", "reach", "walk_turn", "jog", "walk_reach", "walk")
_ATTEMPTS = 100


def synthesise(count: int, seed: int) -> list[Motion]:
    """Clips of 4 to 10 s at 50 fps, named `<kind>-<n>`. A longer list begins with the shorter."""
    return [_clip(_ROUND[number % len(_ROUND)], number, seed) for number in range(count)]


def _clip(kind: str, number: int, seed: int) -> Motion:
    rng = np.random.default_rng([seed, number])
    for _ in range(_ATTEMPTS):
        plan = Plan(rng.uniform(4, 10))
        for move in KINDS[kind]:
            move(plan, rng)
        if (motion := balanced(plan, f"{kind}-{number}")) is not None:
            return motion
    raise RuntimeError(f"None of {_ATTEMPTS} plans of the kind {kind} was possible.")
