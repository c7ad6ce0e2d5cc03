"""Stands the robot up in a room, says its errand, confirms the plan, and asks the referee."""

from collections.abc import Callable, Generator
from typing import Any

from onlooker.envs.rooms.layouts import Room
from onlooker.sim2real.g1.errands.dispatcher import CONFIRMED, LOOKING, READING_SECONDS, SHOWN
from onlooker.sim2real.g1.errands.sim.body import RoomBody
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.modes import FINISHED, SEATED, TRACK
from onlooker.sim2real.g1.sim.operator import Operator, Verdict
from onlooker.sim2real.g1.wire import Button

DONE = "the errand is done"
_LINGERING_SECONDS = 0.5


class Errands:
    """It confirms whatever it is shown. `plan` is to be given the generator node's status."""

    def __init__(
        self,
        operator: Operator,
        body: RoomBody,
        say: Callable[[str], object],
        confirm: Callable[[], object],
    ) -> None:
        self._operator, self._body, self._say, self._confirm = operator, body, say, confirm
        self.plan: dict[str, Any] = {}

    def episode(
        self, room: Room, sentence: str, heading: float
    ) -> Generator[Button, None, Verdict]:
        self._body.enter(room)
        yield from self._operator.stand_up(heading)
        failure = (yield from self.ask(sentence)) or (yield from self.watch())
        yield from self._operator.damp()
        verdict = {"success": not failure, "by": "simulator", "motion": sentence}
        return verdict | {"scene": f"g1-{room.errand.skill}", "reason": failure or DONE}

    def ask(self, sentence: str) -> Generator[Button, None, str]:
        """Returns why the robot has not set off, if it has not."""
        operator, self.plan = self._operator, {}
        self._say(sentence)
        yield from operator.until(lambda: self.plan.get("state", LOOKING) != LOOKING)
        if self.plan["state"] == SHOWN:
            yield from operator.wait(READING_SECONDS)
            self._confirm()
            yield from operator.until(lambda: self.plan["state"] != SHOWN)
        if self.plan["state"] != CONFIRMED:
            return f"{self.plan['state']}: {self.plan['reason']}"
        yield from operator.until(
            lambda: operator.status["state"] == TRACK or "refusal" in operator.status
        )
        return str(operator.status.get("refusal", ""))

    def watch(self) -> Generator[Button, None, str]:
        """Returns why the errand is not done, if it is not."""
        operator, body = self._operator, self._body
        end = body.time + _LINGERING_SECONDS
        while True:
            (failed, verdict), status = body.judge(), operator.status
            if status["state"] == TRACK:
                end = body.time + _LINGERING_SECONDS
            elif status["reason"] not in (FINISHED, SEATED):
                return str(status["reason"])
            if failed or body.time > end:
                return verdict
            yield from operator.wait(PERIOD)
