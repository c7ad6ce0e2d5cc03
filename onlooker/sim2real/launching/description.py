"""A launch as plain data: which nodes run, with which parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Role = Literal["policy", "helper", "supervisor", "robot", "logger"]
"""In the order in which they are stopped. `robot` is the simulated one."""

FAILED, REFUSED = 1, 2
"""A node's exit codes: for a fault while it ran, and for settings that it would not start with."""


@dataclass(frozen=True)
class Arguments:
    """What a user chooses for a launch. Each launch reads the ones that it needs."""

    out: Path
    sim: bool = False
    policy: Path | None = None
    task: str = ""
    rig: Path | None = None
    params: Path | None = None
    episodes: int = 0
    """Trials after which the launch ends; 0 runs on until it is stopped."""
    seed: int = 0
    dry_run: bool = False
    motions: tuple[Path, ...] = ()
    mugs: tuple[Path, ...] = ()
    text: str | None = None


@dataclass(frozen=True)
class Process:
    """A node, run as `python -m module`. A parameter that is None or empty is left out."""

    name: str
    module: str
    role: Role = "helper"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remaps: Mapping[str, str] = field(default_factory=dict)
    lockstep: bool = True
    """Whether the simulated robot waits for it. Turns go in the launch's order."""
    terminal: bool = False
    """Whether it reads the keyboard."""
