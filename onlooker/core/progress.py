"""How long steps tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float, str], None]
"""Called with the step's name, the fraction of it that is done, and a short note."""


def silent(step: str, fraction: float, note: str) -> None:
    """Report nothing."""


def prefixed(progress: Progress, label: str) -> Progress:
    """For one of several like jobs."""
    return lambda step, fraction, note: progress(f"{label}: {step}", fraction, note)
