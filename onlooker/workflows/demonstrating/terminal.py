"""Single keys from the terminal, as they are pressed."""

import os
import re
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ESCAPE = re.compile(r"\x1b(?:[\[O][0-9;]*)?.?")
_ARROWS = {"A": "i", "B": "k", "C": "l", "D": "j"}


@contextmanager
def terminal_keys(press: Callable[[str], None]) -> Iterator[None]:
    """The arrows are i, j, k and l. Without a terminal, nothing is pressed."""
    if not sys.stdin.isatty():
        yield
        return
    descriptor, done = sys.stdin.fileno(), threading.Event()
    before = termios.tcgetattr(descriptor)

    def listen() -> None:
        while not done.is_set():
            if select.select([descriptor], [], [], 0.1)[0]:
                if not (typed := os.read(descriptor, 1024).decode(errors="ignore")):
                    return
                # The arrows' sequences end in letters that would otherwise redo or stop.
                press(_ESCAPE.sub(lambda found: _ARROWS.get(found[0][2:], ""), typed).lower())

    tty.setcbreak(descriptor)
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        done.set()
        listener.join()
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


@contextmanager
def interrupt_as_key(press: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C waits its turn, so that it cannot cut a save in two. A second one does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupted(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        press()

    before = signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
