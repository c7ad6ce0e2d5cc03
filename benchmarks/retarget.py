"""Speed and quality of retargeting, measured with MuJoCo's own kinematics.

python benchmarks/retarget.py FOLDER [--each]

FOLDER holds BVH and AMC files, loose or in .tar.xz archives.
"""

import tarfile
import tempfile
import time
from collections import defaultdict
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import mujoco
import numpy as np
import tyro

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.envs.robots.g1 import g1_model
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.retarget import retarget

TOUCHING_M = 0.003


@dataclass(frozen=True)
class Quality:
    key_error_cm: float
    """Between the robot's key parts and their targets, on average."""
    slide_cm_s: float
    """Of the soles' corners while they touch the floor, on average."""
    sink_cm: float
    arm_gap_cm: float
    leg_gap_cm: float
    limit_margin_rad: float
    joint_speed_share: float


def measure(motion: Motion) -> Quality:
    model = g1_model()
    data = mujoco.MjData(model)
    keys = [model.body(name).id for name in g1.KEY_BODIES]
    on_feet = np.isin(model.geom_bodyid, keys[3:])
    corners = np.flatnonzero(on_feet & (model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE))
    pairs = np.column_stack([model.pair_geom1, model.pair_geom2])
    of_arm = model.geom_bodyid[pairs].max(1) > model.body("torso_link").id
    reached, soles, gaps = [], [], []
    for pose in np.hstack([motion.root_pos, motion.root_quat_wxyz, motion.joint_pos]):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        reached.append(data.xpos[keys])
        soles.append(data.geom_xpos[corners])
        gaps.append([mujoco.mj_geomDistance(model, data, a, b, 1, None) for a, b in pairs.tolist()])
    heights = np.array(soles)[..., 2] - model.geom_size[corners, 0]
    touching = np.maximum(heights[1:], heights[:-1]) < TOUCHING_M
    slides = np.linalg.norm(np.diff(soles, axis=0)[..., :2], axis=-1) * motion.fps
    lower, upper = model.jnt_range[1:].T
    return Quality(
        key_error_cm=100 * np.linalg.norm(reached - motion.key_pos, axis=-1).mean(),
        slide_cm_s=100 * slides[touching].mean(),
        sink_cm=-100 * heights.min(),
        arm_gap_cm=100 * np.array(gaps)[:, of_arm].min(),
        leg_gap_cm=100 * np.array(gaps)[:, ~of_arm].min(),
        limit_margin_rad=np.minimum(motion.joint_pos - lower, upper - motion.joint_pos).min(),
        joint_speed_share=np.abs(
            np.diff(motion.joint_pos, axis=0) * motion.fps / g1.MAX_SPEED
        ).max(),
    )


def disagreement(first: Motion, second: Motion) -> tuple[float, float]:
    """Mean key-part distance (m) and joint difference (rad) of two copies of a take.

    Copies may differ in their origin, and by a few frames at the start.
    """
    frames = min(len(first), len(second)) - 3
    figures = []
    for a, b in ((0, 3), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (3, 0)):
        keys = first.key_pos[a : a + frames] - second.key_pos[b : b + frames]
        keys[..., :2] -= keys[..., :2].mean((0, 1))
        joints = first.joint_pos[a : a + frames] - second.joint_pos[b : b + frames]
        figures.append((np.linalg.norm(keys, axis=-1).mean(), np.abs(joints).mean()))
    return min(figures)


def captures(folder: Path, scratch: Path) -> list[Path]:
    for path in folder.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(scratch, filter="data")
    files = [*folder.rglob("*"), *scratch.rglob("*")]
    return sorted(path for path in files if path.suffix in (".bvh", ".amc"))


def main(folder: Path, /, each: bool = False) -> None:
    columns = ["frames_per_cpu_s", *(field.name for field in fields(Quality))]

    def show(label: str, row: np.ndarray) -> None:
        cells = (f"{value:>{len(name)}.2f}" for name, value in zip(columns, row, strict=True))
        print(f"{label:<24}", *cells)

    g1_model()
    print(" " * 24, *columns)
    rows, takes = [], defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for path in captures(folder, Path(scratch)):
            started = time.process_time()
            human = read_human(path)
            motion = retarget(human)
            rate = len(human) / (time.process_time() - started)
            rows.append(np.array([rate, *astuple(measure(motion))]))
            takes[path.stem].append(motion)
            if each:
                show(path.name, rows[-1])
    for summary in (np.min, np.median, np.max):
        show(f"{summary.__name__} of {len(rows)} files", summary(rows, axis=0))
    slowed = sum(
        any("slowed" in w for w in m.warnings) for copies in takes.values() for m in copies
    )
    print(f"{slowed} were slowed")
    for name, copies in takes.items():
        if len(copies) == 2:
            keys, joints = disagreement(*copies)
            print(f"{name} twice: key parts {100 * keys:.1f} cm, joints {joints:.3f} rad apart")


if __name__ == "__main__":
    tyro.cli(main)
