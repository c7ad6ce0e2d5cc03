"""Whether `replay` finds values that only the simulated robot of `deploy --sim` was told.

python benchmarks/replay_recovery.py --out DIR [--tasks drawer track] [--seeds N...]
"""

from pathlib import Path
from typing import Literal

import numpy as np
import tyro
import yaml

import onlooker
from onlooker.core.rig import Rig
from onlooker.core.rig_update import update_rig

Task = Literal["drawer", "track"]
_GAINS = ("linear_stiffness", "linear_damping", "angular_stiffness", "angular_damping")


def hidden_values(task: Task, seed: int) -> dict[str, dict[str, float]]:
    rng = np.random.default_rng([seed, *task.encode()])
    if task == "track":
        spans = {"stiffness": (0.8, 1.2), "damping": (0.7, 1.3), "latency": (0.001, 0.015)}
        return {"g1": {name: float(f"{rng.uniform(*span):.3g}") for name, span in spans.items()}}
    gains = {
        name: float(f"{getattr(Rig().arm, name) * rng.uniform(0.7, 1.3):.3g}") for name in _GAINS
    }
    # The simulated arm is late by whole physics steps.
    return {"arm": gains | {"latency": int(rng.integers(1, 8)) / 100}}


def main(
    out: Path,
    tasks: tuple[Task, ...] = ("drawer", "track"),
    seeds: tuple[int, ...] = (0, 1),
    episodes: int = 2,
) -> None:
    """A deployment that `out` already holds is replayed, and not run again."""
    print("| Task, seed | Key | Hidden | Fitted | Margin |\n|---|---|---|---|---|")
    for task in tasks:
        for seed in seeds:
            hidden, run = hidden_values(task, seed), out.resolve() / f"{task}-{seed}"
            if not run.exists():
                rehearse(task, seed, episodes, hidden, run)
            found = onlooker.replay(run)
            ((section, values),) = hidden.items()
            for name, value in values.items():
                key = f"{section}.{name}"
                fitted, margin = found.fitted.get(key, "undetermined"), found.margins.get(key, "")
                print(f"| {task}, {seed} | {key} | {value} | {fitted} | {margin} |")
            print(f"{found.seconds} s: gap {found.gap_before} to {found.gap_after}", flush=True)


def rehearse(
    task: Task, seed: int, episodes: int, hidden: dict[str, dict[str, float]], run: Path
) -> None:
    truth, params = run.with_suffix(".toml"), run.with_suffix(".yaml")
    update_rig(truth, hidden, Rig())
    params.write_text(yaml.safe_dump({"robot": {"ros__parameters": {"true_rig": str(truth)}}}))
    robot: Literal["g1", "panda"] = "g1" if task == "track" else "panda"
    onlooker.deploy(robot, task, sim=True, episodes=episodes, params=params, out=run, seed=seed)


if __name__ == "__main__":
    tyro.cli(main)
