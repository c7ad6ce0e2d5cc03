"""What the policy node and its supervisor tell each other."""

from __future__ import annotations

import json
from typing import NamedTuple

from onlooker.core.parsing import MALFORMED

WATCHING, ENDING, IN_CHARGE = "watching", "ending", "in charge"
"""What the supervisor says of itself."""


class Heartbeat(NamedTuple):
    """All that the supervisor needs to take over."""

    mode: str
    position: list[float]
    velocity: list[float]
    targets: list[list[float]]
    """The last three."""
    files: dict[str, str]
    """The clip that is playing and the next one, by number."""
    playing: str
    frame: int
    cut: int | None
    leaving: str
    """Why this is the last heartbeat, if it is."""

    def encode(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def decode(cls, text: str) -> Heartbeat | None:
        try:
            return cls(**json.loads(text))
        except MALFORMED:
            return None
