"""The generator node without ROS: a plan's way from an instruction to the policy node."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path
from onlooker.policies.motion.files.saving import save_motion
from onlooker.sim2real.g1.errands import topics
from onlooker.sim2real.g1.errands.plan import Plan
from onlooker.sim2real.g1.errands.settings import Settings
from onlooker.sim2real.g1.errands.stance import Stance
from onlooker.sim2real.g1.errands.view import Feed, View
from onlooker.sim2real.seeing.sketch import Sketch, drawn_on

IDLE, LOOKING, SHOWN = "idle", "looking", "shown"
REFUSED, EXPIRED, DISCARDED, CONFIRMED = "refused", "expired", "discarded", "confirmed"
PLANS = "plans"
_PATIENCE_SECONDS = 1.5
READING_SECONDS = 0.5
"""A confirmation that comes sooner was given before the plan could be seen."""


class Offer(NamedTuple):
    plan: Plan
    view: View
    file: Path
    shown_at: float


class Dispatcher:
    """Feed `stance` and `feed`, and call `tend` once a period, which may take seconds to plan.

    Requests return what was done, or raise an OnlookerError that says why not.
    """

    def __init__(
        self,
        settings: Settings,
        planning: Callable[[str, View, int], Plan],
        clock: Callable[[], float],
        announce: Callable[[dict[str, Any]], None],
        hand_over: Callable[[Path], None],
    ) -> None:
        self._settings, self._planning, self._clock = settings, planning, clock
        self._announce, self._hand_over = announce, hand_over
        self.stance, self.feed = Stance(), Feed(settings)
        self.offer: Offer | None = None
        self.picture: np.ndarray | None = None
        """The last one that was planned from, with the plan drawn on it, or why there is none."""
        self._sentence, self._number, self._asked = settings.text.strip(), 0, -math.inf
        self._enter(IDLE, "waiting for an instruction")

    def instruct(self, sentence: str) -> None:
        if self.offer:
            self._enter(EXPIRED, "A new instruction has come.")
        self._sentence, self._asked = sentence.strip(), self._clock()
        self._number += 1
        if self._sentence:
            self._enter(LOOKING, "waiting for a picture from the standing robot")
        else:
            self._enter(REFUSED, f"There is no instruction. Publish one on {topics.INSTRUCTION}.")

    def make(self) -> str:
        """Plan again for the last instruction."""
        self.instruct(self._sentence)
        if self._state == REFUSED:
            raise OnlookerError(self._reason)
        return f"Planning for {self._sentence!r}."

    def hear_status(self, status: dict[str, Any]) -> None:
        before, self.stance.status = self.stance.status, status
        if self.offer and any(before[key] != status[key] for key in ("state", "reason")):
            self._enter(EXPIRED, f"The robot has gone to {status['state']}: {status['reason']}.")

    def tend(self) -> None:
        if self._state == LOOKING:
            self._look()
        # At first, the states that came while it planned are still waiting to be read.
        elif self.offer and self._clock() >= self.offer.shown_at + READING_SECONDS:
            self._watch(self.offer)

    def confirm(self) -> str:
        if self._clock() < self._offered().shown_at + READING_SECONDS:
            raise OnlookerError("The plan has only just been shown. Look at it, and confirm again.")
        self.tend()
        file = self._offered().file
        self._enter(CONFIRMED, f"{file.stem} goes to the policy node")
        self._hand_over(file)
        return f"Confirmed {file.stem}."

    def discard(self) -> str:
        if self._state != LOOKING:
            self._offered()
        self._enter(DISCARDED, "Nothing will move.")
        return "Discarded."

    def _offered(self) -> Offer:
        if self.offer is None:
            raise OnlookerError(f"No plan is shown ({self._state}: {self._reason})")
        return self.offer

    def _look(self) -> None:
        now = self._clock()
        try:
            self.stance.check(now)
            view = self.feed.look(self.stance, now)
        except OnlookerError as error:
            if now - self._asked > _PATIENCE_SECONDS:
                self._enter(REFUSED, str(error))
            return
        try:
            self._show(
                self._planning(self._sentence, view, self._settings.seed + self._number), view
            )
        except (OnlookerError, OSError) as error:
            self._draw(view, Sketch(caption=str(error)))
            self._enter(REFUSED, str(error))

    def _show(self, plan: Plan, view: View) -> None:
        file = self._settings.out / PLANS / f"plan-{self._number}.npz"
        file.parent.mkdir(parents=True, exist_ok=True)
        save_motion(file, plan.placed_at(view.pose))
        picture = self._draw(view, Sketch(plan.outlines(), self._sentence))
        with atomic_path(file.with_suffix(".png")) as temporary:
            Image.fromarray(picture).save(temporary)
        self._enter(
            SHOWN,
            f"{plan.summary}. See {file.with_suffix('.png')}, and confirm within "
            f"{self._settings.plan_timeout:g} s.",
            Offer(plan, view, file, self._clock()),
        )

    def _watch(self, offer: Offer) -> None:
        now, timeout = self._clock(), self._settings.plan_timeout
        try:
            if now - offer.shown_at > timeout:
                raise OnlookerError(f"It was not confirmed within {timeout:g} s.")
            self.stance.check(now)
            self.stance.check_unmoved(offer.view.pose)
        except OnlookerError as error:
            self._enter(EXPIRED, str(error))

    def _draw(self, view: View, sketch: Sketch) -> np.ndarray:
        self.picture = drawn_on(view.pixels, view.camera, sketch)
        return self.picture

    def _enter(self, state: str, reason: str, offer: Offer | None = None) -> None:
        if self.offer and state != CONFIRMED:
            self._draw(self.offer.view, Sketch(caption=f"{state}: {reason}"))
        self._state, self._reason, self.offer = state, reason, offer
        status = {"state": state, "reason": reason, "instruction": self._sentence}
        self._announce(status | {"number": self._number, "time": self._clock()})
