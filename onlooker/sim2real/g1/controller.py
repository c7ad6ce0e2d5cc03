"""The G1's states, and all that stands between the tracker and the motors. It knows no ROS."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.rotations import matrix_of, wrapped
from onlooker.runtime.blending import heading_of, starting_at
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.balance import Balance
from onlooker.sim2real.g1.course import Clip
from onlooker.sim2real.g1.estimator import Estimator
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.g1.limits import PERIOD, TargetLimits
from onlooker.sim2real.g1.modes import (
    BALANCING,
    DAMP,
    FINISHED,
    HOLDING,
    PASSIVE,
    RAMP,
    SEATED,
    STAND,
    TRACK,
)
from onlooker.sim2real.g1.odometry import OutsideOdometry
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.variants import check_machine, gains_of
from onlooker.sim2real.g1.wire import Command, State

_HANGING_LOAD, _HANGING_TILT_DEGREES = 0.35, 35
_EARLY = 0.001  # A state this much before a period's end still begins the next one.
_MISPLACED, _MISTURNED = 0.15, 0.3  # Metres and radians from the start of a placed motion.


class Controller:
    """Give it each state with `sense`, send what `command` returns, and then call `follow_up`.

    Requests return what was done, or raise an OnlookerError that says why not.
    """

    def __init__(self, tracker: Tracker, settings: Settings, changed: Callable[[], None]) -> None:
        self.tracker, self.settings, self._changed = tracker, settings, changed
        self._gains = gains_of(tracker)
        self.limits, self.estimator = TargetLimits(self._gains[0], settings.pace), Estimator()
        outside = settings.odometry_topic
        self.odometry = OutsideOdometry(settings.odometry_timeout) if outside else None
        self.mode, self.reason = PASSIVE, "not armed"
        self.arming = False
        """Armed, and waiting for `begin_ramp` once the built-in controller is released."""
        self.stop_held = False
        self.queue: deque[Clip] = deque()
        self.state: State | None = None
        self.balance: Balance | None = None
        self.now = self.estimated = self._sensed = self._due = self._asked = -np.inf
        self._excused = False
        self._accelerations, self._began = list[np.ndarray](), False
        self._ramp_start, self._ramped = g1.STANDING_JOINTS, 0.0
        self._home = np.zeros(2)
        self._last_clip: Clip | None = None

    @property
    def next_clip(self) -> Clip | None:
        """The next motion that was sent, or else the last one again."""
        return self.queue[0] if self.queue else self._last_clip

    @property
    def seated(self) -> bool:
        return bool(self.balance and self.balance.course.seated)

    def sense(self, state: State, now: float) -> None:
        self.now = now
        if not state.usable:
            self.fault("the robot's state is not finite")
        elif self.state is None or state.tick != self.state.tick:
            self.state, self._sensed = state, now
            self._accelerations.append(state.accel)

    def command(self, now: float) -> Command | None:
        """One a period. Call it after each state, and from a timer for when there is none."""
        self.now, state = now, self.state
        if state is None:
            return None
        age, timeout = now - self._sensed, self.settings.state_timeout
        # After a pause of this process, timers run before the states that are waiting to be read.
        self._excused = now - self._asked > timeout / 2 and not self._excused
        self._asked = now
        if age > timeout and not self._excused:
            self.damp(f"no usable state for {age:.2f} s")
        elif age > timeout / 2 and self.mode == TRACK:
            self.fault(f"no usable state for {age:.2f} s")
        if now < self._due - _EARLY or (age > 0 and self.mode != DAMP):
            return None
        self._due = max(self._due, now - PERIOD / 4) + PERIOD
        self._began = True
        if self.mode == PASSIVE:
            return None
        if self.mode != DAMP:
            wanted = self.balance.targets(state) if self.balance else self._ramp()
            if np.isfinite(wanted).all():
                return Command(state.machine, self.limits(wanted, state.joint_pos), *self._gains)
            self.damp("the policy's output is not finite")
        return Command.damp(state.machine)

    def follow_up(self) -> None:
        """The period's work that its command need not wait for: the tracker's odometry is older."""
        began, self._began = self._began, False
        if not (began and self.state and self._accelerations):
            return
        self._estimate(self.state)
        if self.balance:
            self._watch(self.balance, self.state)
        elif self.mode == RAMP and (fault := _motor_fault(self.state) or _leaning(self.state)):
            self.damp(fault)
        if self.balance:
            self.balance.settle(self.state)
            self.balance.course.playback.look_ahead()

    def arm(self) -> str:
        state = self._ready("arm", PASSIVE, DAMP)
        check_machine(state.machine, self.settings.machine)
        if leaning := _leaning(state):
            raise OnlookerError(f"Cannot arm: {leaning}. Hoist the robot upright.")
        if self._checks_load and self.estimator.load > _HANGING_LOAD:
            raise OnlookerError(f"{self._load()}, and the robot would drop. Hoist it, then arm.")
        self.arming = True
        return self.enter(self.mode, "armed: releasing the built-in controller")

    def begin_ramp(self) -> None:
        self._ramp_start, self._ramped = self._ready("ramp", PASSIVE, DAMP).joint_pos, 0.0
        self.limits.rest_at(self._ramp_start)
        self.arming = False
        self.enter(RAMP, "armed")

    def stand(self) -> str:
        state = self._ready("stand", RAMP)
        if self._ramped < 1:
            raise OnlookerError("The ramp is not over. Wait for it.")
        if self._checks_load and self.estimator.load < _HANGING_LOAD:
            raise OnlookerError(f"{self._load()}. Lower the robot onto them, then stand.")
        self.balance = Balance(self.tracker, self.estimator, state)
        self._home = self.estimator.position[:2]
        return self.enter(STAND, "asked to stand")

    def play(self, placed: Clip | None = None) -> str:
        """A `placed` clip stays where it lies on the floor. It is neither queued nor repeated."""
        state, balance, clip = self._ready("play", STAND), self.balance, placed or self.next_clip
        if self.seated:
            raise OnlookerError(
                "Cannot play: the robot is seated, and cannot get up. Damp, hoist it clear of the "
                "seat, and arm again."
            )
        if not balance or balance.course.clip:
            raise OnlookerError("The robot is still coming to a stand. Wait for it.")
        if self.odometry and (fault := self.odometry.fault(self.now)):
            raise OnlookerError(f"Cannot play: {fault}. Start its source, or unset odometry_topic.")
        if clip is None:
            raise OnlookerError("There is no motion. Send a file's path to /onlooker/motion.")
        start = self.estimator.position, float(heading_of(state.quat_wxyz))
        if placed:
            start = _start_near(placed, *start)
        else:
            self._last_clip = self.queue.popleft() if self.queue else clip
        path = starting_at(clip.motion, *start).root_pos[:, :2]
        far = np.linalg.norm(path - self._home, axis=1).max()
        if far > self.settings.workspace_radius:
            raise OnlookerError(
                f"{clip.motion.name} would go {far:.1f} m from where the robot first stood. "
                "Choose another motion, or widen workspace_radius if there is room."
            )
        if self.odometry:
            self.odometry.realign()
        balance.course.play(clip, *start)
        return self.enter(TRACK, f"playing {clip.motion.name}")

    def take_over(self, last: Heartbeat, gap: float, clip: Clip | None, reason: str) -> None:
        """Go on, as safely as can be, from where another controller stopped `gap` seconds ago."""
        if last.mode not in BALANCING or self.state is None:
            self.enter(DAMP, reason)
            return
        velocity = np.array(last.velocity)
        self.estimator.restart(np.array(last.position) + gap * velocity, velocity)
        self._estimate(self.state)
        self.limits.recent = np.array(last.targets)
        self.balance = Balance(self.tracker, self.estimator, self.state)
        if clip:
            frame = min(last.frame + max(round(gap / PERIOD) - 1, 0), len(clip.motion) - 1)
            self.balance.rejoin(clip, frame if last.cut is None else last.cut, frame, self.state)
        self.balance.warm_up(self.state)
        self.enter(STAND, reason)

    def fault(self, reason: str) -> str:
        """The safe state: a robot that balances comes to a stand, and one in the hoist damps."""
        if not (self.balance and self.state):
            return self.damp(reason)
        self.balance.brake(self.state)
        return self.enter(STAND, reason)

    def damp(self, reason: str) -> str:
        if self.mode in (PASSIVE, DAMP) and not self.arming:
            return f"{self.mode}: {self.reason}"
        self.arming, self._due = False, -np.inf
        return self.enter(PASSIVE if self.mode == PASSIVE else DAMP, reason)

    def disarm(self) -> str:
        if self.mode not in (PASSIVE, DAMP):
            raise OnlookerError(f"The state is {self.mode}. Take up the hoist and damp first.")
        self.arming = False
        return self.enter(PASSIVE, "disarmed")

    def enter(self, mode: str, reason: str) -> str:
        if mode not in BALANCING:
            self.balance = None
        if (mode, reason) != (self.mode, self.reason):
            self.mode, self.reason = mode, reason
            self._changed()
        return f"{mode}: {reason}"

    def _estimate(self, state: State) -> None:
        """Once a period however fast the robot sends, so that a rehearsal holds for any rate."""
        felt, self._accelerations = self._accelerations, []
        mean = replace(state, accel=np.mean(felt, axis=0)) if len(felt) > 1 else state
        self.estimator.update(mean, state.tick / 1000)
        self.estimated = self._sensed

    def _watch(self, balance: Balance, state: State) -> None:
        if fall := balance.fall(state):
            self.damp(fall)
        elif broken := _motor_fault(state):
            self.fault(broken)
        elif self.mode == TRACK:
            outside = np.linalg.norm(self.estimator.position[:2] - self._home)
            faults = (
                self.odometry and self.odometry.fault(self.now),
                balance.straying(),
                outside > self.settings.workspace_radius and "the robot has left its workspace",
            )
            if reason := next(filter(None, faults), ""):
                self.fault(str(reason))
            elif balance.course.playback.finished:
                self.enter(STAND, SEATED if self.seated else FINISHED)

    def _ramp(self) -> np.ndarray:
        self._ramped = share = min(self._ramped + PERIOD / self.settings.ramp_seconds, 1)
        eased = share**3 * (10 - 15 * share + 6 * share**2)
        if share == 1:
            self.enter(RAMP, HOLDING)
        return np.asarray(self._ramp_start + eased * (g1.STANDING_JOINTS - self._ramp_start))

    def _ready(self, request: str, *modes: str) -> State:
        if self.mode not in modes:
            raise OnlookerError(f"Cannot {request} in {self.mode}, only in {' or '.join(modes)}.")
        if self.stop_held:
            raise OnlookerError(f"Cannot {request}: the stop button is pressed. Release it.")
        if self.state is None or self.now - self._sensed > self.settings.state_timeout:
            raise OnlookerError(f"Cannot {request}: the robot sends no state. Check the link.")
        if fault := _motor_fault(self.state):
            raise OnlookerError(f"Cannot {request}: {fault}. Look it up in Unitree's app.")
        return self.state

    @property
    def _checks_load(self) -> bool:
        return self.settings.check_load and not self.settings.dry_run

    def _load(self) -> str:
        return f"The feet carry {max(self.estimator.load, 0):.0%} of the weight"


def _start_near(clip: Clip, position: np.ndarray, heading: float) -> tuple[np.ndarray, float]:
    place, facing = clip.motion.root_pos[0], float(heading_of(clip.motion.root_quat_wxyz[0]))
    off = np.linalg.norm((place - position)[:2])
    turn = abs(wrapped(facing - heading))
    if off > _MISPLACED or turn > _MISTURNED:
        raise OnlookerError(
            f"{clip.motion.name} starts {off:.2f} m and {np.degrees(turn):.0f}° from where the "
            "robot stands. Plan it again."
        )
    return place, facing


def _leaning(state: State) -> str:
    degrees = np.degrees(np.arccos(matrix_of(state.quat_wxyz)[2, 2].clip(-1, 1)))
    return f"the pelvis is tilted {degrees:.0f}°" if degrees > _HANGING_TILT_DEGREES else ""


def _motor_fault(state: State) -> str:
    codes = zip(g1.JOINT_NAMES, state.motor_errors, strict=True)
    return next((f"{name} reports error {code}" for name, code in codes if code), "")
