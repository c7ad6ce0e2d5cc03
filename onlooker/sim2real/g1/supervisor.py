"""The supervisor without ROS: a second tracker, which takes the robot if the first falls silent."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.console import Console
from onlooker.sim2real.g1.course import Clip, open_clip
from onlooker.sim2real.g1.heartbeat import ENDING, IN_CHARGE, WATCHING, Heartbeat
from onlooker.sim2real.g1.modes import DAMP, PASSIVE
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.wire import Command, State


class Supervisor(Console):
    """It only ever stands or damps, and it never gives the robot back."""

    def __init__(
        self, tracker: Tracker, settings: Settings, announce: Callable[[dict[str, Any]], None]
    ) -> None:
        super().__init__(tracker, settings, announce)
        self.barred = "the policy node has gone. Damp, and start the launch again"
        self.in_charge = False
        self._reader, self._clips = ThreadPoolExecutor(1), dict[str, Future[Clip]]()
        self._last: Heartbeat | None = None
        self._newest: tuple[State, float] | None = None
        self._heard = self._looked = -math.inf

    @property
    def stance(self) -> str:
        return IN_CHARGE if self.in_charge else ENDING if self.ending else WATCHING

    @property
    def safe(self) -> bool:
        if self.in_charge:
            return super().safe
        idle = self._last is None or self._last.mode in (PASSIVE, DAMP)
        # A policy node that is still alive by then is going on alone.
        return idle or self._heard > self._ends + self.settings.heartbeat_timeout

    def hear(self, beat: Heartbeat, now: float) -> None:
        self._last, self._heard = beat, now
        tracker = self.controller.tracker
        self._clips = {
            number: self._clips.get(number) or self._reader.submit(open_clip, file, tracker)
            for number, file in beat.files.items()
        }

    def sense(self, state: State, now: float) -> None:
        if self.in_charge:
            super().sense(state, now)
        else:
            self._newest = state, now

    def command(self, now: float) -> Command | None:
        last, timeout = self._last, self.settings.heartbeat_timeout
        # After a pause of its own, the heartbeats that it missed are still waiting to be read.
        paused, self._looked = now - self._looked > timeout, now
        if paused and not self.in_charge:
            self._heard = max(self._heard, now - timeout / 2)
        if not self.in_charge and last and last.mode != PASSIVE:
            if last.leaving:
                self._take_over(last, now, f"the policy node has ended after {last.leaving}")
            elif now - self._heard > timeout:
                self._take_over(
                    last, now, f"the policy node is silent for {now - self._heard:.2f} s"
                )
        return super().command(now) if self.in_charge else None

    def end(self, reason: str, now: float) -> None:
        if self.in_charge:
            super().end(reason, now)
        else:
            self.ending, self._ends = reason, now + self.settings.parting_seconds

    def _take_over(self, last: Heartbeat, now: float, reason: str) -> None:
        self.in_charge, read = True, self._clips.get(last.playing)
        if self._newest:
            self.sense(*self._newest)
        self.controller.now = now
        clip = read.result() if read and read.done() and not read.exception() else None
        self.controller.take_over(last, now - self._heard, clip, reason)
