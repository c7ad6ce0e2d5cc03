"""How a person works the controller: requests by name, the remote, the status, and ending."""

import math
from collections.abc import Callable
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.controller import Controller
from onlooker.sim2real.g1.modes import DAMP, PASSIVE
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.wire import Button, Command, State

REQUESTS = ("arm", "stand", "play", "stop", "damp", "disarm")
SAFE_REQUESTS = ("stop", "damp", "disarm")
_LAST_DAMPINGS = 3
_DAMPING_CHORD = Button.L2 | Button.B  # What damps under Unitree's own controller.
_MOVING_BUTTONS: dict[int, str] = {Button.START: "arm", Button.A: "stand", Button.X: "play"}


class Console:
    def __init__(
        self, tracker: Tracker, settings: Settings, announce: Callable[[dict[str, Any]], None]
    ) -> None:
        self.controller = Controller(tracker, settings, self.announce)
        self.settings = settings
        self.barred = ""
        """Why no request that sets the robot moving can be taken."""
        self.ending, self._ends, self._dampings = "", math.inf, 0
        self._announce, self._buttons = announce, ~0

    @property
    def safe(self) -> bool:
        """Whether the process may end."""
        return self.controller.mode == PASSIVE or self._dampings >= _LAST_DAMPINGS

    def announce(self, refusal: str = "") -> None:
        controller = self.controller
        status = {
            "state": controller.mode,
            "reason": controller.reason,
            "time": max(controller.now, 0.0),
            "armed": controller.arming or controller.mode != PASSIVE,
            "dry_run": controller.settings.dry_run,
            "queue": [clip.motion.name for clip in controller.queue],
            "barred": self.barred,
            "seated": controller.seated,
        }
        self._announce(status | ({"refusal": refusal} if refusal else {}))

    def sense(self, state: State, now: float) -> None:
        self.controller.sense(state, now)
        before, self._buttons = self._buttons, int(state.buttons)
        if request := _pressed(self._buttons, before):
            self.request(request, "the remote")

    def act(self, now: float, send: Callable[[Command, float], None]) -> bool:
        """Call it after each state, and from a timer. Tells whether a command was sent."""
        if command := self.command(now):
            send(command, now)
        self.controller.follow_up()
        return command is not None

    def command(self, now: float) -> Command | None:
        if now >= self._ends:
            self.controller.damp(f"the node ends after {self.ending}")
        command = self.controller.command(now)
        if command:
            self._dampings = self._dampings + 1 if self.controller.mode == DAMP else 0
        return command

    def last_command(self) -> Command | None:
        """For a process that ends before it is safe."""
        state = self.controller.state
        return Command.damp(state.machine) if state and not self.safe else None

    def end(self, reason: str, now: float) -> None:
        """A robot that balances gets `parting_seconds` to come to a stand, and then damps."""
        self.ending, self._ends = reason, now + self.settings.parting_seconds
        self.bar("the node is ending")
        self.controller.fault(reason)

    def bar(self, reason: str) -> None:
        if reason != self.barred:
            self.barred = reason
            self.announce()

    def request(self, name: str, source: str) -> tuple[bool, str]:
        """Whether it was done, and what came of it."""
        try:
            if name in ("stop", "damp"):
                act = self.controller.fault if name == "stop" else self.controller.damp
                return True, act(f"{name} from {source}")
            if self.barred and name not in SAFE_REQUESTS:
                raise OnlookerError(f"Cannot {name}: {self.barred}.")
            return True, getattr(self.controller, name)()
        except OnlookerError as error:
            self.announce(str(error))
            return False, str(error)

    def stop_button(self, pressed: bool) -> None:
        self.controller.stop_held = pressed
        if pressed:
            self.controller.fault("the stop button")


def _pressed(buttons: int, before: int) -> str | None:
    """Damping holds while its buttons are down. The rest count once, and not if down at first."""
    if not buttons:
        return None
    if buttons & Button.SELECT or buttons & _DAMPING_CHORD == _DAMPING_CHORD:
        return "damp"
    if buttons & ~before & Button.B:
        return "stop"
    # With others held, it is one of Unitree's own combinations.
    return _MOVING_BUTTONS.get(buttons) if buttons & ~before else None
