"""What any G1 motion file holds, and the checks that make a Motion of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.policies.motion.poses import posed
from onlooker.policies.motion.variants import without_sign_flips

QuatOrder = Literal["wxyz", "xyzw"]

MAX_BYTES = 2**28
MAX_FRAMES = 200_000
MAX_SECONDS = 3600
FPS_RANGE = (5, 2000)
_HIGHEST_PELVIS = 5.0  # Metres. A file in centimetres has it near 75.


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


def plain_name(name: str) -> str:
    """A joint's or a column's name, without case, a namespace or the word `joint` at its end."""
    return name.strip().lower().rpartition("/")[2].removesuffix("_dof").removesuffix("_joint")


def joint_columns(path: Path, names: Sequence[str]) -> list[int]:
    """Where each of the G1's joints is among `names`. Others, such as fingers, are left out."""
    found, wanted = [plain_name(name) for name in names], map(plain_name, g1.JOINT_NAMES)
    counts = {name: found.count(name) for name in wanted}
    if missing := [f"{name}_joint" for name, count in counts.items() if count == 0]:
        raise OnlookerError(
            f"{path} lacks {', '.join(missing)}. Export it for the G1 with 29 joints, "
            "under Unitree's names."
        )
    if repeated := [f"{name}_joint" for name, count in counts.items() if count > 1]:
        raise OnlookerError(f"{path} names {', '.join(repeated)} twice. Keep one of each.")
    return [found.index(name) for name in counts]


def as_motion(
    path: Path, recording: Recording, fps: float | None, quat_order: QuatOrder | None
) -> Motion:
    """`fps` overrides the file's rate; `quat_order` counts unless the file names its own."""
    _check_arrays(path, recording)
    fps = _frame_rate(path, recording, fps)
    quats = _wxyz(path, recording, quat_order)
    key_pos = recording.key_pos
    if key_pos is None:
        key_pos = posed(recording.root_pos, quats, recording.joint_pos).key_pos
    warnings = recording.finished_warnings or ()
    if _uprightness(quats) < 0 and recording.finished_warnings is None:
        warnings = ("The robot is mostly upside down: check the order of the quaternions.",)
    return Motion(fps, recording.root_pos, quats, recording.joint_pos, key_pos, path.stem, warnings)


def _check_arrays(path: Path, recording: Recording) -> None:
    frames = len(recording.joint_pos)
    if not 2 <= frames <= MAX_FRAMES:
        raise OnlookerError(
            f"{path} has {frames:,} frames. Give a clip of 2 to {MAX_FRAMES:,} frames."
        )
    for name, values, shape in (
        ("root positions", recording.root_pos, (frames, 3)),
        ("root quaternions", recording.root_quat, (frames, 4)),
        ("joint angles", recording.joint_pos, (frames, len(g1.JOINT_NAMES))),
        ("key parts", recording.key_pos, (frames, len(g1.KEY_BODIES), 3)),
    ):
        if values is None:
            continue
        if values.shape != shape:
            raise OnlookerError(
                f"{path} has {name} of shape {values.shape}, not {shape}. Export it again, "
                "whole, for the G1 with 29 joints."
            )
        if not (np.abs(values) < 1e9).all():
            frame = np.argwhere(~(np.abs(values) < 1e9))[0, 0]
            raise OnlookerError(
                f"{path} has {name} that are no usable numbers, first in frame {frame}. "
                "Cut those frames out, or export it again."
            )
    if np.percentile(np.abs(recording.joint_pos).max(axis=1), 90) > 2 * np.pi:
        raise OnlookerError(f"{path} seems to have joint angles in degrees. Export it in radians.")
    if abs(height := np.median(recording.root_pos[:, 2])) > _HIGHEST_PELVIS:
        raise OnlookerError(
            f"{path} has the pelvis at a height of {height:.0f}. Export it in metres, with z up."
        )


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
    lengths = np.linalg.norm(recording.root_quat, axis=1, keepdims=True)
    if np.abs(lengths - 1).max() > 0.1:
        raise OnlookerError(
            f"{path} has a root rotation that is no unit quaternion, in frame "
            f"{np.abs(lengths - 1).argmax()}. Check its columns, or export it again."
        )
    quats = recording.root_quat / lengths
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
