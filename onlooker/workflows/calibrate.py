"""`calibrate`: the camera's pose from views of a printed board. It runs without torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.files import copy_file, default_run_folder, locked_folder, require_empty
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig
from onlooker.core.rig_update import update_rig
from onlooker.core.rotations import angle_between, quat_of
from onlooker.policies.seeds import check_seed
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.runner import run_launch
from onlooker.sim2real.seeing.calibration.board import write_pdf
from onlooker.sim2real.seeing.calibration.solving import LEAST_VIEWS, Solution, solve
from onlooker.sim2real.seeing.calibration.views import VIEWS, Lens, Sitting, read_sitting

_PACKAGE = "onlooker.sim2real.seeing.calibration"
_BOARD, _REHEARSED_RIG = "board.pdf", "rig.toml"
_MOST_VIEWS, _SMALLEST_SQUARE, _LARGEST_SQUARE = 100, 0.005, 0.2


@dataclass(frozen=True)
class CalibrateResult:
    rig: Path
    views: int
    """Those that were used."""
    left_out: list[int]
    residual_px: float
    residual_m: float
    position: list[float]
    """In the base frame or, for a wrist camera, in the hand's. So is `quat_wxyz`."""
    quat_wxyz: list[float]
    error_m: float | None = None
    """From the simulated camera's true pose, as is `error_rad`."""
    error_rad: float | None = None


def calibrate(
    rig: Path,
    *,
    wrist: bool = False,
    square: float = 0.03,
    views: int = 15,
    sim: bool = False,
    params: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> CalibrateResult:
    _check(square, views, seed)
    before = read_rig(rig) if rig.exists() else Rig()
    out = out or default_run_folder("calibrate")
    _check_folder(out, sim)
    with locked_folder(out):
        write_pdf(out / _BOARD, square)
        known = rig.resolve() if rig.exists() else None
        arguments = Arguments(out.resolve(), sim, rig=known, params=params, seed=seed)
        sitting = _collect(arguments, wrist, square, views, progress)
        try:
            solution = solve(sitting, wrist, square)
        except OnlookerError as error:
            again = "" if sim else f" To use these views again, add --out {out}."
            raise OnlookerError(f"{error}{again}") from error
        if sim:
            rig = out / _REHEARSED_RIG
            if known:
                copy_file(known, rig)
        position = solution.camera[:3, 3].round(5).tolist()
        quat_wxyz = quat_of(solution.camera[:3, :3]).round(6).tolist()
        pose = {"position": position, "quat_wxyz": quat_wxyz}
        update_rig(rig, _changes(sitting.lens, pose, wrist, before), Rig())
    return CalibrateResult(
        rig,
        len(sitting.views) - len(solution.left_out),
        solution.left_out,
        solution.residual_px,
        solution.residual_m,
        position,
        quat_wxyz,
        *(_errors(solution, before, wrist, seed) if sim else ()),
    )


def _check(square: float, views: int, seed: int) -> None:
    check_seed(seed)
    if not _SMALLEST_SQUARE <= square <= _LARGEST_SQUARE:
        raise OnlookerError(
            f"--square is {square:g}. Give it in metres, from {_SMALLEST_SQUARE} to "
            f"{_LARGEST_SQUARE}."
        )
    if not LEAST_VIEWS <= views <= _MOST_VIEWS:
        raise OnlookerError(f"--views is {views}. Ask for {LEAST_VIEWS} to {_MOST_VIEWS}.")


def _check_folder(out: Path, sim: bool) -> None:
    """A real calibration's folder may be taken up again."""
    if sim or not (out / _BOARD).exists():
        require_empty(out)
    if (out / VIEWS).exists() and read_sitting(out / VIEWS).sim:
        raise OnlookerError(f"{out} holds the views of a simulated camera. Choose a new --out.")


def _collect(
    arguments: Arguments, wrist: bool, square: float, views: int, progress: Progress
) -> Sitting:
    path = arguments.out / VIEWS
    place = "Tape it to the table" if wrist else "Put it between the fingers"
    first_step = "" if arguments.sim else f"Print {arguments.out / _BOARD} at 100%. {place}."

    def complete() -> Sitting | None:
        sitting = read_sitting(path) if path.exists() else None
        if sitting and sitting.is_complete(views):
            progress("calibrate", 1.0, f"{len(sitting.views)} views")
            return sitting
        taken = len(sitting.views) if sitting else 0
        note = f"{taken} of {views} views" if taken else first_step
        progress("calibrate", min(taken / views, 0.99), note)
        return None

    if not complete():
        run_launch(_processes(arguments, wrist, square, views), arguments, complete)
    if not (sitting := complete()):
        raise KeyboardInterrupt
    return sitting


def _processes(arguments: Arguments, wrist: bool, square: float, views: int) -> list[Process]:
    own = {"views": views, "out": arguments.out, "sim": arguments.sim}
    node = Process("calibration", f"{_PACKAGE}.node", parameters=own)
    scene = {
        "views": views,
        "wrist": wrist,
        "square": square,
        "rig": arguments.rig,
        "seed": arguments.seed,
    }
    robot = Process("robot", f"{_PACKAGE}.simulator_node", "robot", scene)
    return [robot, node] if arguments.sim else [node]


def _changes(lens: Lens, pose: dict[str, Any], wrist: bool, before: Rig) -> dict[str, Any]:
    if wrist:
        return {"camera": lens._asdict(), "wrist_camera": pose}
    unmounted = {"wrist_camera": dict.fromkeys(pose)} if before.wrist_camera else {}
    return {"camera": pose | {"look_at": None} | lens._asdict()} | unmounted


def _errors(solution: Solution, rig: Rig, wrist: bool, seed: int) -> tuple[float, float]:
    from onlooker.sim2real.seeing.calibration.simulated import true_camera

    true, found = true_camera(rig, wrist, seed), solution.camera
    turn = angle_between(quat_of(true.rotation), quat_of(found[:3, :3]))
    return float(np.linalg.norm(found[:3, 3] - true.position)), turn
