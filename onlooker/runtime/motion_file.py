"""Reads Onlooker's own motion file with numpy alone, with the checks that all formats share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.core.motion import Motion
from onlooker.runtime.archives import Arrays, array_sizes, read_arrays

FORMAT_VERSION = 1
MAX_FRAMES = 200_000
_HIGHEST_PELVIS = 5.0  # Metres. A file in centimetres has it near 75.
_KEYS = ("fps", "joint_names", "root_pos", "root_quat_wxyz", "joint_pos", "key_pos")


def read_motion(path: Path) -> Motion:
    """A file from `onlooker retarget`, as it is: nothing is repaired or guessed."""
    convert = "Convert the motion with `onlooker retarget`."
    if path.suffix.lower() != ".npz" or not path.is_file():
        raise OnlookerError(f"{path} does not exist, or is no .npz file. {convert}")
    present = array_sizes(path)
    if missing := [key for key in _KEYS if key not in present]:
        raise OnlookerError(f"{path} lacks {', '.join(missing)}. {convert}")
    file = Arrays(path, read_arrays(path, (*_KEYS, "format_version"), allow_pickle=False))
    if "format_version" in present:
        check_format(file)
    names, columns = file.words("joint_names"), file.numbers("joint_pos", 2)
    order = joint_columns(path, names)
    if columns.shape[1] != len(names):
        raise OnlookerError(
            f"{path} has {columns.shape[1]} columns for {len(names)} joints. {convert}"
        )
    root_pos, quats = file.numbers("root_pos", 2), file.numbers("root_quat_wxyz", 2)
    joint_pos, key_pos = columns[:, order], file.numbers("key_pos", 3)
    check_arrays(path, root_pos, quats, joint_pos, key_pos)
    fps = float(file.numbers("fps", 0))
    return Motion(fps, root_pos, unit_quats(path, quats), joint_pos, key_pos, path.stem)


def check_format(file: Arrays) -> None:
    version = np.nan_to_num(file.numbers("format_version", 0))
    check_version(file.path, int(version), FORMAT_VERSION)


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


def check_arrays(
    path: Path,
    root_pos: np.ndarray,
    root_quat: np.ndarray,
    joint_pos: np.ndarray,
    key_pos: np.ndarray | None,
) -> None:
    frames = len(joint_pos)
    if not 2 <= frames <= MAX_FRAMES:
        raise OnlookerError(
            f"{path} has {frames:,} frames. Give a clip of 2 to {MAX_FRAMES:,} frames."
        )
    for name, values, shape in (
        ("root positions", root_pos, (frames, 3)),
        ("root quaternions", root_quat, (frames, 4)),
        ("joint angles", joint_pos, (frames, len(g1.JOINT_NAMES))),
        ("key parts", key_pos, (frames, len(g1.KEY_BODIES), 3)),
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
    if np.percentile(np.abs(joint_pos).max(axis=1), 90) > 2 * np.pi:
        raise OnlookerError(f"{path} seems to have joint angles in degrees. Export it in radians.")
    if abs(height := np.median(root_pos[:, 2])) > _HIGHEST_PELVIS:
        raise OnlookerError(
            f"{path} has the pelvis at a height of {height:.0f}. Export it in metres, with z up."
        )


def unit_quats(path: Path, quats: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(quats, axis=1, keepdims=True)
    if np.abs(lengths - 1).max() > 0.1:
        raise OnlookerError(
            f"{path} has a root rotation that is no unit quaternion, in frame "
            f"{np.abs(lengths - 1).argmax()}. Check its columns, or export it again."
        )
    return np.asarray(quats / lengths)
