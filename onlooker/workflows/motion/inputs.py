"""Finds motion files, of a G1 or of a human, and opens each as a G1 motion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.core.progress import Progress, silent
from onlooker.policies.motion.files import QuatOrder, is_g1_file, load_motion
from onlooker.policies.motion.files.tables import is_motion_table
from onlooker.policies.motion.human.body import Human
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.retarget import retarget
from onlooker.policies.motion.variants import resampled
from onlooker.runtime.archives import array_sizes

SUFFIXES = (".bvh", ".amc", ".npy", ".npz", ".csv", ".pkl")


@dataclass(frozen=True)
class Settings:
    """The user's word on what a file may leave unsaid."""

    fps: float | None = None
    bone_map: Path | None = None
    skeleton: Path | None = None
    quat_order: QuatOrder | None = None
    allow_pickle: bool = False


def load_motions(paths: Sequence[Path], progress: Progress = silent) -> list[Motion]:
    """Every motion in the files and folders, at the robot's rate and under a name of its own."""
    return list(open_motions(find_motion_files(paths), Settings(), progress))


def find_motion_files(paths: Sequence[Path]) -> list[Path]:
    """The files, and those in the folders at any depth, each once."""
    found: dict[Path, Path] = {}
    kinds = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
    for path in paths:
        if not path.exists():
            raise OnlookerError(f"{path} does not exist. Check the path.")
        if path.is_dir():
            files = [file for file in sorted(path.rglob("*")) if _belongs(file, path)]
        else:
            files = [path] if path.suffix.lower() in SUFFIXES else []
        if not files:
            raise OnlookerError(f"{path} holds no motion. Give files that end in {kinds}.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def open_motions(files: Sequence[Path], settings: Settings, progress: Progress) -> Iterator[Motion]:
    """One for each file, at the robot's rate."""
    for done, (file, name) in enumerate(zip(files, unique_names(files), strict=True)):
        progress("motions", done / len(files), file.name)
        source = read_source(file, settings)
        motion = source if isinstance(source, Motion) else retarget(source)
        yield replace(resampled(motion, g1.RATE_HZ), name=name)
    progress("motions", 1.0, f"{len(files)} read")


def unique_names(files: Sequence[Path]) -> list[str]:
    """Each file's stem, with -2, -3 and so on after those that came before."""
    names: dict[str, str] = {}
    for file in files:
        name, copies = file.stem, 1
        while name.casefold() in names:  # Some file systems ignore case.
            copies += 1
            name = f"{file.stem}-{copies}"
        names[name.casefold()] = name
    return list(names.values())


def read_source(file: Path, settings: Settings) -> Motion | Human:
    """All that can refuse a file, without the work of retargeting it."""
    source: Motion | Human
    if is_g1_file(file):
        source = load_motion(
            file,
            fps=settings.fps,
            quat_order=settings.quat_order,
            allow_pickle=settings.allow_pickle,
        )
    else:
        source = read_human(
            file, fps=settings.fps, bone_map=settings.bone_map, skeleton=settings.skeleton
        )
    if source.seconds < 1 / g1.RATE_HZ - 1e-9:
        raise OnlookerError(f"{file} lasts under one of the robot's frames. Give a longer clip.")
    return source


def _belongs(file: Path, folder: Path) -> bool:
    """Whether a file in a folder is meant as one of its motions."""
    suffix = file.suffix.lower()
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    if hidden or suffix not in SUFFIXES or not file.is_file():
        return False
    if suffix == ".pkl":
        return not file.with_suffix(".npz").exists()
    if suffix == ".npz":  # AMASS keeps each person's body shape beside their motions.
        keys = array_sizes(file).keys()
        return "betas" not in keys or not keys.isdisjoint(("trans", "transl", "poses"))
    return suffix != ".csv" or is_motion_table(file)
