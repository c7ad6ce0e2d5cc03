"""Whether a policy and a robot belong together."""

from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED
from onlooker.runtime.policy import damaged_metadata, open_policy
from onlooker.runtime.tracker import INPUT_NAMES, Tracker

MACHINES = {29: (5, 2, 11, 13, 15), 27: (6, 3, 12, 14, 16), 23: (4, 1, 10)}
"""The values of `mode_machine` for each number of joints."""
MODELLED_MACHINE = 5
"""The one whose motors and masses the trackers are trained for."""


def open_tracker(path: Path) -> Tracker:
    session, metadata = open_policy(path)
    if (robot := metadata.get("robot", "panda")) != "g1":
        raise OnlookerError(
            f"{path} is a policy for the robot {robot}, and not the g1. Give one from "
            "`onlooker train track`, or the bundled `track`."
        )
    tracker = Tracker(path)
    for kind, own, needed in (
        ("joints", tracker.joint_names, g1.JOINT_NAMES),
        ("inputs", [given.name for given in session.get_inputs()], INPUT_NAMES),
    ):
        if differing := sorted(set(own) ^ set(needed)):
            raise OnlookerError(
                f"The {kind} of {path} differ from a G1 tracker's in {', '.join(differing)}. "
                "Export it again with this version of Onlooker."
            )
    if tracker.rate_hz != g1.RATE_HZ:
        raise OnlookerError(
            f"{path} runs at {tracker.rate_hz} Hz. Give a tracker that runs at {g1.RATE_HZ} Hz."
        )
    gains_of(tracker)
    return tracker


def gains_of(tracker: Tracker) -> np.ndarray:
    """Stiffness and damping, in the order of the robot's motors."""
    try:
        order = [tracker.joint_names.index(name) for name in g1.JOINT_NAMES]
        gains = np.array([tracker.metadata[k] for k in ("stiffness", "damping")], float)[:, order]
        if not ((gains > 0) & np.isfinite(gains)).all():
            raise ValueError("the gains are not all above zero")
    except MALFORMED as error:
        raise damaged_metadata(tracker.path, error) from error
    return gains


def check_joints(variant: int, whose: str) -> None:
    if missing := g1.MISSING_JOINTS[variant]:
        raise OnlookerError(
            f"{whose} is a G1 with {variant} joints. It lacks {', '.join(missing)}, which the "
            "tracker moves. Use a G1 with 29 joints and a free waist."
        )


def check_machine(reported: int, accepted: int) -> None:
    for variant, machines in MACHINES.items():
        if reported in machines:
            check_joints(variant, f"The robot (mode_machine {reported})")
    if reported != accepted:
        raise OnlookerError(
            f"The robot reports mode_machine {reported}, and the parameter `machine` is "
            f"{accepted}. Trackers are trained for the motors of {MODELLED_MACHINE}. To try this "
            f"robot all the same, set `machine` to {reported}."
        )
