"""The policy node without ROS: it takes motions and odometry, and answers to a supervisor."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.console import SAFE_REQUESTS, Console
from onlooker.sim2real.g1.course import Clip, open_clip
from onlooker.sim2real.g1.heartbeat import ENDING, IN_CHARGE, WATCHING, Heartbeat
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.modes import PASSIVE, STAND, TRACK
from onlooker.sim2real.g1.release import Release
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.wire import Command

SUPERVISOR_TIMEOUT = 0.5
_RIVAL_QUIET_SECONDS, _RIVAL_PATIENCE_SECONDS = 0.2, 1.0
_UNWATCHED = "no supervisor is watching"


class Pilot(Console):
    """Call `tend` once a period, and send a `heartbeat` after each command and when one is due."""

    def __init__(
        self, tracker: Tracker, settings: Settings, announce: Callable[[dict[str, Any]], None]
    ) -> None:
        super().__init__(tracker, settings, announce)
        self.controller.queue.extend(open_clip(file, tracker) for file in settings.motions)
        self.barred = _UNWATCHED
        self.release: Release | None = None
        self.relieved = False
        """The supervisor has the robot, and this process must send nothing more."""
        # Reading a file must never hold up a command.
        self._reader, self._reading = ThreadPoolExecutor(1), deque[Future[Clip]]()
        self._placed: Future[Clip] | None = None
        self._supervisor, self._heard = "", -math.inf
        self._beat, self._quiet_until = math.inf, -math.inf
        self._rival_heard, self._released = -math.inf, math.inf

    @property
    def safe(self) -> bool:
        return self.relieved or super().safe

    def is_heartbeat_due(self, now: float) -> bool:
        return not self.relieved and not 0 <= now - self._beat < PERIOD / 2

    def send_motion(self, file: str) -> None:
        """No name empties the queue."""
        if file:
            self._reading.append(self._reader.submit(open_clip, file, self.controller.tracker))
        else:
            self._reading.clear()
            self.controller.queue.clear()
            self.announce()

    def send_placed(self, file: str) -> None:
        """A motion in the frame of the heartbeat's position. It plays once it is read, or never."""
        self._placed = self._reader.submit(open_clip, file, self.controller.tracker)

    def request(self, name: str, source: str) -> tuple[bool, str]:
        if name in SAFE_REQUESTS:
            self._placed = None
        return super().request(name, source)

    def hear_supervisor(self, stance: str, now: float) -> None:
        self._supervisor, self._heard = stance, now
        self.relieved |= stance == IN_CHARGE

    def hear_command(self, command: Command, now: float) -> None:
        """From the robot's command topic, while this process itself sends at most damping."""
        if command.stiffness.any() or command.torque.any():
            self._rival_heard = now

    def hear_odometry(self, pose: tuple[np.ndarray, np.ndarray], stamp: float, now: float) -> None:
        controller = self.controller
        if (odometry := controller.odometry) and controller.state:
            quat_wxyz = controller.state.quat_wxyz
            odometry.correct(controller.estimator, quat_wxyz, pose, stamp, controller.estimated)
            if controller.mode == TRACK and (fault := odometry.fault(now)):
                controller.fault(fault)

    def command(self, now: float) -> Command | None:
        self._notice_pause(now)
        return None if self.relieved or now < self._quiet_until else super().command(now)

    def last_command(self) -> Command | None:
        return None if self._supervisor == WATCHING else super().last_command()

    def tend(self, now: float) -> tuple[int, int] | None:
        """Returns the id and API id of a request for the motion switcher, if one is due."""
        self._notice_pause(now)
        if self.relieved or now < self._quiet_until:
            return None
        self._collect_motions()
        self._watch_supervisor(now)
        self._play_placed()
        if not self.controller.arming:
            self.release, self._released = None, math.inf
            return None
        try:
            return self._finish_arming(now)
        except OnlookerError as error:
            self.controller.damp("arming failed")
            self.announce(str(error))
            return None

    def heartbeat(self, now: float) -> Heartbeat:
        self._notice_pause(now)
        self._beat, controller = now, self.controller
        course = controller.balance.course if controller.balance else None
        playing = course.clip if course else None
        # Whatever its own parameters, the supervisor must find nothing to take over in a dry run.
        mode = PASSIVE if self.settings.dry_run else controller.mode
        leaves = bool(self.ending) and self._supervisor == WATCHING
        # The supervisor gets a robot that stands still, unless time has run out.
        leaves &= mode == STAND and (not playing or now + 2 * PERIOD >= self._ends)
        self.relieved |= leaves
        return Heartbeat(
            mode,
            controller.estimator.position.tolist(),
            controller.estimator.velocity.tolist(),
            controller.limits.recent.round(6).tolist(),
            {str(clip.number): clip.file for clip in (playing, controller.next_clip) if clip},
            str(playing.number) if playing else "",
            course.frame if course else 0,
            course.cut if course else None,
            self.ending if leaves else "",
        )

    def _notice_pause(self, now: float) -> None:
        """After a pause the supervisor may have the robot. Listen before commanding it too."""
        if now - self._beat > self.settings.heartbeat_timeout:
            self._beat, self._quiet_until = now, now + PERIOD / 2

    def _collect_motions(self) -> None:
        while self._reading and self._reading[0].done():
            read = self._reading.popleft()
            if error := read.exception():
                self.announce(str(error))
            else:
                self.controller.queue.append(read.result())
                self.announce()

    def _play_placed(self) -> None:
        if not (self._placed and self._placed.done()):
            return
        read, self._placed = self._placed, None
        if refusal := read.exception() or (self.barred and f"Cannot play: {self.barred}."):
            self.announce(str(refusal))
            return
        try:
            self.controller.play(read.result())
        except OnlookerError as error:
            self.announce(str(error))

    def _watch_supervisor(self, now: float) -> None:
        if now - self._heard > SUPERVISOR_TIMEOUT:
            self._supervisor = ""
        if self.ending:
            return
        reason = {WATCHING: "", ENDING: "the supervisor is ending"}.get(
            self._supervisor, _UNWATCHED
        )
        if reason != self.barred:
            self.bar(reason)
            if reason and (self.controller.mode != PASSIVE or self.controller.arming):
                self.controller.fault(reason)

    def _finish_arming(self, now: float) -> tuple[int, int] | None:
        if self.settings.release and not self.settings.dry_run:
            self.release = self.release or Release(now)
            if not self.release.done:
                return self.release.request(now)
        self._released = min(self._released, now)
        if now - self._rival_heard > _RIVAL_QUIET_SECONDS:
            self.controller.begin_ramp()
        elif now - self._released > _RIVAL_PATIENCE_SECONDS:
            raise OnlookerError("Another program is sending commands to the robot. Stop it.")
        return None
