"""The plain moves, which need no thing."""

import numpy as np
from numpy.random import Generator

from onlooker.core.motion import Motion
from onlooker.policies.motion.acting.script import Posture, Script
from onlooker.policies.motion.synthesis.balance import solved
from onlooker.policies.motion.synthesis.plan import ARMS, Plan

# One step's way ahead, left and round, and how many are taken.
_STEPPED = {
    "walk forward": ((0.28, 0, 0), 5),
    "walk backward": ((-0.14, 0, 0), 5),
    "turn left": ((0, 0, np.pi / 8), 4),
    "turn right": ((0, 0, -np.pi / 8), 4),
    "step left": ((0, 0.08, 0), 5),
    "step right": ((0, -0.08, 0), 5),
}
_WAVING = np.array([-1.6, -0.7, -0.4, -0.2, 0, 0, 0])


def act_move(move: str, rng: Generator) -> Motion:
    script, size = Script(), rng.uniform(0.92, 1.08)
    if move in _STEPPED:
        change, count = _STEPPED[move]
        for step in range(count):
            script.step(np.multiply(change, (size if step else 0.6, size, size)))
        script.halt()
    elif move == "squat":
        script.assume(5, Posture(0.25 * size, 0.6, 0.1, np.array([-1.2, 0.25, 0, 0.9, 0, 0, 0])))
        script.assume(5, Posture())
    elif move == "wave":
        script.add(14, lambda plan: _wave(plan, size))
    else:
        script.assume(6, Posture())
    script.assume(2, script.posture)
    return solved(script.plan(), move)[0]


def _wave(plan: Plan, size: float) -> None:
    waving = _WAVING + np.outer(
        np.sin(2 * np.pi * plan.times / 0.96), (0, 0, 0.4 * size, 0, 0, 0, 0)
    )
    arm = plan.joints[:, ARMS[1]]
    arm += plan.during(0.5, plan.times[-1] - 0.4, 0.9)[:, None] * (waving - arm)
