"""Read SMPL parameters and HumanML3D joint arrays, without the licensed body model."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.core.parsing import MALFORMED_ARRAY
from onlooker.policies.motion.human.skeleton import (
    BadCapture,
    Capture,
    bone_positions,
    check_size,
    finite,
    rotations_about,
)

HUMANML3D_FPS = 20.0
_FEATURES = 263
_MAX_VALUES = 50_000_000

# The 22 joints that SMPL, SMPL-H and SMPL-X share: name, parent, and offset from the parent in
# an adult of about 1.72 m, rounded. At rest x is left, y up and z forward.
_BODY = (
    ("pelvis", -1, (0.0, 0.0, 0.0)),
    ("left_hip", 0, (0.065, -0.09, -0.01)),
    ("right_hip", 0, (-0.065, -0.09, -0.01)),
    ("spine1", 0, (0.0, 0.115, -0.03)),
    ("left_knee", 1, (0.04, -0.38, 0.0)),
    ("right_knee", 2, (-0.04, -0.38, 0.0)),
    ("spine2", 3, (0.0, 0.135, 0.01)),
    ("left_ankle", 4, (-0.015, -0.41, -0.04)),
    ("right_ankle", 5, (0.015, -0.41, -0.04)),
    ("spine3", 6, (0.0, 0.055, 0.02)),
    ("left_toe", 7, (0.03, -0.06, 0.12)),
    ("right_toe", 8, (-0.03, -0.06, 0.12)),
    ("neck", 9, (0.0, 0.21, -0.04)),
    ("left_collar", 9, (0.075, 0.12, -0.03)),
    ("right_collar", 9, (-0.075, 0.12, -0.03)),
    ("head", 12, (0.0, 0.08, 0.05)),
    ("left_shoulder", 13, (0.105, 0.035, -0.01)),
    ("right_shoulder", 14, (-0.105, 0.035, -0.01)),
    ("left_elbow", 16, (0.26, -0.015, -0.025)),
    ("right_elbow", 17, (-0.26, -0.015, -0.025)),
    ("left_wrist", 18, (0.255, 0.01, 0.0)),
    ("right_wrist", 19, (-0.255, 0.01, 0.0)),
)
NAMES = tuple(name for name, _, _ in _BODY)
PARENTS = tuple(parent for _, parent, _ in _BODY)
_OFFSETS = np.array([offset for _, _, offset in _BODY])
_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate")


def read_smpl(path: Path) -> Capture:
    try:
        with zipfile.ZipFile(path) as archive:
            keys = [name.removesuffix(".npy") for name in archive.namelist()]

            def first(*wanted: str) -> np.ndarray | None:
                for key in wanted:
                    if key in keys:
                        with archive.open(f"{key}.npy") as stream:
                            return _array(stream, repr(key))
                return None

            parts = [first("root_orient", "global_orient"), first("pose_body", "body_pose")]
            poses = first("poses", "pose")
            path_of_root, rate = first("trans", "transl"), first(*_RATE_KEYS)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):
        raise BadCapture("it is cut short or is not an .npz archive. Copy it again.") from None
    arrays = [poses] if poses is not None else [part for part in parts if part is not None]
    if path_of_root is None or (poses is None and len(arrays) < 2):
        raise BadCapture(
            f"it holds {', '.join(keys[:30]) or 'nothing'}, which is no SMPL motion. That needs "
            "trans, and either poses or root_orient and pose_body."
        )
    rotations = _rotations(arrays, path_of_root)
    positions = bone_positions(PARENTS, [path_of_root, *_OFFSETS[1:]], rotations)
    fps = float(rate.item()) if rate is not None and rate.size == 1 else None
    return Capture(NAMES, PARENTS, positions, fps, 1.0)


def _rotations(arrays: list[np.ndarray], path_of_root: np.ndarray) -> list[np.ndarray]:
    fits = path_of_root.shape[1:] == (3,) and all(
        array.size and array.shape[:1] == path_of_root.shape[:1] and array.shape[2:] in ((), (3,))
        for array in arrays
    )
    vectors = np.hstack([array.reshape(len(array), -1) for array in arrays]) if fits else None
    if vectors is None or vectors.shape[1] < 3 * len(NAMES):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise BadCapture(
            f"its poses are {shapes} and its trans is {path_of_root.shape}. "
            "Save axis-angle poses as (frames, 66 or more) and trans as (frames, 3)."
        )
    check_size(len(vectors), len(NAMES))
    return [Rotation.from_rotvec(vectors[:, 3 * i : 3 * i + 3]).as_matrix() for i in range(22)]


def read_joint_array(path: Path) -> Capture:
    with path.open("rb") as stream:
        array = _array(stream, "it")
    if array.ndim in (3, 4) and len(array) == 1:
        array = array[0]
    if array.shape[1:] == (_FEATURES,) and len(array):
        array = _joints_from_features(array)
    # SMPL has two more joints than HumanML3D, and SMPL-H thirty more.
    if array.shape[1:] not in ((22, 3), (24, 3), (52, 3)):
        raise BadCapture(
            f"its shape is {array.shape}. Save HumanML3D joints as (frames, 22, 3), "
            f"or their features as (frames, {_FEATURES})."
        )
    check_size(len(array), len(NAMES))
    return Capture(NAMES, PARENTS, array[:, : len(NAMES)], HUMANML3D_FPS, 1.0)


def _joints_from_features(features: np.ndarray) -> np.ndarray:
    """They start with half the turn and the step to the next frame, the height, and 21 joints."""
    contacts = features[:, -4:]
    if contacts.min() < -0.5 or contacts.max() > 1.5:
        raise BadCapture(
            "its features are normalised. Multiply them by the data set's Std and add its Mean."
        )
    heading = -2 * np.concatenate([[0], np.cumsum(features[:-1, 0])])
    to_world = rotations_about("y", heading[:, None])
    steps = np.zeros((len(features), 3))
    steps[1:, [0, 2]] = features[:-1, 1:3]
    ground = np.cumsum(np.einsum("tij,tj->ti", to_world, steps), axis=0)
    local = np.hstack([features[:, 3:4] * [0, 1, 0], features[:, 4:67]]).reshape(-1, 22, 3)
    return ground[:, None] + np.einsum("tij,tkj->tki", to_world, local)


def _array(stream: IO[bytes], what: str) -> np.ndarray:
    """Look at the header first, so that nothing is unpickled and no huge array is made."""
    formats = np.lib.format
    try:
        old = formats.read_magic(stream) == (1, 0)
        read_header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.kind not in "fiu":
            raise BadCapture(
                f"{what} holds pickled objects or text, which are never loaded. "
                "Save plain arrays of numbers."
            )
        if math.prod(shape) > _MAX_VALUES:
            raise BadCapture(f"{what} is too large, {shape}. Split it into shorter clips.")
        stream.seek(0)
        return finite(formats.read_array(stream, allow_pickle=False).astype(float), what)
    except MALFORMED_ARRAY:
        raise BadCapture(f"{what} is cut short or is not a NumPy array. Copy it again.") from None
