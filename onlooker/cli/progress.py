"""Progress on standard error: bars on a terminal, and occasional lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from onlooker.cli.output import printable, say
from onlooker.core.progress import Progress

_SECONDS_BETWEEN_LINES = 15.0
_ETA_WINDOW_SECONDS = 180.0


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if sys.stderr.isatty():
        with _bars() as progress:
            yield progress
    else:
        yield ProgressLines()


class ProgressLines:
    """A line when a step starts or ends, and few in between."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._step, self._ended = "", False
        self._first_time = self._first_fraction = self._last_line = 0.0

    def __call__(self, step: str, fraction: float, note: str) -> None:
        now, ended = self._clock(), fraction >= 1
        if step != self._step:
            self._first_time, self._first_fraction = now, fraction
        elif ended == self._ended and now - self._last_line < _SECONDS_BETWEEN_LINES:
            return
        self._step, self._ended, self._last_line = step, ended, now
        line = f"{step} {fraction:4.0%}  {note}".rstrip()
        if self._first_fraction < fraction < 1:
            left = (now - self._first_time) * (1 - fraction) / (fraction - self._first_fraction)
            line += f"  ({timedelta(seconds=round(left))} left)"
        say(line, sys.stderr)


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    display = bars.Progress(
        bars.TextColumn("{task.description}", style="bold", markup=False),
        bars.BarColumn(bar_width=20),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        bars.TextColumn("{task.fields[note]}", markup=False, table_column=Column(overflow="fold")),
        console=Console(stderr=True),
        refresh_per_second=4,
        speed_estimate_period=_ETA_WINDOW_SECONDS,
    )
    rows: dict[str, bars.TaskID] = {}

    def update(step: str, fraction: float, note: str) -> None:
        if step not in rows:
            # A resumed step starts part done, which must not count as speed.
            rows[step] = display.add_task(step, total=1000, completed=int(1000 * fraction), note="")
            display.start()
        display.update(rows[step], completed=int(1000 * fraction), note=printable(note, sys.stderr))

    try:
        yield update
    finally:
        if rows:
            display.stop()
