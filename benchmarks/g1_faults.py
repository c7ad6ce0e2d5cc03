"""Each fault, injected into a walking G1: when the safe state begins, and how it ends.

python -m benchmarks.g1_faults [--walks N] [--seed N]
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tyro

from benchmarks.g1_rehearsal import Rehearsal
from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.files.saving import save_motion
from onlooker.policies.motion.tracking.evaluation import unseen_motions
from onlooker.sim2real.g1.limits import PERIOD
from onlooker.sim2real.g1.modes import DAMP, STAND, TRACK
from onlooker.sim2real.g1.pilot import SUPERVISOR_TIMEOUT
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.wire import JOINTS, Button

_NAN = np.full(JOINTS, np.nan)
_ROUNDING = 1e-5  # Radians. A command holds 32-bit numbers.
_WATCHED_SECONDS = {STAND: 2.8, DAMP: 0.2}


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Rehearsal], object]
    safe_state: str
    says: str
    timeout: float = 0.0
    needs_odometry: bool = False


@dataclass(frozen=True)
class Outcome:
    delay: float
    """From the fault or its time-out to the first command of the safe state."""
    reason: str
    past_limits: list[str]
    ended_well: bool
    """Standing upright, or damping, as the fault calls for."""


def _set(**hooks: Callable) -> Callable[[Rehearsal], None]:
    return lambda rehearsal: vars(rehearsal).update(hooks)


def _freeze_state(rehearsal: Rehearsal) -> None:
    rehearsal.garble = lambda _, last=rehearsal.states[-1][1]: last


def _spoil_one_state(rehearsal: Rehearsal) -> None:
    spoiled = iter([{"gyro": _NAN[:3]}])
    rehearsal.garble = lambda state: replace(state, **next(spoiled, {}))


def _spoil_policy(rehearsal: Rehearsal) -> None:
    rehearsal.pilot.controller.balance.course.playback.act = lambda *_: _NAN


def _topple(rehearsal: Rehearsal) -> None:
    """Returns once the pelvis is truly 53 degrees off upright, or 0.3 m too low."""
    data = rehearsal.body.data
    height, data.xfrc_applied[data.body("torso_link").id, 1] = data.qpos[2], 400
    while 2 * np.linalg.norm(data.qpos[4:6]) < 0.9 and data.qpos[2] > height - 0.3:
        rehearsal.tick()


def _press_b(rehearsal: Rehearsal) -> None:
    rehearsal.garble = lambda state: replace(state, buttons=Button.B)


FAULTS = {
    "no states": Fault(
        _set(garble=lambda _: None), DAMP, "no usable state", Settings.state_timeout
    ),
    "a frozen state": Fault(_freeze_state, DAMP, "no usable state", Settings.state_timeout),
    "only non-finite states": Fault(
        _set(garble=lambda state: replace(state, joint_pos=_NAN)),
        DAMP,
        "no usable state",
        Settings.state_timeout,
    ),
    "one non-finite state": Fault(_spoil_one_state, STAND, "not finite"),
    "a non-finite action": Fault(_spoil_policy, DAMP, "output is not finite"),
    "a motor's error code": Fault(
        _set(garble=lambda state: replace(state, motor_errors=(*[0] * (JOINTS - 1), 4))),
        STAND,
        "right_wrist_yaw_joint reports error 4",
    ),
    "no odometry": Fault(
        _set(capture=lambda _: None), STAND, "s old", Settings.odometry_timeout, True
    ),
    "non-finite odometry": Fault(_set(capture=lambda _: _NAN[:7]), STAND, "no finite", 0, True),
    "a jump in odometry": Fault(
        _set(capture=lambda qpos: qpos + np.eye(7)[0]), STAND, "jumped", 0, True
    ),
    "a fall": Fault(_topple, DAMP, "a fall"),
    "the stop button": Fault(lambda r: r.pilot.stop_button(True), STAND, "the stop button"),
    "B on the remote": Fault(_press_b, STAND, "stop from the remote"),
    "Ctrl-C or SIGTERM": Fault(lambda r: r.pilot.end("Ctrl-C", r.body.time), STAND, "Ctrl-C"),
    "the policy node dies": Fault(
        lambda r: r.alive.remove(r.pilot), STAND, "is silent", Settings.heartbeat_timeout
    ),
    "the supervisor dies": Fault(
        lambda r: r.alive.remove(r.supervisor), STAND, "no supervisor", SUPERVISOR_TIMEOUT
    ),
}


def suffer(walking: Rehearsal, fault: Fault) -> Outcome:
    rehearsal = walking.fork()
    assert rehearsal.status[0] == TRACK, rehearsal.status
    earlier, sent = len(rehearsal.statuses), len(rehearsal.commands)
    fault.inject(rehearsal)
    # At worst, it struck just after the last state.
    due = rehearsal.body.time - rehearsal.period + fault.timeout
    rehearsal.wait(fault.timeout + _WATCHED_SECONDS[fault.safe_state])
    said = next((s for s in rehearsal.statuses[earlier:] if s["state"] == fault.safe_state), None)
    stands = fault.safe_state == STAND
    safe = (
        time
        for time, command in rehearsal.commands[sent:]
        if said and time >= said["time"] and command.stiffness.any() == stands
    )
    return Outcome(
        next(safe, np.inf) - due,
        said["reason"] if said else "",
        past_limits(rehearsal),
        rehearsal.status[0] == fault.safe_state and (rehearsal.upright or not stands),
    )


def past_limits(rehearsal: Rehearsal) -> list[str]:
    """Which limits any command has passed since the robot was armed, by finite differences."""
    limits = rehearsal.pilot.controller.limits
    targets = np.array([sent.target for _, sent in rehearsal.commands if sent.stiffness.any()])
    low, high = g1_model().jnt_range[1:].T
    reach = g1.MAX_TORQUE / g1.STIFFNESS
    excess = {"range": np.maximum(low - reach - targets, targets - high - reach)}
    for order, name in enumerate(("speed", "acceleration", "jerk"), 1):
        excess[name] = np.abs(np.diff(targets, order, 0)) - getattr(limits, name) * PERIOD**order
    return [name for name, over in excess.items() if not over.max() <= _ROUNDING]


def main(walks: int = 4, seed: int = 0) -> None:
    """Each walk is another motion, robot, heading and moment."""
    motions = [motion for motion in unseen_motions(seed) if motion.name.startswith("walk")]
    rng, outcomes = np.random.default_rng(seed), {name: list[Outcome]() for name in FAULTS}
    for number in range(walks):
        motion = motions[number % len(motions)]
        heading, seconds = rng.uniform(-np.pi, np.pi), rng.uniform(2.5, 4)
        with TemporaryDirectory() as folder:
            save_motion(file := Path(folder, "walk.npz"), motion)
            walking = {}
            for topic in ("", "/odometry"):
                rehearsal = Rehearsal(seed * 1000 + number, odometry_topic=topic)
                rehearsal.stand_up(heading).play(file, seconds)
                walking[bool(topic)] = rehearsal
        print(f"{motion.name} at {np.linalg.norm(rehearsal.body.data.qvel[:2]):.2f} m/s")
        for name, fault in FAULTS.items():
            outcomes[name].append(suffer(walking[fault.needs_odometry], fault))
    for name, found in outcomes.items():
        print(
            f"{name}: {FAULTS[name].safe_state} after at most "
            f"{1000 * max(each.delay for each in found):.0f} ms, "
            f"held in {sum(each.ended_well for each in found)} of {walks}, "
            f"past a limit in {sum(bool(each.past_limits) for each in found)}"
        )


if __name__ == "__main__":
    tyro.cli(main)
