"""Releases the G1's built-in controller through Unitree's motion switcher."""

import json
import time

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED

CHECK_MODE, RELEASE_MODE = 1001, 1003
_RETRY_SECONDS, _PATIENCE_SECONDS = 1.0, 10.0


class Release:
    """Asks which controller runs, and has it released, until none does."""

    def __init__(self, now: float) -> None:
        self.done = False
        self._due, self._deadline = now, now + _PATIENCE_SECONDS
        self._next, self._released = CHECK_MODE, False
        self._asked: set[int] = set()
        self._trouble = "the motion switcher does not answer"

    def request(self, now: float) -> tuple[int, int] | None:
        """The id and API id of a request that is due."""
        if now > self._deadline:
            raise OnlookerError(
                f"The built-in controller was not released: {self._trouble}. Press L2+R2 on the "
                "remote, and set the parameter `release` to false."
            )
        if now < self._due:
            return None
        api, self._next, self._due = self._next, CHECK_MODE, now + _RETRY_SECONDS
        # Every client hears every answer. Unitree's own tell theirs apart by this clock too.
        self._asked.add(identity := time.monotonic_ns())
        return identity, api

    def hear(self, identity: int, api: int, code: int, data: str) -> None:
        if identity not in self._asked:
            return
        if code:
            self._trouble = f"the motion switcher answers with error {code}"
        elif api == CHECK_MODE:
            self._hear_mode(data)
        elif not self._released:
            self._released, self._due = True, 0.0

    def _hear_mode(self, data: str) -> None:
        try:
            name = json.loads(data)["name"]
        except MALFORMED:
            self._trouble = f"the motion switcher answers {data!r}"
            return
        self.done, self._next = name == "", RELEASE_MODE
        self._trouble = f"the mode {name!r} goes on running"
        if not self._released:
            self._due = 0.0
