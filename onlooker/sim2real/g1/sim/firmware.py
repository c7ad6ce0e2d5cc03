"""What a G1's own computer does with commands and with requests to its motion switcher."""

import json

import numpy as np

from onlooker.sim2real.g1.release import CHECK_MODE, RELEASE_MODE
from onlooker.sim2real.g1.sim.body import Body
from onlooker.sim2real.g1.wire import Command

_NO_SUCH_API = 3203


class Firmware:
    """The built-in controller gives no torque here. It only keeps every command from the motors."""

    def __init__(self, body: Body) -> None:
        self._body, self.mode = body, "ai"

    def obey(self, message: bytes) -> Command:
        """Raises a ValueError that says why a command is ignored."""
        command = Command.decode(message)
        if self.mode:
            raise ValueError("the built-in controller has not been released")
        if command.machine != self._body.machine:
            raise ValueError(f"its mode_machine is {command.machine}, not {self._body.machine}")
        parts = (command.target, command.speed, command.torque, command.stiffness, command.damping)
        if not np.isfinite(parts).all():
            raise ValueError("it is not finite")
        self._body.send(command)
        return command

    def answer(self, api: int) -> tuple[int, str]:
        """The status code and the data."""
        if api == CHECK_MODE:
            return 0, json.dumps({"form": "0", "name": self.mode})
        if api == RELEASE_MODE:
            self.mode = ""
            return 0, ""
        return _NO_SUCH_API, ""
