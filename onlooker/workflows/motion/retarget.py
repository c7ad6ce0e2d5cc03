"""`retarget`: human motions, and G1 motions from other tools, become our motion files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_new_file, locked_folder
from onlooker.core.motion import Motion
from onlooker.core.progress import Progress, silent
from onlooker.policies.motion.files import save_motion
from onlooker.policies.motion.files.recording import FPS_RANGE
from onlooker.workflows.motion.inputs import Settings, find_motion_files, open_motions, unique_names


@dataclass(frozen=True)
class RetargetedMotion:
    source: Path
    out: Path
    frames: int
    seconds: float
    fps: float
    warnings: list[str]


@dataclass(frozen=True)
class RetargetResult:
    frames: int
    seconds: float
    """Like `frames`, of all the motions together."""
    motions: list[RetargetedMotion]


def retarget(
    paths: Sequence[Path], out: Path, settings: Settings, progress: Progress = silent
) -> RetargetResult:
    """Write a new file for each motion: all of them or, if one is bad, none."""
    _check_settings(settings)
    sources = find_motion_files(paths)
    targets = _targets(sources, out)
    _refuse_to_overwrite(targets)
    motions = list(open_motions(sources, settings, progress))
    if targets == [out]:
        check_new_file(out, "--out", ".npz")
        save_motion(out, motions[0])
    else:
        with locked_folder(out):
            _refuse_to_overwrite(targets)  # Another command may have written there meanwhile.
            _save_all(targets, motions)
    details = [
        RetargetedMotion(source, target, len(m), m.seconds, float(m.fps), list(m.warnings))
        for source, target, m in zip(sources, targets, motions, strict=True)
    ]
    return RetargetResult(sum(d.frames for d in details), sum(d.seconds for d in details), details)


def _check_settings(settings: Settings) -> None:
    low, high = FPS_RANGE
    if settings.fps is not None and not low <= settings.fps <= high:
        raise OnlookerError(f"--fps cannot be {settings.fps:g}. Give a rate from {low} to {high}.")
    if settings.quat_order not in (None, "wxyz", "xyzw"):
        raise OnlookerError(f"--quat-order cannot be {settings.quat_order}. Give wxyz or xyzw.")


def _targets(sources: Sequence[Path], out: Path) -> list[Path]:
    if out.suffix.lower() == ".npz":
        if len(sources) > 1:
            raise OnlookerError(
                f"{out} can hold one motion, and there are {len(sources)}. Give --out a folder."
            )
        return [out]
    if out.exists() and not out.is_dir():
        raise OnlookerError(f"{out} is a file. Give --out a folder, or a new .npz file.")
    return [out / f"{name}.npz" for name in unique_names(sources)]


def _refuse_to_overwrite(targets: Sequence[Path]) -> None:
    for target in targets:
        if target.exists() or target.is_symlink():
            raise OnlookerError(f"{target} already exists. Choose another --out, or remove it.")


def _save_all(targets: Sequence[Path], motions: Sequence[Motion]) -> None:
    try:
        for target, motion in zip(targets, motions, strict=True):
            save_motion(target, motion)
    except BaseException:  # A full disk or Ctrl-C: half a set would block the next attempt.
        for target in targets:
            target.unlink(missing_ok=True)
        raise
