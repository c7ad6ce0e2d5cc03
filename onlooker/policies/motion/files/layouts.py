"""Finds the motion among a file's named arrays, as each tool lays them out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.files.recording import QuatOrder, Recording, joint_columns
from onlooker.policies.motion.files.saving import FORMAT_VERSION
from onlooker.policies.motion.poses import posed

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


class _Arrays:
    """A file's arrays, each checked as it is taken."""

    def __init__(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        self.path, self.arrays = path, arrays

    def first(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.arrays), None)

    def numbers(self, key: str, dimensions: int) -> np.ndarray:
        if key not in self.arrays:
            raise OnlookerError(f"{self.path} lacks `{key}`. Export it again with that array.")
        values = self.arrays[key]
        if values.size == 1 and not dimensions:
            values = values.reshape(())
        if values.dtype.kind not in "fiu" or values.ndim != dimensions or not values.size:
            wanted = f"numbers in {dimensions} dimensions" if dimensions else "one number"
            raise OnlookerError(
                f"{self.path} has a `{key}` of type {values.dtype} and shape {values.shape}. "
                f"Export it as {wanted}."
            )
        return values.astype(float)

    def words(self, key: str) -> list[str]:
        words = self.arrays[key].ravel().tolist() if key in self.arrays else []
        return [w.decode(errors="replace") if isinstance(w, bytes) else str(w) for w in words]


def from_arrays(path: Path, arrays: dict[str, np.ndarray]) -> Recording:
    file = _Arrays(path, arrays)
    if ours := "format_version" in arrays:
        version = np.nan_to_num(file.numbers("format_version", 0))
        check_version(path, int(version), FORMAT_VERSION)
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


def _beyond_mimic(file: _Arrays, fps: float | None, joints: np.ndarray, named: bool) -> Recording:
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
