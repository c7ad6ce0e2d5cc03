"""G1 motions on disk: our own format, and those of other tools."""

from onlooker.policies.motion.files.loading import is_g1_file, load_motion
from onlooker.policies.motion.files.recording import QuatOrder
from onlooker.policies.motion.files.saving import save_motion

__all__ = ["QuatOrder", "is_g1_file", "load_motion", "save_motion"]
