"""`bench gordon`: every task by every method, at one budget of steps."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from statistics import mean

import tomlkit

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents, write_text
from onlooker.core.progress import Progress, prefixed
from onlooker.policies.devices import resolve_device
from onlooker.policies.seeds import check_seed
from onlooker.workflows.baselines import cells
from onlooker.workflows.baselines.cells import BUDGETS, OURS, ROWS, Cell
from onlooker.workflows.doctor import describe_machine
from onlooker.workflows.run_folder import BENCH_JSON, CONFIG_JSON, write_result
from onlooker.workflows.teach import teach
from onlooker.workflows.training_result import check_budget, check_steps

TABLE = "table.md"
_DEFAULT_FOLDER = Path("runs", "bench-gordon")
# The default cap on a cell's time is the budget at this speed, which only XIRL falls below.
_SLOWEST_STEPS_PER_SECOND = 500
# More worlds, as a GPU would take, leave a budget too few updates.
_WORLDS = 256


@dataclass(frozen=True)
class GordonBench:
    ours: float | None
    """The mean over the tasks that both ours and GORDON have been run on. So is `baseline`."""
    baseline: float | None
    ratio: float | None
    unit: str
    machine: str
    cells: list[Cell]
    table: str
    """In Markdown."""


def bench_gordon(
    out: Path | None,
    tasks: Sequence[str],
    methods: Sequence[str],
    seed: int,
    steps: int | None,
    minutes: float | None,
    episodes: int,
    device: str,
    resume: bool,
    progress: Progress,
) -> GordonBench:
    """Run the cells that are asked for and unfinished, and tabulate all that the folder holds."""
    check_budget(minutes, episodes)
    check_seed(seed)
    check_steps(steps)
    resolve_device(device)
    folder = out or _DEFAULT_FOLDER
    asked = product(_chosen("task", tasks, BUDGETS), _chosen("method", methods, ROWS))
    wanted = [(task, row) for task, row in asked if cells.needs_a_run(task, row)]
    _check_folder(folder, resume)
    for task, row in wanted:
        run, budget = folder / task / row, steps or BUDGETS[task]
        if cell := cells.read_cell(folder, task, row):
            _check_kept(run, cell, seed, budget)
            continue
        begun = (run / CONFIG_JSON).exists()
        teach(
            task,
            out=run,
            **cells.choices_of(row),
            num_envs=None if begun else _WORLDS,
            rig=_noisy_rig(folder) if row == cells.NOISY else None,
            steps=budget,
            minutes=minutes or max(budget, BUDGETS[task]) / _SLOWEST_STEPS_PER_SECOND / 60,
            episodes=episodes,
            seed=seed,
            device=device,
            resume=begun,
            progress=prefixed(progress, f"{task}, {row}"),
        )
        _tabulate(folder)
    return _tabulate(folder)


def _chosen(kind: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    if strange := [name for name in names if name not in known]:
        raise OnlookerError(
            f"bench gordon has no {kind} {strange[0]!r}. Choose among: {', '.join(known)}."
        )
    return list(dict.fromkeys(names or known))


def _check_folder(folder: Path, resume: bool) -> None:
    if folder_contents(folder) and not resume:
        raise OnlookerError(
            f"{folder} is not empty. Add to its table with --resume, or choose another --out."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OnlookerError(
            f"{folder} cannot be written as a folder ({error.strerror}). Choose another --out."
        ) from error


def _check_kept(run: Path, cell: Cell, seed: int, budget: int) -> None:
    if cell.seed != seed:
        raise OnlookerError(
            f"{run} was run with --seed {cell.seed}. Give that seed, or choose another --out."
        )
    if cell.budget not in (None, budget) or (cell.budget is None and cell.steps > budget):
        raise OnlookerError(
            f"{run} had {cell.budget or cell.steps:,} steps, and the budget is {budget:,}. "
            "Give that number to --steps, or remove the folder."
        )


def _noisy_rig(folder: Path) -> Path:
    path = folder / "noisy-rig.toml"
    write_text(path, tomlkit.dumps({"box_noise": asdict(cells.NOISE)}))
    return path


def _tabulate(folder: Path) -> GordonBench:
    found = [cells.read_cell(folder, *place) for place in product(BUDGETS, ROWS)]
    finished = [cell for cell in found if cell]
    rates = {(cell.task, cell.method): cell.success_rate for cell in finished}
    both = [task for task in BUDGETS if (task, OURS) in rates and (task, "gordon") in rates]
    ours, baseline = (
        mean(rates[task, row] for task in both) if both else None for row in (OURS, "gordon")
    )
    ratio = ours / baseline if ours is not None and baseline else None
    table = cells.markdown(finished)
    result = GordonBench(ours, baseline, ratio, "success rate", describe_machine(), finished, table)
    write_result(folder / BENCH_JSON, result)
    write_text(folder / TABLE, table + "\n")
    return result
