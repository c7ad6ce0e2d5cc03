"""Stands for a node where only its process matters. It takes a while to stop."""

import os
import signal
import sys
import time


def note(event):
    with open(os.environ["JOURNAL"], "a") as journal:  # noqa: PTH123
        journal.write(f"{name} {event}\n")


name = sys.argv[sys.argv.index("-r") + 1].removeprefix("__node:=")
requests = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, requests)
note(f"started {os.getpid()}")
note(signal.Signals(signal.sigwait(requests)).name)
time.sleep(3600 if name == "stubborn" else 0.1)
note("closed")
