"""`retarget`: human motions, and G1 motions from other tools, become our motion files."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_new_file, locked_folder
from onlooker.core.progress import Progress, silent
from onlooker.policies.motion.files import load_motion, save_motion
from onlooker.policies.motion.files.recording import FPS_RANGE
from onlooker.runtime.motion_file import read_motion
from onlooker.workflows.motion.inputs import (
    Settings,
    find_motion_files,
    open_motions,
    read_source,
    unique_names,
)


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
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    resume: bool = False,
    progress: Progress = silent,
) -> RetargetResult:
    """Write a new file for each motion as it is done or, if one cannot be read, for none.

    `resume` keeps the files that are there already.
    """
    _check_settings(settings)
    sources = find_motion_files(paths)
    targets = _targets(sources, out)
    pairs = list(zip(sources, targets, strict=True))
    _refuse_to_overwrite(targets, resume)
    if is_folder := targets != [out]:
        for done, (source, target) in enumerate(pairs):
            progress("check", done / len(pairs), source.name)
            if not target.exists():
                read_source(source, settings)
        progress("check", 1.0, f"{len(pairs)} read")
    details = []
    with locked_folder(out) if is_folder else nullcontext():
        _refuse_to_overwrite(targets, resume)  # Another command may have written there meanwhile.
        for done, (source, target) in enumerate(pairs):
            progress("motions", done / len(pairs), source.name)
            details.append(_converted(source, target, settings, resume))
    progress("motions", 1.0, f"{len(pairs)} written")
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


def _refuse_to_overwrite(targets: Sequence[Path], resume: bool) -> None:
    for target in targets:
        if (target.exists() or target.is_symlink()) and not resume:
            raise OnlookerError(
                f"{target} already exists. Choose another --out, or keep it with --resume."
            )


def _converted(source: Path, target: Path, settings: Settings, resume: bool) -> RetargetedMotion:
    if resume and target.exists():
        read_motion(target)  # It must be one of ours.
        motion = load_motion(target)
    else:
        (motion,) = open_motions([source], settings, silent)
        check_new_file(target, "--out", ".npz")
        save_motion(target, motion)
    length = len(motion), motion.seconds, float(motion.fps)
    return RetargetedMotion(source, target, *length, list(motion.warnings))
