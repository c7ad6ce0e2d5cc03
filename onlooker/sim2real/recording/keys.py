"""The node that calls a service for each key that is pressed in its terminal."""

import os
import select
import sys
import termios
import tty
from dataclasses import dataclass
from typing import Any

from std_srvs.srv import Trigger

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.ros.node import Node, run


@dataclass(frozen=True)
class Settings:
    keys: tuple[str, ...]
    """Each a character, `=` and a Trigger service."""


class Keys(Node):
    def __init__(self) -> None:
        super().__init__("keys")
        bindings = self.settings(Settings).keys
        if faulty := [binding for binding in bindings if binding[1:3] != "=/"]:
            raise OnlookerError(f"keys has {faulty[0]!r}. Write a key, = and a /service.")
        self._callers = {b[0]: self.create_client(Trigger, b[2:]) for b in bindings}
        self._terminal = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
        if self._terminal:
            tty.setcbreak(sys.stdin)
            self.get_logger().info(f"Keys: {', '.join(bindings)}")
        else:
            self.get_logger().info(f"No terminal for keys. Call: {', '.join(bindings)}")

    def step(self) -> None:
        super().step()
        if self._terminal and select.select([sys.stdin], [], [], 0)[0]:
            pressed = os.read(sys.stdin.fileno(), 64).decode(errors="ignore")
            # An arrow or function key is an escape and some letters.
            for key in pressed.partition("\x1b")[0]:
                self._call(self._callers.get(key))

    def close(self) -> None:
        if self._terminal:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, self._terminal)

    def _call(self, caller: Any) -> None:
        if caller and caller.service_is_ready():
            caller.call_async(Trigger.Request())
        elif caller:
            self.get_logger().warning(f"Nothing offers {caller.srv_name} yet. Press it again.")


def main() -> None:
    run(Keys)


if __name__ == "__main__":
    main()
