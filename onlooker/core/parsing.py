"""What all parsers share: limits on size and nesting, and the errors that malformed data causes."""

import json
import sys
from pathlib import Path
from tokenize import TokenError
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**28
MAX_SETTINGS_BYTES = 100_000
_MOST_DOTS = 200

MALFORMED = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
"""What code raises when it takes data for what it is not. Catch all of them round any parsing."""
MALFORMED_ARRAY = (*MALFORMED, SyntaxError, TokenError)
"""NumPy parses the header of an .npy file as Python."""


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    if path.stat().st_size > limit:
        raise ValueError(f"it is over the limit of {limit:,} bytes")


def bounded_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    check_size(path, limit)
    return path.read_bytes()


def load_json(path: Path, limit: int = MAX_BYTES) -> Any:
    return json.loads(bounded_bytes(path, limit))


def load_toml(path: Path) -> dict[str, Any]:
    text = bounded_bytes(path, MAX_SETTINGS_BYTES).decode("utf-8-sig")
    # A dotted key takes time and memory by the square of its length.
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise ValueError(f"a line has over {_MOST_DOTS} dots")
    return tomllib.loads(text)
