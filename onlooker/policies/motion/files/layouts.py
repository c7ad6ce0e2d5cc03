"""Finds the motion among a file's named arrays, as each tool lays them out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.files.recording import QuatOrder, Recording
from onlooker.policies.motion.poses import posed
from onlooker.runtime.archives import Arrays
from onlooker.runtime.motion_file import check_format, joint_columns

JOINT_KEYS = ("joint_pos", "dof_pos", "qpos")
_NAME_KEYS = ("joint_names", "dof_names")
# For each name of the root's rotation: the order that it states, and the order that is usual.
_ROTATION_KEYS: dict[str, tuple[QuatOrder | None, QuatOrder | None]] = {
    "root_quat_wxyz": ("wxyz", None),
    "root_quat_xyzw": ("xyzw", None),
    "root_rot": (None, "xyzw"),  # GMR and TWIST2.
    "root_quat": (None, None),
}
KEYS = (
    *JOINT_KEYS,
    *_NAME_KEYS,
    *_ROTATION_KEYS,
    *("format_version", "warnings", "fps", "root_pos", "key_pos"),
    *("body_names", "body_pos_w", "body_quat_w"),
)
_ROOT_COLUMNS = 7
_BODY_TOLERANCE = 0.03  # Metres. Unitree's revisions of the model differ by one centimetre.


def from_arrays(path: Path, arrays: dict[str, np.ndarray]) -> Recording:
    file = Arrays(path, arrays)
    if ours := "format_version" in arrays:
        check_format(file)
    columns = file.numbers(file.first(*JOINT_KEYS) or JOINT_KEYS[0], 2)
    names = file.words(file.first(*_NAME_KEYS) or _NAME_KEYS[0])
    count = len(names) or len(g1.JOINT_NAMES)
    order = joint_columns(path, names or g1.JOINT_NAMES)
    if columns.shape[1] not in (count, count + _ROOT_COLUMNS):
        raise OnlookerError(
            f"{path} has {columns.shape[1]} columns of joint angles for {count} joints. "
            "Export it for the G1 with 29 joints, and with their `joint_names`."
        )
    joints = columns[:, -count:][:, order]
    fps = float(file.numbers("fps", 0)) if "fps" in arrays else None

    if rotation := file.first(*_ROTATION_KEYS):
        root = file.numbers("root_pos", 2), file.numbers(rotation, 2)
        key_pos = file.numbers("key_pos", 3) if "key_pos" in arrays else None
        warnings = tuple(file.words("warnings")) if ours else None
        return Recording(fps, *root, joints, *_ROTATION_KEYS[rotation], key_pos, warnings)
    if columns.shape[1] > count:  # holosoma, which keeps MuJoCo's qpos.
        return Recording(fps, columns[:, :3], columns[:, 3:7], joints, usual_order="wxyz")
    if "body_quat_w" in arrays:
        return _beyond_mimic(file, fps, joints, named=bool(names))
    raise OnlookerError(
        f"{path} lacks a root rotation in a known quaternion order. "
        "Export it with `root_quat_wxyz` or `root_quat_xyzw`."
    )


def _beyond_mimic(file: Arrays, fps: float | None, joints: np.ndarray, named: bool) -> Recording:
    places, turns = file.numbers("body_pos_w", 3), file.numbers("body_quat_w", 3)
    bodies = file.words("body_names") or ["pelvis"]
    fits = places.shape == (len(joints), places.shape[1], 3) and turns.shape[2] == 4
    if not fits or turns.shape[:2] != places.shape[:2] or "pelvis" not in bodies[: turns.shape[1]]:
        raise OnlookerError(
            f"{file.path} lacks the pelvis's pose for some frames in `body_pos_w` and "
            "`body_quat_w`. Export it again, whole."
        )
    pelvis = bodies.index("pelvis")
    recording = Recording(fps, places[:, pelvis], turns[:, pelvis], joints, usual_order="wxyz")
    return recording if named else _in_the_order_of_its_bodies(file.path, recording, places)


def _in_the_order_of_its_bodies(path: Path, recording: Recording, places: np.ndarray) -> Recording:
    """Isaac Lab and mjlab write the same keys, and no names, but order the joints differently."""
    some = slice(None, None, len(places) // 50 + 1)

    def misfit(joints: np.ndarray) -> float:
        keys = posed(recording.root_pos[some], recording.root_quat[some], joints[some]).key_pos
        apart = np.linalg.norm(keys[:, :, None] - places[some, None], axis=-1)
        return float(np.median(apart.min(axis=2).max(axis=1)))

    joints = min(recording.joint_pos, recording.joint_pos[:, _isaac_columns()], key=misfit)
    if not misfit(joints) < _BODY_TOLERANCE:
        raise OnlookerError(
            f"{path} does not name its joints, and its bodies fit neither Isaac Lab's order of "
            "them nor MuJoCo's. Add `joint_names` to it."
        )
    return replace(recording, joint_pos=joints)


def _isaac_columns() -> np.ndarray:
    """Each joint's column in Isaac Lab, which walks the tree breadth first."""
    model = g1_model()
    depth = np.zeros(model.nbody, int)
    for body in range(1, model.nbody):
        depth[body] = depth[model.body_parentid[body]] + 1
    return np.argsort(np.argsort(depth[model.jnt_bodyid[1:]], kind="stable"))
