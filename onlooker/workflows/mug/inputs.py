"""The user's mugs and rig."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.envs.mugs.loader import load_mug
from onlooker.envs.mugs.mesh_file import FORMATS
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.placement import check_reach
from onlooker.policies.grasping.evaluation import unseen_mugs


class Mugs(NamedTuple):
    mugs: list[Mug]
    loaded: bool
    skipped: dict[str, str]


def chosen_rig(path: Path | None, defaults: Rig) -> Rig:
    rig = defaults if path is None else read_rig(path, defaults)
    check_reach(rig)
    return rig


def chosen_mugs(paths: Sequence[Path], seed: int, progress: Progress) -> Mugs:
    """Generated ones where there are no paths. Only a folder's unusable files are passed over."""
    if not paths:
        return Mugs(unseen_mugs(seed), False, {})
    files = {file: path.is_dir() for path in paths for file in mesh_files(path)}
    mugs, skipped = [], {}
    for number, (file, from_folder) in enumerate(files.items()):
        progress("load", number / len(files), file.name)
        try:
            mugs.append(load_mug(file))
        except OnlookerError as error:
            if not from_folder:
                raise
            skipped[file.name] = str(error)
    if not mugs:
        raise OnlookerError("\n".join(skipped.values()))
    progress("load", 1.0, f"skipped {', '.join(skipped)}" if skipped else "")
    return Mugs(mugs, True, skipped)


def mesh_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.iterdir() if file.suffix[1:].lower() in FORMATS):
        return files
    raise OnlookerError(f"{path} holds no mesh. Give files that end in {', '.join(FORMATS)}.")
