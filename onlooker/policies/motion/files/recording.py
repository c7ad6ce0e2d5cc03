"""What any G1 motion file holds, and the checks that make a Motion of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.variants import without_sign_flips
from onlooker.runtime.motion_file import check_arrays, unit_quats

QuatOrder = Literal["wxyz", "xyzw"]

MAX_SECONDS = 3600
FPS_RANGE = (5, 2000)


@dataclass(frozen=True, eq=False)
class Recording:
    """A file's contents, with its joints in our order, but otherwise unchecked."""

    fps: float | None
    root_pos: np.ndarray
    root_quat: np.ndarray
    joint_pos: np.ndarray
    stated_order: QuatOrder | None = None
    """The quaternions' order, where the file's own names give it."""
    usual_order: QuatOrder | None = None
    """Their order by the custom of the tool that writes such files."""
    key_pos: np.ndarray | None = None
    finished_warnings: tuple[str, ...] | None = None
    """Only in a file that Onlooker wrote, which needs no more repair."""


def as_motion(
    path: Path, recording: Recording, fps: float | None, quat_order: QuatOrder | None
) -> Motion:
    """`fps` overrides the file's rate; `quat_order` counts unless the file names its own."""
    check_arrays(
        path, recording.root_pos, recording.root_quat, recording.joint_pos, recording.key_pos
    )
    fps = _frame_rate(path, recording, fps)
    quats = _wxyz(path, recording, quat_order)
    key_pos = recording.key_pos
    if key_pos is None:
        key_pos = posed(recording.root_pos, quats, recording.joint_pos).key_pos
    warnings = recording.finished_warnings or ()
    if _uprightness(quats) < 0 and recording.finished_warnings is None:
        warnings = ("The robot is mostly upside down: check the order of the quaternions.",)
    return Motion(fps, recording.root_pos, quats, recording.joint_pos, key_pos, path.stem, warnings)


def _frame_rate(path: Path, recording: Recording, given: float | None) -> float:
    fps = recording.fps if given is None else given
    if fps is None:
        raise OnlookerError(
            f"{path} does not give its frame rate. Convert it with `onlooker retarget --fps RATE`."
        )
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise OnlookerError(
            f"{path} cannot have {fps:g} frames a second. "
            f"Give it a rate from {FPS_RANGE[0]} to {FPS_RANGE[1]}."
        )
    if len(recording.joint_pos) / fps > MAX_SECONDS:
        raise OnlookerError(f"{path} lasts over {MAX_SECONDS} s. Cut it into shorter clips.")
    return fps


def _wxyz(path: Path, recording: Recording, given: QuatOrder | None) -> np.ndarray:
    quats = unit_quats(path, recording.root_quat)
    readings = {"wxyz": quats, "xyzw": np.roll(quats, 1, axis=1)}
    way_out = "Convert it with `onlooker retarget --quat-order wxyz`, or `--quat-order xyzw`."
    order = recording.stated_order or given
    if order is None:
        if (order := recording.usual_order) is None:
            raise OnlookerError(f"{path} does not give the order of its quaternions. {way_out}")
        if _uprightness(readings[order]) < max(map(_uprightness, readings.values())) - 0.3:
            raise OnlookerError(
                f"The order of the quaternions in {path} is in doubt: such files use {order}, "
                f"but read so, the robot is not upright. {way_out}"
            )
    return without_sign_flips(readings[order])


def _uprightness(quats_wxyz: np.ndarray) -> float:
    """The cosine of the pelvis's usual tilt."""
    return float(np.median(1 - 2 * (quats_wxyz[:, 1] ** 2 + quats_wxyz[:, 2] ** 2)))
