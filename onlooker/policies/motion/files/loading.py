"""Opens a G1 motion in any format that is known, and makes it fit for the robot."""

from dataclasses import replace
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.core.parsing import MAX_BYTES
from onlooker.policies.motion.files.floor import on_the_floor
from onlooker.policies.motion.files.glitches import without_glitches
from onlooker.policies.motion.files.layouts import JOINT_KEYS, KEYS, from_arrays
from onlooker.policies.motion.files.limits import slowed_clock, within_ranges, within_speeds
from onlooker.policies.motion.files.recording import QuatOrder, as_motion
from onlooker.policies.motion.files.tables import from_table
from onlooker.policies.motion.poses import posed
from onlooker.runtime.archives import array_sizes, read_arrays
from onlooker.runtime.motion_file import MAX_FRAMES

SUFFIXES = (".npz", ".csv", ".pkl")
_MOST_SLOWING = 10


def is_g1_file(path: Path) -> bool:
    """As against a human's motion, which may also be an .npz file."""
    if path.suffix.lower() == ".npz":
        return not array_sizes(path).keys().isdisjoint((*JOINT_KEYS, "root_quat_wxyz"))
    return path.suffix.lower() in SUFFIXES


def load_motion(
    path: Path,
    *,
    fps: float | None = None,
    quat_order: QuatOrder | None = None,
    allow_pickle: bool = False,
) -> Motion:
    """At the file's own rate, or `fps`. `quat_order` counts unless the file names its own."""
    if not path.is_file():
        raise OnlookerError(f"{path} does not exist, or is no file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise OnlookerError(f"{path} is over {MAX_BYTES >> 20} MiB. Cut it into shorter clips.")
    if path.suffix.lower() == ".csv":
        recording = from_table(path)
    else:
        recording = from_arrays(path, read_arrays(path, KEYS, allow_pickle))
    motion = as_motion(path, recording, fps, quat_order)
    if recording.finished_warnings is None:
        motion = on_the_floor(within_ranges(without_glitches(motion)))
    else:
        motion = within_ranges(motion)
    if slowed_clock(motion)[-1] > min(_MOST_SLOWING * len(motion), MAX_FRAMES):
        raise OnlookerError(
            f"{path} moves far faster than the G1 can, at {motion.fps:g} frames a second. "
            "Convert it with `onlooker retarget --fps RATE`, or mend the recording."
        )
    motion = within_speeds(motion)
    if recording.key_pos is not None:
        return motion
    poses = posed(motion.root_pos, motion.root_quat_wxyz, motion.joint_pos)
    return replace(motion, key_pos=poses.key_pos)
