"""Read a human motion from any of the usual files."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.human.amc import find_skeleton, read_amc
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.human.bvh import read_bvh
from onlooker.policies.motion.human.naming import find_joints, read_bone_map
from onlooker.policies.motion.human.skeleton import BadCapture, Capture
from onlooker.policies.motion.human.smpl import read_joint_array, read_smpl
from onlooker.policies.motion.human.standardising import standardise

SUFFIXES = (".bvh", ".amc", ".npz", ".npy")
MAX_TEXT_BYTES = 100_000_000
MAX_SECONDS = 1200
MIN_FPS, MAX_FPS = 5, 2000


def read_human(
    path: Path,
    *,
    fps: float | None = None,
    bone_map: Path | None = None,
    skeleton: Path | None = None,
) -> Human:
    """Read BVH, AMC, SMPL parameters (.npz) or HumanML3D joints (.npy).

    `fps` overrides the file's rate, `bone_map` names bones that are not recognised, and
    `skeleton` is the ASF of an AMC file that has none beside it.
    """
    named = read_bone_map(bone_map) if bone_map else {}
    try:
        capture = _capture(path, skeleton)
        rate = _checked_rate(len(capture.positions), capture.fps if fps is None else fps)
        joints = capture.positions[:, find_joints(capture, named)]
        return standardise(Human(rate, joints, path.stem), capture.metres_per_unit)
    except BadCapture as error:
        raise OnlookerError(f"Cannot read {path}: {error}") from None
    except OSError as error:
        raise OnlookerError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        ) from None


def _capture(path: Path, skeleton: Path | None) -> Capture:
    match path.suffix.lower():
        case ".bvh":
            return read_bvh(_text(path))
        case ".amc":
            return read_amc(_text(path), _text(skeleton or find_skeleton(path)))
        case ".npz":
            return read_smpl(path)
        case ".npy":
            return read_joint_array(path)
    raise BadCapture(f"it is not a human motion that is known. Give one of {', '.join(SUFFIXES)}.")


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise BadCapture(
            f"{path.name} is larger than {MAX_TEXT_BYTES // 10**6} MB. Split it into shorter clips."
        )
    return path.read_text("utf-8-sig", errors="replace")


def _checked_rate(frames: int, fps: float | None) -> float:
    if frames < 2:
        raise BadCapture("it has fewer than 2 frames. Export the motion, not just a pose.")
    if fps is None:
        raise BadCapture("it does not state its frame rate. Give it with --fps.")
    if not MIN_FPS <= fps <= MAX_FPS:
        raise BadCapture(
            f"{fps:g} frames a second is not between {MIN_FPS} and {MAX_FPS}. "
            "Give the true rate with --fps."
        )
    if frames / fps > MAX_SECONDS:
        raise BadCapture(f"it lasts over {MAX_SECONDS // 60} minutes. Split it into shorter clips.")
    return fps
