"""Records a live feed between the user's start and stop, with keys from a terminal or a page."""

from __future__ import annotations

import logging
from pathlib import Path
from queue import SimpleQueue

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.core.progress import Progress
from onlooker.perception.store import check_destination, episode_count
from onlooker.sim2real.recording.recorder import Recorder
from onlooker.sim2real.recording.take import Shot
from onlooker.workflows.demonstrating.feed import Feed, View
from onlooker.workflows.demonstrating.page import served_page
from onlooker.workflows.demonstrating.terminal import interrupt_as_key, terminal_keys
from onlooker.workflows.record_result import RecordResult

START, STOP, REDO, QUIT = "r", "s", "d", "q"
_KEYS = {START: "Start", STOP: "Stop and save", REDO: "Redo", QUIT: "Quit"}

_log = logging.getLogger(__name__)


def record_live(
    feed: Feed, out: Path, episodes: int | None, host: str, port: int, progress: Progress
) -> RecordResult:
    """Until `episodes` are saved, or the user quits."""
    check_destination(out, feed.task)
    pressed: SimpleQueue[str] = SimpleQueue()
    with (
        served_page(host, port, _KEYS, feed.keys, pressed.put) as page,
        locked_folder(out),
        terminal_keys(pressed.put),
        interrupt_as_key(lambda: pressed.put(QUIT)),
    ):
        sitting = Sitting(feed, out)
        keys = ", ".join(f"{key} {does.lower()}" for key, does in {**_KEYS, **feed.keys}.items())
        progress("preview", 1.0, f"open {page.address}")
        progress("keys", 1.0, keys)
        try:
            while not sitting.over and sitting.saved != episodes:
                view = sitting.step("".join(pressed.get() for _ in range(pressed.qsize())))
                page.show(view.preview, sitting.status, sitting.recording)
                progress("record", sitting.saved / episodes if episodes else 0.0, sitting.status)
        finally:
            sitting.close()
    progress("record", 1.0, f"{sitting.saved} saved")
    return RecordResult(sitting.saved, episode_count(out), out)


class Sitting:
    """The caller holds the folder's lock."""

    def __init__(self, feed: Feed, out: Path) -> None:
        self._feed, self._stamp, self._note = feed, 0.0, ""
        self._recorder = Recorder(out, feed.source, feed.task, now=lambda: self._stamp)
        self._recorder.camera, self._recorder.table_height = feed.camera, feed.table_height
        self._started: float | None = None
        self._answer = f"Press {START} to start."
        self.over = False
        feed.set_up()

    @property
    def saved(self) -> int:
        return self._recorder.saved

    @property
    def recording(self) -> bool:
        return self._started is not None

    @property
    def status(self) -> str:
        seconds = "" if self._started is None else f"{self._stamp - self._started:.0f} s."
        return " ".join(filter(None, [f"{self.saved} saved.", self._answer, seconds, self._note]))

    def step(self, pressed: str) -> View:
        """Take a frame, and obey the keys."""
        view, recorder = self._feed.look(pressed), self._recorder
        self._stamp, self._note = view.stamp, view.note
        if view.depth:
            recorder.add_depth(Shot(view.stamp, view.depth))
        recorder.add_colour(Shot(view.stamp, view.colour))
        if view.graph is not None:
            recorder.add_graph(view.graph)
        self.over = QUIT in pressed
        actions = {START: self._start, STOP: self._stop, REDO: self._redo}
        # Stopping an episode that has been lost says why.
        for key in STOP * recorder.failed + pressed:
            try:
                self._answer = actions[key]() if key in actions else self._answer
            except OnlookerError as error:
                self._answer = str(error)
                _log.warning("%s", error)
        return view

    def close(self) -> None:
        if self.recording:
            try:
                _log.warning("%s", self._recorder.interrupt())
            except OnlookerError as error:
                _log.warning("The unfinished episode is lost. %s", error)

    def _start(self) -> str:
        if self.recording:  # A held key repeats.
            return self._answer
        answer = self._recorder.start()
        self._feed.set_up()
        self._started = self._stamp
        return answer

    def _stop(self) -> str:
        if not self.recording:
            return self._answer
        self._started, doubt = None, self._feed.doubt()
        answer = self._recorder.stop()
        self._feed.set_up()
        return f"{answer} {doubt} Press {REDO} to take it back." if doubt else answer

    def _redo(self) -> str:
        answer = self._recorder.discard() if self.recording else self._recorder.take_back()
        self._started = None
        self._feed.set_up()
        return f"{answer} Press {START} to start again."
