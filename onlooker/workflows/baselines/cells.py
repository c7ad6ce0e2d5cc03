"""The cells of `bench gordon`: each is a run folder of `teach`, whoever made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.core.files import read_json
from onlooker.core.rig import BoxNoise, Rig
from onlooker.core.rig_file import rig_from_dict
from onlooker.envs.tasks import REGIONS
from onlooker.workflows.choices import METHODS
from onlooker.workflows.report import REPORT
from onlooker.workflows.run_folder import (
    CONFIG_JSON,
    COST_JSON,
    EVALUATION_JSON,
    FORMAT_VERSION,
    TRAINING_JSON,
)

BUDGETS = {
    "umbrella": 1_000_000,
    "rubbish": 800_000,
    "drawer": 1_000_000,
    REGIONS: 1_000_000,
    "shoes-in": 6_000_000,
    "shoes-out": 6_000_000,
    "empty-container": 6_000_000,
}
"""Control steps, the same for every method."""
OURS, FEW, NOISY = METHODS[0], "ours-5-demos", "ours-noisy"
ROWS = (*METHODS, FEW, NOISY)
NOISE = BoxNoise(lateral=0.01, depth=0.01, size=0.01, dropout=0.1)

_FEW_DEMONSTRATIONS = 5
_ONE_STAGE, _STRESSED = ("umbrella", "rubbish"), "drawer"
_RECUT = ("equal-cuts", "no-cuts")


@dataclass(frozen=True)
class Cell:
    task: str
    method: str
    seed: int
    success_rate: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""
    episodes: int
    mean_score: float | None
    steps: int
    budget: int | None
    """None for a run that was left to end by itself."""
    seconds: float
    cpu_seconds: float


def needs_a_run(task: str, row: str) -> bool:
    return not is_ours(task, row) and (row in METHODS or task == _STRESSED)


def is_ours(task: str, row: str) -> bool:
    """With one stage there is nothing to cut."""
    return task in _ONE_STAGE and row in _RECUT


def choices_of(row: str) -> dict[str, Any]:
    """The flags of `teach` that make the row, as a run keeps them."""
    if row in METHODS[1:]:
        return {"method": row}
    return {"demonstrations": _FEW_DEMONSTRATIONS} if row == FEW else {}


def read_cell(bench: Path, task: str, row: str) -> Cell | None:
    """None unless the run has finished."""
    run = bench / task / row
    names = (CONFIG_JSON, EVALUATION_JSON, TRAINING_JSON, COST_JSON)
    if not all((run / name).exists() for name in (*names, REPORT)):
        return None
    config, found, training, cost = (read_json(run / name, FORMAT_VERSION) for name in names)
    try:
        taught = config["task"], config["inputs"], rig_from_dict(config["rig"] or {})
        cell = Cell(
            task,
            row,
            config["seed"],
            found["success_rate"],
            tuple(found["interval"]),
            found["episodes"],
            found.get("mean_score"),
            training["steps"],
            config["steps"],
            cost["seconds"],
            cost["cpu_seconds"],
        )
    except KeyError as error:
        raise OnlookerError(f"A file in {run} lacks {error}. Remove the folder.") from error
    if taught != (task, choices_of(row), Rig(box_noise=NOISE) if row == NOISY else Rig()):
        raise OnlookerError(
            f"{run} was taught another task, or with other flags or another rig, than its place "
            "in the table says. Move it away."
        )
    return cell


def markdown(cells: Sequence[Cell]) -> str:
    """Methods down, and across the tasks that have any cell."""
    tasks = [task for task in BUDGETS if any(cell.task == task for cell in cells)]
    texts = {(cell.task, cell.method): _text(cell) for cell in cells}
    lines = [["Method", *tasks], ["---"] * (len(tasks) + 1)]
    for row in ROWS:
        unrun = ["as ours" if is_ours(task, row) else "" for task in tasks]
        lines.append([row, *map(texts.get, [(task, row) for task in tasks], unrun)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(cell: Cell) -> str:
    low, high = (100 * end for end in cell.interval)
    score = "" if cell.mean_score is None else f", score {cell.mean_score:.2f}"
    return (
        f"{cell.success_rate:.1%} ({low:.0f} to {high:.0f}){score}; {cell.steps / 1e6:.2f}M steps, "
        f"{cell.seconds / 60:.1f} min, CPU {cell.cpu_seconds / 60:.1f}"
    )
