"""Writing to the terminal, or to a program that reads JSON."""

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TextIO

from onlooker.core.files import plain_json

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str, stream: TextIO) -> str:
    """File names may hold terminal escapes, or characters that the stream cannot encode."""
    encoding = stream.encoding or "utf-8"
    return _CONTROL_CHARACTERS.sub("?", text).encode(encoding, "backslashreplace").decode(encoding)


def say(text: str, stream: TextIO) -> None:
    with suppress(BrokenPipeError):  # A reader such as `head` has had enough.
        print(printable(text, stream), file=stream, flush=True)


class JsonOutput:
    """Keeps standard output for one JSON object, and sends all other prints to standard error.

    This lasts until the process ends, which is when C libraries flush what they printed.
    """

    def __init__(self) -> None:
        sys.stdout.flush()
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def write(self, content: Mapping[str, Any]) -> None:
        plain = plain_json(content)
        with os.fdopen(self._descriptor, "w", encoding="ascii") as stream:
            print(json.dumps(plain), file=stream)
