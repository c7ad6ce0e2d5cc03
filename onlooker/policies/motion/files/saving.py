"""Writes Onlooker's own motion file."""

from pathlib import Path

import numpy as np

from onlooker.core import g1
from onlooker.core.files import atomic_path
from onlooker.core.motion import Motion
from onlooker.runtime.motion_file import FORMAT_VERSION


def save_motion(path: Path, motion: Motion) -> None:
    """The file is whole or absent."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            fps=float(motion.fps),
            joint_names=np.array(g1.JOINT_NAMES),
            root_pos=motion.root_pos,
            root_quat_wxyz=motion.root_quat_wxyz,
            joint_pos=motion.joint_pos,
            key_pos=motion.key_pos,
            warnings=np.array(motion.warnings, dtype=str),
        )
