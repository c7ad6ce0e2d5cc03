"""Does with the remote and the hoist what the checklist asks of a person."""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.runtime.motion_file import read_motion
from onlooker.sim2real.g1.modes import (
    BALANCING,
    DAMP,
    FINISHED,
    HOLDING,
    PASSIVE,
    RAMP,
    STAND,
    TRACK,
)
from onlooker.sim2real.g1.sim.body import HANGING, LOWERED, Body
from onlooker.sim2real.g1.sim.judge import Judge
from onlooker.sim2real.g1.wire import Button

Verdict = dict[str, Any]
_PATIENCE, _LONGEST_ANSWER = 30.0, 0.5


class Operator:
    """Its scripts yield the buttons to hold, once for each state that the robot sends."""

    def __init__(self, body: Body, send_motion: Callable[[str], None]) -> None:
        self._body, self._send_motion = body, send_motion
        self.status: dict[str, Any] = {"state": PASSIVE, "reason": "", "barred": "no policy node"}

    def episode(self, file: Path, heading: float) -> Generator[Button, None, Verdict]:
        """From hanging limp, through one motion, to damping."""
        yield from self.until(lambda: not self.status["barred"])
        if self.status["queue"]:
            self._send_motion("")
        self._send_motion(str(file))
        yield from self.stand_up(heading)
        verdict = yield from self.trial(file)
        yield from self.damp()
        return verdict

    def damp(self) -> Iterator[Button]:
        # A launch that is being stopped keeps its robot, and its last trial does not count.
        yield from self.until(lambda: not self.status["barred"])
        yield from self._press(Button.SELECT, DAMP)

    def stand_up(self, heading: float) -> Iterator[Button]:
        self._body.hang(heading)
        yield from self.wait(0.3)
        yield from self.until(lambda: not self.status["barred"])
        yield from self._press(Button.START, RAMP)
        yield from self.until(lambda: self.status["reason"] == HOLDING)
        self.work_hoist()
        yield from self.wait(0.8)
        yield from self._press(Button.A, STAND)
        self.work_hoist()
        yield from self.wait(1.0)

    def trial(self, file: Path) -> Generator[Button, None, Verdict]:
        """Have the standing robot play this motion, which it has been sent."""
        body, motion = self._body, read_motion(file)
        verdict = {"success": False, "by": "simulator", "motion": motion.name}
        yield from self.until(lambda: self.status["queue"])
        deadline, judge = body.time + _LONGEST_ANSWER, Judge(motion, body.data.qpos, body.time)
        while self.status["state"] != TRACK:
            if body.time > deadline:
                return verdict | {"reason": self._why()}
            yield Button.X
        while not judge.over:
            if self.status["state"] != TRACK and self.status["reason"] != FINISHED:
                return verdict | {"reason": self.status["reason"]}
            judge.watch(body.data.qpos, body.time)
            yield Button.NONE
        found = {"reason": judge.failure or FINISHED, "furthest_m": round(judge.furthest, 3)}
        return verdict | found | {"success": not judge.failure}

    def attend(self) -> Iterator[Button]:
        """Only work the hoist, for someone who calls the services."""
        while True:
            self.work_hoist()
            yield Button.NONE

    def work_hoist(self) -> None:
        state = self.status["state"]
        if state in BALANCING and not self.status["dry_run"]:
            self._body.hoist = None
        elif self.status["reason"] == HOLDING and not self.status["dry_run"]:
            self._body.hoist = LOWERED
        else:
            self._body.hoist = HANGING

    def wait(self, seconds: float) -> Iterator[Button]:
        end = self._body.time + seconds - 1e-9
        while self._body.time < end:
            yield Button.NONE

    def _press(self, button: Button, state: str) -> Iterator[Button]:
        yield Button.NONE
        yield from self.until(lambda: self.status["state"] == state, button)

    def until(self, done: Callable[[], object], held: Button = Button.NONE) -> Iterator[Button]:
        deadline = self._body.time + _PATIENCE
        while not done():
            refused = "refusal" in self.status and not self.status["barred"]
            if self._body.time > deadline or (refused and self.status["state"] == PASSIVE):
                raise OnlookerError(f"The G1 stays in {self.status['state']}: {self._why()}")
            yield held

    def _why(self) -> str:
        return str(self.status.get("refusal") or self.status["barred"] or self.status["reason"])
