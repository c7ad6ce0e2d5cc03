"""What `record` returns, with a simulator or on a robot's computer that has none."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RecordResult:
    episodes: int
    """How many this call added."""
    total: int
    out: Path
